"""The `topophase` command."""

import errno
import importlib
import io
import keyword
import sys
from typing import Any

import click

from ..models.errors import Refused, TopoPhaseError
from .output import BAD, say

# Each command's module.
_COMMANDS = {
    **{name: name for name in ("demo", "run", "fuzz", "check", "mutate", "ablate", "spec")},
    "monitor": "monitor",
    **dict.fromkeys(["import", "export", "backup", "copy"], "transfer"),
    **dict.fromkeys(["search", "show", "disclose", "mentions"], "lookup"),
    **{name: name for name in ("forget", "doctor", "track", "mcp")},
}


class _Commands(click.Group):
    """Loads only the command that was asked for, and turns errors into exit statuses."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f".{_COMMANDS[cmd_name]}", __package__)
        function = f"{cmd_name}_" if keyword.iskeyword(cmd_name) else cmd_name
        command: click.Command = getattr(module, function)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except TopoPhaseError as error:
            say(("error: ", BAD), str(error), stderr=True)
            for note in getattr(error, "__notes__", ()):
                say(note, stderr=True)
            ctx.exit(1 if isinstance(error, Refused) else 2)
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            sys.stdout = io.StringIO()  # Or Python would try to flush the rest on its way out.
            say(("error: ", BAD), f"cannot write the output: {error.strerror}", stderr=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            say("interrupted", stderr=True)
            ctx.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="topophase", message="topophase %(version)s")
def topophase() -> None:
    """Agent memory on declared state machines, with checked invariants.

    Exit status: 0 if all holds, 1 if a check fails, 2 for bad usage or input.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    topophase(prog_name="topophase")
