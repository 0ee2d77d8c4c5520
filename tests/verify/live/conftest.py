import hypothesis
import pytest

from topophase.fsm import Live
from topophase.verify import campaign
from topophase.verify.live.check import check_live
from topophase.verify.live.loading import LoadedLive
from topophase.verify.live.search import USUAL


@pytest.fixture(autouse=True)
def short_rounds(monkeypatch):
    monkeypatch.setattr(campaign, "_ROUND", hypothesis.settings(campaign._ROUND, max_examples=4))
    monkeypatch.setattr("topophase.verify.live.check.SAMPLE_STEPS", 40)


class Checked:
    """A check's result, in the forms that tests compare."""

    def __init__(self, result):
        self.result = result
        self.states = result.states
        self.verdicts = [str(each) for each in result.verdicts.values()]
        self.warnings = "\n".join(result.warnings)
        self.notes = "\n".join(result.notes)
        self.failure = next(iter(result.findings()), None)
        self.events = self.failure and [step["event"] for step in self.failure.steps]
        self.story = self.failure and "\n".join(self.failure.story())


@pytest.fixture
def check():
    """Takes `make` and its invariants. With none, there is one that always holds."""

    def run(make, *invariants, bounds=USUAL, **options):
        live = Live(make, invariants=invariants or [lambda machine: True], **options)
        return Checked(check_live(LoadedLive(live), bounds))

    return run


@pytest.fixture
def check_bare():
    return lambda machine: Checked(check_live(LoadedLive(machine)))
