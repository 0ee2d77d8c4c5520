"""Exports of made-up histories, imported into an empty scope, a later one and an earlier one."""

from .running import Run
from .writes import Writer


def into_an_empty_scope(run: Run) -> None:
    Writer(run).write(["there"], 20)
    lines = run.memory("there").export()
    run.imports(
        "here",
        run.export("there"),
        "export_arrives_whole",
        added=lines[-1]["records"],
        warned=int(len(lines) == 2),
    )
    run.read("here", "export", "export_arrives_whole", expect=lines)
    run.is_sound()
