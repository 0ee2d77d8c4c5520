"""The `topophase` command."""

import importlib
import io
import sys
from typing import Any

import click

from ..models.errors import Refused, TopoPhaseError
from .output import BAD, say

_COMMANDS = ("demo", "run", "fuzz", "check", "mutate", "ablate", "spec")


class _Commands(click.Group):
    """Loads only the command that was asked for, and turns errors into exit statuses."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(
            importlib.import_module(f".{cmd_name}", __package__), cmd_name
        )
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except TopoPhaseError as error:
            say(("error: ", BAD), str(error), stderr=True)
            ctx.exit(1 if isinstance(error, Refused) else 2)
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
