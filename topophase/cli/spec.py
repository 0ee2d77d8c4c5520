"""`topophase spec`."""

import sys
from pathlib import Path

import click

from ..verify.findings import Json
from ..verify.review import files, markdown
from ..verify.review.change import HEADINGS, Comparison
from ..verify.review.comparison import Side
from ..verify.review.formats import COVERS_LESS, as_format_1
from . import output, spec_text
from .options import FILE, system_argument
from .output import BAD, GOOD, QUIET, say
from .report import report
from .sides import compared, files_only_option, new_side, old_side
from .subjects import subject_at
from .subjects.base import Subject
from .subjects.users import UsersSubject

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
    whole = _with_proofs(subject)
    if as_json:
        output.say_json(subject.identity | whole)
    elif as_markdown:
        click.echo(output.safe(markdown.of_spec(whole)), nl=False)
    else:
        say(f"The spec of {subject.name}, digest {whole['digest']}")
        spec_text.show_spec(whole)


@spec.command()
@system_argument
@click.option("--out", "-o", type=FILE, help="[default: specs/NAME.spec.json]")
@output.json_option
def write(system: str | None, out: Path | None, as_json: bool) -> None:
    """Write the spec to a file, to be reviewed and committed."""
    subject = subject_at(system)
    path = out or files.default_path(subject.spec["name"])
    output.write_file(path, files.as_text(_with_proofs(subject)))
    if as_json:
        output.say_json(subject.identity | {"path": str(path)})
    else:
        say(f"Wrote {subject.heading} to {path}")
        spec_text.show_gaps(subject.spec)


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
    comparison = compared(Side(written), subject.side(), with_proofs=False)
    found, digest = comparison.changes, subject.spec["digest"]
    given = digest if approved is None else approved.strip().lower()
    is_approved = given in (digest, as_format_1(subject.spec)["digest"])
    notes = []  # Any drift fails, so the notes on how far the two were compared are not needed.
    if written["digest"] != digest and not found:
        notes.append(f"The spec file is from an earlier release. {COVERS_LESS}")
    if is_approved and given != digest:
        notes.append(
            f"The approved digest is from an earlier release. {COVERS_LESS} "
            f"Have {digest} approved in its place."
        )
    if "proofs" in written and not found:
        notes.append("The proofs that the file records were not run again; `check` runs them.")
    if as_json:
        result = {"written_digest": written["digest"], "drifted": bool(found)}
        result |= {"approved": None if approved is None else is_approved}
        result |= {"changes": [change.as_json() for change in found], "notes": notes}
        output.say_json(
            subject.identity | result | {"not_covered": subject.spec.get("not_covered", [])}
        )
        sys.exit(bool(found) or not is_approved)

    spec_text.show_changes(found)
    spec_text.show_notes(notes)
    spec_text.show_gaps(subject.spec)
    again = "topophase spec write"
    if system:
        again += f" {system}"
    if path:
        again += f" --out {path}"
    if found:
        say()
        say(("The code has drifted", BAD), f" from spec {written['digest']}.")
        say(f"If that is meant, run `{again}` and have the change reviewed.")
    elif is_approved:
        which = ", which is the approved one" if approved else ""
        say((f"The code matches its spec{which}", GOOD), ".")
        if "source" in subject.spec:
            say((subject.spec["note"], QUIET))
        elif written["digest"] != digest:
            say(f"To cover all of the code, run `{again}`.")
    else:
        say(
            ("Not approved", BAD),
            f": the code matches its spec, but the approved digest is {approved!r}.",
        )
    sys.exit(bool(found) or not is_approved)


@spec.command()
@click.argument("old")
@click.argument("new", default="core")
@click.option(
    "--fail-on",
    metavar="KINDS",
    multiple=True,
    help=f"Exit 1 only for these, with commas between: {', '.join(HEADINGS)}, or none.",
)
@files_only_option
@markdown_option
@output.json_option
def diff(
    old: str, new: str, fail_on: tuple[str, ...], files_only: bool, as_markdown: bool, as_json: bool
) -> None:
    """Say what is newly permitted, refused or changed.

    OLD and NEW are each a SYSTEM, `core`, a spec file, or REVISION:FILE in git.

    OLD can also be just a git revision, such as main. That revision's code for the SYSTEM is then
    imported and run, from a temporary copy, so use only a revision that you trust. With
    --files-only, and for the core, only the spec file that the revision has is read.
    """
    failing = {kind.strip() for kinds in fail_on for kind in kinds.split(",")}
    if strangers := failing - {*HEADINGS, "none"}:
        raise click.BadParameter(
            f"{min(strangers)!r} is none of {', '.join(HEADINGS)}", param_hint="--fail-on"
        )
    before = old_side(old, new, files_only)
    after = new_side(new)
    comparison = compared(before, after)
    if as_json:
        digests = {"old_digest": before.spec["digest"], "digest": after.spec["digest"]}
        output.say_json({"old": old, "new": new, **digests, **_as_json(comparison)})
    elif as_markdown:
        click.echo(output.safe(markdown.of_changes(before.spec, after.spec, comparison)), nl=False)
    else:
        say(f"From {old} (spec {before.spec['digest']})")
        say(f"to   {new} (spec {after.spec['digest']})")
        if "note" in after.spec:
            say((after.spec["note"], QUIET))
        if not comparison.changes:
            say(("No change.", GOOD))
        spec_text.show_changes(comparison.changes)
        spec_text.show_notes(comparison.notes)
        spec_text.show_gaps(after.spec)
    sys.exit(failing != {"none"} and comparison.fails_on(failing or HEADINGS))


spec.add_command(report)


def _with_proofs(subject: Subject) -> Json:
    proofs = subject.proofs() if isinstance(subject, UsersSubject) else None
    return subject.spec | ({"proofs": proofs} if proofs else {})


def _as_json(comparison: Comparison) -> Json:
    return {
        "changes": [change.as_json() for change in comparison.changes],
        "ruled_out": sorted(comparison.ruled_out),
        "not_ruled_out": sorted(comparison.left_open),
        "not_covered": comparison.new.get("not_covered", []),
        "notes": comparison.notes,
    }
