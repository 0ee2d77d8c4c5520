"""How many of python-statemachine's own machines check as `Live(cls)`, and whether any differs.

    python benchmarks/library_machines.py FOLDER

FOLDER is the library's source distribution, unpacked. Every machine class in its examples and test
machines is checked. Then the way to each of the first states that the search found is taken again,
on a new machine and with the library left alone, and must end in the same configuration and data.
"""

import contextlib
import importlib
import io
import sys
from collections import Counter
from pathlib import Path

from statemachine import StateChart

from topophase.fsm import DeclarationError, Live
from topophase.verify.live.check import check_live
from topophase.verify.live.loading import LoadedLive
from topophase.verify.live.pending import Pending
from topophase.verify.live.search import Bounds, LiveSearch

BOUNDS = Bounds(states=2000, values=100, seconds=6)
STATES_REPLAYED = 30


def machines(folder):
    sys.path.insert(0, str(folder))
    files = [*folder.glob("tests/examples/*.py"), *folder.glob("tests/machines/**/*.py")]
    for file in sorted(files):
        module = importlib.import_module(".".join(file.relative_to(folder).with_suffix("").parts))
        for each in list(vars(module).values()):
            is_machine = isinstance(each, type) and issubclass(each, StateChart)
            if is_machine and each.__module__ == module.__name__ and getattr(each, "states", ()):
                yield each


def replayed(machine, events):
    made = machine()
    if not made.configuration_values:
        made.activate_initial_state()
    for event in events:
        with contextlib.suppress(Exception):  # The state that it leaves is what is compared.
            made.send(event)
    return made


def compare(machine, runner, counts):
    with runner.stage:
        search = LiveSearch(runner, BOUNDS)
    for number, state in enumerate(search.graph.states[:STATES_REPLAYED]):
        steps = search.steps_to(number)
        # The library would really wait, or really draw.
        if search.doubts() or any(step.after.pending.jobs or step.move.inputs for step in steps):
            counts["states not replayed, for a delay or chance"] += 1
            continue
        made = replayed(machine, [step.move.event for step in steps[1:]])
        if runner.camera.snapshot(made, Pending()).readable() == state.readable():
            counts["states that are the same on the library"] += 1
        else:
            counts[f"DIFFERS: {machine.__name__}"] += 1


def measure(machine, counts):
    try:
        machine()
    except Exception:
        return "cannot be constructed"
    loaded = LoadedLive(Live(machine))
    try:
        result = check_live(loaded, BOUNDS)
    except DeclarationError as error:
        return f"error: {machine.__name__}: {error}"
    compare(machine, loaded.runner, counts)
    if result.failures:
        return f"checked, with a failure: {machine.__name__}: {result.findings()[0].got}"
    return "checked, completely" if result.is_complete else "checked, to a bound or with a doubt"


if __name__ == "__main__":
    counts = Counter()
    with contextlib.redirect_stdout(io.StringIO()):
        for machine in machines(Path(sys.argv[1]).resolve()):
            counts[measure(machine, counts)] += 1
            check_live(LoadedLive(machine), BOUNDS)
            counts["checked as a bare class"] += 1
    for outcome, count in sorted(counts.items()):
        print(f"{count:5}  {outcome}")
