import random
from datetime import UTC, datetime, timedelta

import pytest

from topophase import InvalidInput, Memory, Refused
from topophase.formation import (
    Crystallizer,
    Sample,
    Series,
    Thresholds,
    cross_validate,
    fit,
    score,
    timing,
)


def day(number):
    return datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=number)


def test_a_cue_says_who_was_chosen_or_left_out_and_why(memory):
    fields = {"cold": {"tier": "cold"}, "private": {"consent": []}, "over": {"valid_to": day(9)}}
    for n, id in enumerate(["late", "second", "cold", "private", "over", "gone"]):
        memory.observe(
            "fragment", id=id, source="x", occurred_at=day(-400 * n), **fields.get(id, {})
        )
    cue = memory.observe("a wombat", id="cue", source="x")
    for id in ["late", "second", "cold", "private", "over", "gone"]:
        memory.relate("cue", id, cue)
    memory.relate("contradiction", "cold", memory.observe("a wombat? No", id="no", source="x"))
    memory.forget("gone")
    assert memory.gather(cue, at_least=4).candidate is None
    gathering = memory.gather(cue, at_most=2, propose=3)
    assert gathering.chosen == (("cold", "cue"), ("second", "cue"), ("no", "contradiction"))
    assert dict(gathering.left_out) == {
        "gone": "forgotten",
        "over": "outside_window",
        "private": "no_consent",
        "late": "over_maximum",
    }
    assert [id for id, _ in gathering.candidate.members] == ["cold", "second", "no"]
    assert [(id, score > 0) for id, score in gathering.proposals] == [("no", True)]
    memory.forget(cue)
    assert memory.get(gathering.candidate).cue == "cue"
    with pytest.raises(Refused, match=r"gather refused \(forget"):
        memory.gather(cue)


@pytest.fixture
def watcher(memory):
    for id in "abcd":
        memory.observe(id, id=id, source="x")
    memory.relate("potential_falsifier", "a", "d")
    return Crystallizer(memory, "idea", "A leak", uncertainty="some", falsifiers=["a dry roof"])


def test_a_leap_crystallizes_once_with_its_measurements(memory, watcher):
    assert watcher.feed(Sample(day(0), "a b c".split(), 0.4, 0.7)).unmet == ("previous_sample",)
    idea = watcher.feed(Sample(day(1), "a b c".split(), 0.7, 0.4)).candidate
    assert (idea.phase, idea.counterevidence) == ("crystallized", (("d", 1),))
    measured = {"evidence": 3, "density": 0.7, "error": 0.4, "rise": 0.3, "fall": 0.3}
    assert measured.items() <= memory.get("idea").measurements.items()
    assert watcher.feed(Sample(day(2), "a b c".split(), 1, 0)).unmet == ("already_fired",)
    assert memory.reopen("idea").measurements is None


@pytest.mark.parametrize(
    ("evidence", "before", "density", "error", "unmet"),
    [
        ("a b b", 0.4, 0.8, 0.1, "evidence"),
        ("a b c", 0.1, 0.69, 0.1, "density"),
        ("a b c", 0.6, 0.89, 0.1, "rise"),
        ("a b c", 0.4, 0.8, 0.41, "fall"),
    ],
)
def test_each_threshold_is_needed(watcher, evidence, before, density, error, unmet):
    watcher.feed(Sample(day(0), ["a"], before, 0.7))
    assert watcher.feed(Sample(day(1), evidence.split(), density, error)).unmet == (unmet,)


def test_gradual_accumulation_never_fires(memory, watcher):
    samples = [Sample(day(n), "a b c".split(), n / 10, 1 - n / 10) for n in range(11)]
    assert not any(watcher.feed(sample).candidate for sample in samples)
    assert memory.records(where={"record": "candidate"}) == []


def test_a_bad_or_refused_sample_does_not_count(memory, watcher):
    watcher.feed(Sample(day(1), ["a"], 0.1, 0.9))
    with pytest.raises(InvalidInput, match="later"):
        watcher.feed(Sample(day(1), ["a"], 0.9, 0.1))
    with pytest.raises(InvalidInput, match=r"density.* must be a number from 0 to 1"):
        Sample(day(2), ["a"], float("nan"), 0.1)
    with pytest.raises(Refused, match="nobody"):
        watcher.feed(Sample(day(2), ["a", "b", "nobody"], 0.9, 0.1))
    assert watcher.feed(Sample(day(2), ["a", "b", "c"], 0.9, 0.1)).candidate


def test_firing_in_a_batch_that_is_undone_does_not_count(memory, watcher):
    leap = [Sample(day(n), "a b c".split(), n % 2, 1 - n % 2) for n in range(4)]
    batch = memory.batch()
    batch.__enter__()
    assert [watcher.feed(sample).candidate is None for sample in leap[:2]] == [True, False]
    batch.__exit__(KeyError, KeyError(), None)
    assert [watcher.feed(sample).candidate is None for sample in leap[2:]] == [True, False]


def test_timing():
    fired = [day(1), day(2), day(3), day(4), None]
    verdicts = [timing(at, (day(2), day(3))) for at in fired]
    assert verdicts == ["premature", "on_time", "on_time", "late", "missed"]
    assert (timing(None, None), timing(day(1), None)) == ("on_time", "premature")


def series(chance):
    """Noise, a false start on little evidence, and mostly a small true leap."""
    leap = chance.randrange(5, 10) if chance.random() < 0.75 else None
    samples = []
    for n in range(12):
        level = 0.55 if n == 2 or (leap and n >= leap) else 0.3
        density, error = (each + chance.uniform(-0.03, 0.03) for each in (level, 1 - level))
        samples.append(Sample(day(n), [str(id) for id in range(n + 1)], density, error))
    return Series(samples, leap and (day(leap), day(leap)))


def test_fitted_thresholds_do_well_on_series_that_they_never_saw():
    chance = random.Random(0)
    seen, unseen = ([series(chance) for _ in range(20)] for _ in range(2))
    assert score(Thresholds(), unseen)["on_time"] < 10
    assert score(fit(seen), unseen) == cross_validate(seen, folds=2) == {"on_time": 20}


def test_no_series_is_scored_by_thresholds_that_saw_it():
    quiet = Series([Sample(day(n), ["a"], 0.1, 0.9) for n in range(2)], None)
    small, large = (
        Series([quiet.samples[0], Sample(day(1), ["a"], 0.1 + leap, 0.9 - leap)], (day(1), day(1)))
        for leap in (0.05, 0.8)
    )
    assert score(fit([small, large]), [small, large]) == {"on_time": 2}
    assert cross_validate([small, large], folds=2) == {"on_time": 1, "missed": 1}


def test_proposals_come_through_a_subclasss_own_search():
    class Discreet(Memory):
        def search(self, query, **options):
            return [hit for hit in super().search(query, **options) if hit.id != "private"]

    with Discreet() as memory:
        for id in ("cue", "private", "public"):
            memory.observe("tea", id=id, source="till")
        assert [each.id for each in memory.gather("cue", propose=3).proposals] == ["public"]
