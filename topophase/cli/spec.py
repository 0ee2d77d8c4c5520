"""`topophase spec`."""

import sys
from importlib import resources
from pathlib import Path
from typing import Any

import attrs
import click

from ..models.errors import InvalidInput
from ..verify.findings import Json
from ..verify.review import diff as comparing
from ..verify.review import files, markdown
from ..verify.review.report import Evidence, page
from ..verify.review.witness import Side, with_sequences
from ..verify.systems.verdicts import guards_behind
from . import output, spec_text
from .check import run_checks
from .fuzz import no_litter, target_of, watched_fuzz
from .options import FILE, SECONDS, system_argument, workers_option
from .output import BAD, GOOD, say
from .subject import Subject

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
    subject = Subject(system)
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
    subject = Subject(system)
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
    subject = Subject(system)
    if not as_json:
        say(f"Checking {subject.heading} against its written spec")
    if path or subject.loaded:
        written = files.read(path or files.default_path(subject.spec["name"]))
    else:
        packaged = resources.files("topophase.specs") / "core.spec.json"
        written = files.parse(packaged.read_bytes(), packaged.name)
    found = _compared(Side(written), _side_of(subject))
    is_approved = approved is None or approved.strip().lower() == subject.spec["digest"]
    if as_json:
        result = {"written_digest": written["digest"], "drifted": bool(found)}
        result |= {"approved": None if approved is None else is_approved, "changes": _rows(found)}
        output.say_json(subject.identity | result)
    elif found:
        spec_text.show_changes(found)
        again = " ".join(
            filter(None, ["topophase spec write", system, f"--out {path}" * bool(path)])
        )
        say()
        say(("The code has drifted", BAD), f" from spec {written['digest']}.")
        say(f"If that is meant, run `{again}` and have the change reviewed.")
    elif is_approved:
        say(
            ("The code matches its spec" + ", which is the approved one" * bool(approved), GOOD),
            ".",
        )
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
    for kind in failing - {*comparing.HEADINGS, "none"}:
        raise click.BadParameter(
            f"{kind!r} is none of {', '.join(comparing.HEADINGS)}", param_hint="--fail-on"
        )
    after = _side(new)
    before = _side(old, after.spec["name"])
    found = _compared(before, after)
    if as_json:
        digests = {"old_digest": before.spec["digest"], "digest": after.spec["digest"]}
        output.say_json({"old": old, "new": new, **digests, "changes": _rows(found)})
    elif as_markdown:
        click.echo(output.safe(markdown.of_changes(before.spec, after.spec, found)), nl=False)
    else:
        say(f"From {old} (spec {before.spec['digest']})")
        say(f"to   {new} (spec {after.spec['digest']})")
        spec_text.show_changes(found) if found else say(("No change.", GOOD))
    # What could not be compared might be of any kind.
    kinds = failing | {"unknown"} if failing else set(comparing.HEADINGS)
    sys.exit(failing != {"none"} and any(change.kind in kinds for change in found))


@spec.command()
@system_argument
@click.option("--against", metavar="OLD", help="Mark the changes since this, as `diff` takes it.")
@click.option("--out", "-o", type=FILE, help="[default: NAME-report.html]")
@click.option("--seconds", type=SECONDS, metavar="N", help="Of fuzzing.  [default: 10, or 2]")
@workers_option
@output.json_option
def report(
    system: str | None,
    against: str | None,
    out: Path | None,
    seconds: float | None,
    workers: int,
    as_json: bool,
) -> None:
    """Check and fuzz, then write one HTML page for a reviewer.

    The page is written in any case; the exit status is 1 if an invariant is broken.
    """
    subject = Subject(system)
    before = _side(against, subject.spec["name"]) if against else None
    if not as_json:
        say(f"Reporting on {subject.heading}")
    checked = run_checks(subject, deep=False, workers=workers)
    fuzzed = watched_fuzz(target_of(subject), seconds or (2 if subject.loaded else 10), seed=0)
    evidence = Evidence(
        subject.spec,
        checked.as_json(),
        fuzzed.as_json(),
        _depends_on(subject),
        checked.warnings(),
        before.spec if before else None,
        tuple(_compared(before, _side_of(subject))) if before else (),
    )
    path = out or Path(f"{subject.spec['name']}-report.html")
    output.write_file(path, page(evidence))
    found = filter(None, [*checked.findings(), fuzzed.failure])
    broken = list(dict.fromkeys(name for finding in found for name in finding.invariants))
    if as_json:
        output.say_json(subject.identity | {"path": str(path), "broken": broken})
    else:
        say(f"Wrote {path}", (f". Broken: {', '.join(broken)}" * bool(broken), BAD))
    sys.exit(bool(broken))


def _side_of(subject: Subject) -> Side:
    return Side(subject.spec, subject.loaded.declared if subject.loaded else None)


def _side(given: str, name: str | None = None) -> Side:
    revision, colon, path = given.partition(":")
    if Path(given).is_file() and given.endswith(".py"):
        raise InvalidInput(f"say which system in {given} is meant: {given}:name")
    if Path(given).is_file() or (given.endswith(".json") and not colon):
        return Side(files.read(Path(given)))
    if given.endswith(".json"):
        return Side(files.read_from_git(revision, path))
    if name and not colon and given != "core":
        return Side(files.read_from_git(given, files.default_path(name).as_posix()))
    return _side_of(Subject(given))


def _compared(old: Side, new: Side) -> list[comparing.Change]:
    with no_litter():
        return with_sequences(comparing.changes(old.spec, new.spec), old, new)


def _rows(found: list[comparing.Change]) -> list[dict[str, Any]]:
    return [attrs.asdict(change) for change in found]


def _depends_on(subject: Subject) -> Json:
    if subject.loaded:
        with no_litter():
            return guards_behind(subject.loaded.declared)
    guards = subject.spec["guards"]
    return {
        id: [name for name, guard in guards.items() if guard["protects"] == id]
        for id in subject.spec["invariants"]
    }
