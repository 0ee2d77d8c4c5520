"""`topophase spec`."""

import sys
from pathlib import Path
from typing import Any

import attrs
import click

from ..verify.review import diff as comparing
from ..verify.review import files, markdown
from ..verify.review.witness import Side
from . import output, spec_text
from .options import FILE, system_argument
from .output import BAD, GOOD, QUIET, say
from .report import report
from .sides import compared, side_at
from .subjects import subject_at

markdown_option = click.option("--markdown", "as_markdown", is_flag=True, help="Print Markdown.")


@click.group()
def spec() -> None:
    """Review the transitions, guards and invariants.

    SYSTEM is file.py:name or module:name. Without it, a command is about the memory core.
    """


@spec.command()
@system_argument
@markdown_option
@output.json_option
def show(system: str | None, as_markdown: bool, as_json: bool) -> None:
    """Print the transitions, their guards and the invariants."""
    subject = subject_at(system)
    if as_json:
        output.say_json(subject.identity | subject.spec)
    elif as_markdown:
        click.echo(output.safe(markdown.of_spec(subject.spec)), nl=False)
    else:
        say(f"The spec of {subject.name}, digest {subject.spec['digest']}")
        spec_text.show_spec(subject.spec)


@spec.command()
@system_argument
@click.option("--out", "-o", type=FILE, help="[default: specs/NAME.spec.json]")
@output.json_option
def write(system: str | None, out: Path | None, as_json: bool) -> None:
    """Write the spec to a file, to be reviewed and committed."""
    subject = subject_at(system)
    path = out or files.default_path(subject.spec["name"])
    output.write_file(path, files.as_text(subject.spec))
    if as_json:
        output.say_json(subject.identity | {"path": str(path)})
    else:
        say(f"Wrote {subject.heading} to {path}")


@spec.command()
@system_argument
@click.option(
    "--spec", "path", type=FILE, help="[default: specs/NAME.spec.json, or the core's own]"
)
@click.option("--approved", metavar="DIGEST", help="Also fail unless the spec has this digest.")
@output.json_option
def check(system: str | None, path: Path | None, approved: str | None, as_json: bool) -> None:
    """Fail if the code has drifted from its written spec."""
    subject = subject_at(system)
    if not as_json:
        say(f"Checking {subject.heading} against its written spec")
    written = files.read(path) if path else subject.written_spec()
    found = compared(Side(written), subject.side())
    is_approved = approved is None or approved.strip().lower() == subject.spec["digest"]
    if as_json:
        result = {"written_digest": written["digest"], "drifted": bool(found)}
        result |= {"approved": None if approved is None else is_approved, "changes": _rows(found)}
        output.say_json(subject.identity | result)
    elif found:
        spec_text.show_changes(found)
        again = "topophase spec write"
        if system:
            again += f" {system}"
        if path:
            again += f" --out {path}"
        say()
        say(("The code has drifted", BAD), f" from spec {written['digest']}.")
        say(f"If that is meant, run `{again}` and have the change reviewed.")
    elif is_approved:
        which = ", which is the approved one" if approved else ""
        say((f"The code matches its spec{which}", GOOD), ".")
        if "source" in subject.spec:
            say((subject.spec["note"], QUIET))
    else:
        say(
            ("Not approved", BAD),
            f": the code matches its spec, but the approved digest is {approved!r}.",
        )
    sys.exit(bool(found) or not is_approved)


@spec.command()
@click.argument("old")
@click.argument("new")
@click.option(
    "--fail-on",
    metavar="KINDS",
    multiple=True,
    help=f"Exit 1 only for these, with commas between: {', '.join(comparing.HEADINGS)}, or none.",
)
@markdown_option
@output.json_option
def diff(old: str, new: str, fail_on: tuple[str, ...], as_markdown: bool, as_json: bool) -> None:
    """Say what is newly permitted, refused or changed.

    OLD and NEW are each a SYSTEM, `core`, a spec file, or REVISION:FILE in git. OLD can also be
    just a revision, such as HEAD, for the spec file that NEW is written to.
    """
    failing = {kind.strip() for kinds in fail_on for kind in kinds.split(",")}
    if strangers := failing - {*comparing.HEADINGS, "none"}:
        raise click.BadParameter(
            f"{min(strangers)!r} is none of {', '.join(comparing.HEADINGS)}", param_hint="--fail-on"
        )
    after = side_at(new)
    before = side_at(old, after.spec["name"])
    found = compared(before, after)
    if as_json:
        digests = {"old_digest": before.spec["digest"], "digest": after.spec["digest"]}
        output.say_json({"old": old, "new": new, **digests, "changes": _rows(found)})
    elif as_markdown:
        click.echo(output.safe(markdown.of_changes(before.spec, after.spec, found)), nl=False)
    else:
        say(f"From {old} (spec {before.spec['digest']})")
        say(f"to   {new} (spec {after.spec['digest']})")
        if "note" in after.spec:
            say((after.spec["note"], QUIET))
        if found:
            spec_text.show_changes(found)
        else:
            say(("No change.", GOOD))
    # What could not be compared might be of any kind.
    kinds = failing | {"unknown"} if failing else set(comparing.HEADINGS)
    sys.exit(failing != {"none"} and any(change.kind in kinds for change in found))


spec.add_command(report)


def _rows(found: list[comparing.Change]) -> list[dict[str, Any]]:
    return [attrs.asdict(change) for change in found]
