"""The review page, in a real browser. CI sets REQUIRE_BROWSER, so that it is not skipped there.

There is one browser, and each page is written once.
"""

import itertools
import json
import os
import runpy
import shlex
import shutil
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import attrs
import pytest
from click.testing import CliRunner

from topophase.cli import report as report_command
from topophase.cli.main import topophase
from topophase.cli.subjects import core, live
from topophase.verify.live.search import Bounds
from topophase.verify.review.report.driving import exploring

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(
    not (CHROMIUM and find_spec("playwright")) and not os.environ.get("REQUIRE_BROWSER"),
    reason="needs Chromium and `pip install playwright`",
)

ROOT = Path(__file__).parents[2]
ORDERS = f"{ROOT}/examples/orders.py:orders"
WITH_BUG = f"{ROOT}/examples/orders.py:orders_with_bug"
QUEUE = f"{ROOT}/examples/job_queue.py:queue"
ENDLESS = f"{ROOT}/examples/billing.py:endless"
PLAYER = f"{ROOT}/tests/fixtures/systems/player.py:player"
HOSTILE = "</script><!--<img src=x> `a<b` &amp; {{ 6 * 7 }}"


def invoke(*arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", list(sys.path))
        return CliRunner().invoke(topophase, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("reports")
    shutil.copy(ROOT / "tests/fixtures/systems/odd.py", made)
    return made


@pytest.fixture(scope="module")
def report(folder):
    """Writes a system's page, and gives its path. A bare name is one of the odd systems."""
    numbers = itertools.count()

    @cache
    def write(system, *options, max_states=exploring.MAX_STATES):
        address = system if ":" in system or system == "core" else f"{folder}/odd.py:{system}"
        path = folder / f"{next(numbers)}.html"
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(exploring, "MAX_STATES", max_states)
            patch.setattr(exploring, "MAX_SECONDS", 600)  # A busy machine must not cut the graph.
            patch.setattr("topophase.verify.systems.check.SAMPLE_STEPS", 50)
            patch.setattr("topophase.verify.live.check.SAMPLE_STEPS", 50)
            patch.setattr(live, "USUAL", Bounds(states=10, values=200, seconds=60))
            patch.setattr(live, "guards_behind", lambda loaded: {})
            done = invoke(
                "spec", "report", address, "--seconds", 0.1, "--workers", 1, "-o", path, *options
            )
        assert path.exists(), done.output
        return path

    return write


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=CHROMIUM, args=["--no-sandbox"])
        yield launched
        launched.close()


@pytest.fixture(scope="module")
def tab(browser):
    page = browser.new_page(offline=True, reduced_motion="reduce")
    page.set_default_timeout(10_000)
    return page


@pytest.fixture
def visit(tab):
    """Opens a file. At the end it checks that nothing else was fetched, logged or thrown."""
    opened, requests, complaints = [], [], []
    listeners = {
        "request": lambda request: requests.append(request.url),
        "console": lambda message: complaints.append(message.text),
        "pageerror": lambda error: complaints.append(str(error)),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_page(path, width=1100):
        tab.set_viewport_size({"width": width, "height": 800})
        opened.append(path.as_uri())
        tab.goto(opened[-1])
        return tab

    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert (requests, complaints) == (opened, [])


# `force` only skips the wait for an animation to end. It is still a click of the mouse.
def press(within, name):
    within.locator("button").filter(has_text=name).first.click(force=True)


def take(page, *calls):
    for call in calls:
        page.click(f"#driver button[aria-label^={json.dumps(call)}]", force=True)


def said(within):
    return within.locator(".said[aria-live=polite]").inner_text()


def lit(within):
    return within.locator(".state.here > text:not(.instances)").all_text_contents()


def record(within):
    """Each field as it now is, and the names of those that are marked as changed."""
    rows = within.locator(".record tr").evaluate_all(
        """rows => rows.map(row => [
            row.cells[0].textContent,
            (row.querySelector("mark") ?? row.cells[1].firstChild).textContent,
            row.querySelector("mark") !== null,
        ])"""
    )
    return {name: value for name, value, _ in rows}, [name for name, _, marked in rows if marked]


def replayed(within, folder):
    """Copies the tape, and runs the command that the page gives. Gives the result and the lines."""
    press(within, "Copy as tape")
    text = within.locator("textarea").input_value()
    (folder / "walk.jsonl").write_text(text, encoding="utf-8")
    program, command, name, *options = shlex.split(within.locator(".command").inner_text())
    assert (program, command) == ("topophase", "run")
    return invoke(command, folder / name, *options), list(map(json.loads, text.splitlines()))


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def boxes(page, selector):
    script = (
        "all => all.map(each => [each.textContent.trim(), each.getBoundingClientRect().toJSON()])"
    )
    return page.locator(selector).evaluate_all(script)


def overlap(a, b, margin=2):
    across = a["left"] + margin < b["right"] and b["left"] + margin < a["right"]
    return across and a["top"] + margin < b["bottom"] and b["top"] + margin < a["bottom"]


def is_inside(inner, outer):
    across = outer["left"] <= inner["left"] and inner["right"] <= outer["right"]
    return across and outer["top"] <= inner["top"] and inner["bottom"] <= outer["bottom"]


def overlapping_labels(page):
    """Those that lie on another, or on a state."""
    labels = boxes(page, "#machines svg text")
    pairs = itertools.chain(
        itertools.combinations(labels, 2),
        itertools.product(boxes(page, "#machines .edge text"), boxes(page, "#machines .state")),
    )
    return [(a, b) for (a, box_a), (b, box_b) in pairs if overlap(box_a, box_b)]


# Driving


def test_a_walk_of_clicks_agrees_with_the_system_and_replays(report, visit, folder):
    example = runpy.run_path(ORDERS.rpartition(":")[0])
    page = visit(report(ORDERS))
    driver = page.locator("#driver")
    driver.get_by_label("total").select_option("3")
    order = example["Order"](total=3)
    walk = [
        ("deliver", {}),
        ("pay", {}),
        ("ship", {"in_stock": False}),
        ("refund", {"amount": 2}),
        ("refund", {"amount": 2}),
        ("refund", {"amount": 1}),
        ("ship", {}),
        ("cancel", {}),
    ]
    for event, inputs in walk:
        take(page, f"{event}({', '.join(f'{name}={value}' for name, value in inputs.items())})")
        before, result = attrs.asdict(order), example["orders"].step(order, event, **inputs)
        order = result or order
        after = attrs.asdict(order)
        changed = [name for name in after if after[name] != before[name]]
        assert record(driver) == ({name: repr(value) for name, value in after.items()}, changed)
        assert lit(driver) == [order.payment, order.shipping]
        assert said(driver).startswith("Accepted" if result else "Refused")
        assert driver.locator(".just-taken text").all_text_contents() == ([event] if result else [])
        if not result:
            assert result.reason.replace("`", "") in said(driver)

    done, lines = replayed(driver, folder)
    assert done.exit_code == 0
    assert [line.get("event") for line in lines] == [None, *(event for event, _ in walk)]
    assert sum("refused" in line for line in lines) == 4
    assert lines[-1]["expect"] == attrs.asdict(order)
    assert "Nothing was cut" in driver.inner_text()
    assert report(ORDERS).stat().st_size < 100_000


def test_the_keyboard_walks_undoes_and_keeps_its_focus(report, visit):
    page = visit(report(ORDERS))
    driver = page.locator("#driver")

    def focused():
        return page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.innerText")

    def keys(*names):
        for name in names:
            page.keyboard.press(name)

    driver.get_by_label("total").focus()
    keys("ArrowDown")
    assert record(driver)[0]["total"] == "3"
    keys("Tab", "Tab", "Tab", "Tab", "Enter")
    assert (lit(driver), focused()) == (["paid", "waiting"], "pay(), refused")
    assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
    keys("Tab", "Tab", "Tab", "Space")
    assert (lit(driver), focused()) == (["paid", "shipped"], "ship(), refused")
    keys(*["Shift+Tab"] * 6, "Enter")
    assert (lit(driver), focused()) == (["paid", "waiting"], "Undo")
    keys("Tab", "Enter", "Enter")
    assert (lit(driver), focused()) == (["unpaid", "waiting"], "Restart")
    assert record(driver)[0]["total"] == "3"


def test_a_walk_that_breaks_an_invariant_ends_and_its_tape_fails(report, visit, folder):
    page = visit(report(WITH_BUG, "--against", ORDERS))
    driver = page.locator("#driver")
    take(page, "pay", "refund(amount=1)", "ship(in_stock=True)")
    assert "breaks refunded_never_ships" in said(driver)
    assert driver.locator(".events button:not([aria-disabled=true])").count() == 0
    done, _ = replayed(driver, folder)
    assert (done.exit_code, "refunded_never_ships" in done.output) == (1, True)


def test_a_live_chart_is_driven_and_replays(report, visit, folder):
    page = visit(report(PLAYER))
    driver = page.locator("#driver")
    take(page, "louder(by=2)", "louder(by=2)")
    assert "has_headroom is false (The volume stays within the limit.)" in said(driver)
    take(page, "play(has_disc=False)", "play(has_disc=True)", "mute")
    assert lit(driver) == ["playing", "muted"]
    assert driver.locator(".parent.here, .region.here").count() == 3
    take(page, "wait for stop", "switch_off")
    assert (lit(driver), driver.locator(".parent.here").count()) == (["off"], 0)
    take(page, "switch_on")
    assert "muted" in lit(driver)
    done, lines = replayed(driver, folder)
    assert (done.exit_code, len(lines), lines[-1]["expect"]["model.volume"]) == (0, 9, 2)


def test_a_many_shows_which_instances_are_where(report, visit):
    page = visit(report(QUEUE, max_states=60))
    assert page.locator("#machines .instances").all_text_contents() == ["× 3", "", ""]  # noqa: RUF001
    take(page, "claim(who=1)")
    assert page.locator("#driver .instances").all_text_contents() == ["#0 #2", "#1", ""]
    story = page.locator("#counterexamples")
    story.locator(".trail button").last.click()
    assert story.locator(".instances").all_text_contents() == ["#2", "", "#0 #1"]


def test_many_starts_and_choices_get_menus(report, visit, folder):
    page = visit(report("wide"))
    driver = page.locator("#driver")
    assert "Only 50 of the 64 starts" in driver.inner_text()
    assert driver.locator(".events button").count() == 2
    driver.locator(".starts select").first.select_option("7")
    driver.locator(".starts select").last.select_option("7")
    a, b = driver.locator(".events select").all()
    a.select_option("2")
    assert b.locator("option").all_text_contents() == ["0", "1", "2 (refused)"]
    b.select_option("1")
    take(page, "put(a=2, b=1)")
    assert record(driver) == ({"n": "3", "step": "7", "mode": "'on'"}, ["n"])
    assert replayed(driver, folder)[0].exit_code == 0


def test_a_cut_is_told_where_a_walk_meets_it_and_is_no_refusal(report, visit):
    page = visit(report("runaway", max_states=3))
    driver = page.locator("#driver")
    assert "limit of 3 states. A walk can first meet that cut at step 2" in driver.inner_text()
    assert "Nothing was cut" not in driver.inner_text()
    assert "cut" not in said(driver)
    take(page, "up")
    assert "The graph is cut here" in said(driver)
    assert driver.locator(".events button").all_text_contents() == ["up", "stay not explored"]
    take(page, "up")
    assert driver.locator(".events [aria-disabled=true]").count() == 2
    assert driver.locator(".denied").count() == 0

    # The counterexample goes far past the cut.
    story = page.locator("#counterexamples")
    story.locator(".trail button").last.click()
    assert record(story) == ({"n": "30", "step": "1", "mode": "'on'"}, ["n"])


def test_a_step_that_raises_or_leaves_the_bounds_is_shown_as_that(report, visit, folder):
    page = visit(report("counter"))
    driver = page.locator("#driver")
    take(page, "up", "fail")
    assert said(driver).startswith("Raises fail() ZeroDivisionError")
    assert replayed(driver, folder)[0].exit_code == 1
    press(driver, "Undo")
    take(page, "up", "up", "up")
    assert "cut here: n is outside the bounds" in said(driver)
    assert replayed(driver, folder)[0].exit_code == 0


def test_users_text_and_numbers_stay_as_they_are(report, visit, folder):
    page = visit(report("hostile"))
    driver = page.locator("#driver")
    assert lit(driver) == ["<i>shut", "[0, 'off']"]
    assert record(driver)[0]["big"] == str(2**53 + 1)
    take(page, "flip", "push")
    assert driver.locator(".state.here").first.get_attribute("data-state") == "1"
    take(page, "push", "constructor")
    assert driver.locator(".state.here").first.get_attribute("data-state") == "2"
    assert HOSTILE.replace("`", "") in said(driver)
    assert HOSTILE.replace("`", "") in page.inner_text("#guards")
    take(page, "write")
    fields, changed = record(driver)
    assert changed == ["big", "ratio", "text", "__proto__"]
    assert [fields[name] for name in changed] == [str(2**64 + 1), "2.0", repr(HOSTILE), "1"]
    driver.locator(".events select").select_option(index=1)
    take(page, "write")

    done, lines = replayed(driver, folder)
    assert done.exit_code == 0
    expected = lines[-1]["expect"]
    assert repr([expected[name] for name in changed]) == repr([2**64 + 1, 2.0, "a\u2028b\r", 1])
    assert page.locator("i, img").count() == 0
    assert "runs no callbacks, so these did not run: on_flip" in driver.inner_text()
    page.set_viewport_size({"width": 360, "height": 700})
    assert not scrolls_sideways(page)


def test_without_a_clipboard_the_tape_is_selected(report, visit):
    page = visit(report(ORDERS))
    page.evaluate("Object.defineProperty(navigator, 'clipboard', {value: undefined})")
    press(page.locator("#driver"), "Copy as tape")
    assert "copy the selected text" in page.inner_text("#driver .tape")
    selected = "(({value, selectionEnd}) => value.slice(0, selectionEnd))(document.activeElement)"
    assert json.loads(page.evaluate(selected))["start"]["payment"] == "unpaid"


# Counterexamples and changes


def test_a_counterexample_and_a_change_are_shown_and_marked(report, visit, folder):
    page = visit(report(WITH_BUG, "--against", ORDERS))
    assert "1 broken" in page.inner_text("header")
    assert "payment is repaid and in_stock" in page.inner_text("#changes")
    assert page.locator("#machines .edge.permitted text").text_content() == "+ ship"

    story = page.locator("#counterexamples")
    seen = [lit(story)]
    for _ in range(3):
        press(story, "Next")
        seen.append(lit(story))
    assert list(map(" ".join, seen)) == [
        *("unpaid waiting", "paid waiting", "repaid waiting", "repaid shipped")
    ]
    assert "breaks refunded_never_ships" in said(story)
    assert story.locator(".just-taken text").all_text_contents() == ["+ ship"]
    done, _ = replayed(story, folder)
    assert (done.exit_code, "refunded_never_ships" in done.output) == (1, True)

    change = page.locator("#changes .card")
    for _ in range(3):
        press(change, "Next")
    old, new = change.locator(".side").all()
    assert (lit(old), lit(new)) == (["repaid", "waiting"], ["repaid", "shipped"])
    assert "We hold the customer's money." in said(old)
    assert "Both versions were run" in page.inner_text("#changes")

    page.click("#machines a:has-text('is_paid')")
    assert page.inner_text(":target") == "is_paid"


def test_a_loop_goes_round(report, visit, folder):
    page = visit(report(ENDLESS))
    story = page.locator("#counterexamples")
    assert story.locator(".loop button").all_inner_texts() == ["retry", "charge(card_works=False)"]
    story.locator(".trail button").last.click()
    assert "the state of step 2 again" in said(story)
    press(story, "Again")
    assert (lit(story), story.locator(".position").inner_text()) == (["due"], "step 3 of 4")
    done, lines = replayed(story, folder)
    assert (done.exit_code, lines[-1]["loop"]) == (1, 2)
    assert page.inner_text("#invariants .kind") == "liveness"
    assert "Fair events: retry." in page.inner_text("#invariants")


def test_a_change_plays_old_beside_new(report, visit, monkeypatch):
    def side(payment, shipping, refusal=None, **more):
        fields = {"payment": payment, "shipping": shipping, **more}
        active = {"payment": [payment], "shipping": [shipping]}
        return {"fields": fields, "active": active, "refusal": refusal, "crash": None, "broken": []}

    unmade = side("", "", "no such start") | {"fields": {}, "active": {}}
    start = {"call": "start", "old": side("repaid", "waiting"), "new": side("repaid", "waiting")}
    ship = {
        "call": "ship(in_stock=True)",
        "old": side("repaid", "waiting", "it is not paid"),
        "new": side("repaid", "shipped", parcel=1.0),
    }
    compared = report_command.compared

    def with_traces(old, new):
        comparison = compared(old, new)
        [change] = comparison.changes
        comparison.changes = [
            attrs.evolve(change, trace=[start, ship], tape=[{"start": {"total": 2**53 + 1}}]),
            attrs.evolve(change, edge=None, trace=[start | {"old": unmade}], tape=None),
            attrs.evolve(change, edge=None, trace=None, tape=None),
        ]
        return comparison

    monkeypatch.setattr(report_command, "compared", with_traces)
    page = visit(report(WITH_BUG, f"--against={ORDERS}"))  # Spelt so that it is written anew.
    first, second, third = page.locator("#changes .card").all()
    press(first, "Next")
    old, new = first.locator(".side").all()
    assert (lit(old), lit(new)) == (["repaid", "waiting"], ["repaid", "shipped"])
    assert said(old) == "Refused ship(in_stock=True) it is not paid"
    assert record(new)[1] == ["shipping", "parcel"]
    assert new.locator("tr:has(.chip) th").all_inner_texts() == ["shipping", "parcel"]
    assert (old.locator(".permitted").count(), new.locator(".permitted text").count()) == (0, 1)
    assert old.bounding_box()["y"] == new.bounding_box()["y"]
    assert first.locator("textarea").input_value() == '{"start": {"total": 9007199254740993}}\n'

    press(second, "Play it")
    assert said(second.locator(".side").first) == "Refused no such start"
    assert "Copy as tape" not in second.inner_text()
    assert third.locator("button").count() == 0
    page.set_viewport_size({"width": 360, "height": 700})
    assert not scrolls_sideways(page)


# The page as a whole


def test_nested_states_are_drawn_inside_their_parents(report, visit, folder):
    page = visit(report("Washer"))
    assert overlapping_labels(page) == []
    drawn = dict(boxes(page, "#machines :is(.state, .parent)"))
    running, washing = drawn["running"], drawn["washing (parallel)"]

    def inside(outer):
        return {name for name, box in drawn.items() if box != outer and is_inside(box, outer)}

    assert inside(washing) == {"slow", "fast", "cold", "hot"}
    assert inside(running) == {"filling", "washing (parallel)", "H* where", *inside(washing)}
    assert drawn["slow"]["bottom"] < drawn["cold"]["top"]
    labels = dict(boxes(page, "#machines .edge text"))
    assert is_inside(labels["wobble_for_a_very_long_while"], washing)
    assert {"leak (from fast)", "cross (from hot to slow)"} < set(labels)
    assert "begin, boost (to fast and hot)" in labels

    driver = page.locator("#driver")
    assert "Its guards are free" in driver.inner_text()
    take(page, "begin", "full", "speed_up_a_great_deal(is_balanced=True)", "pause", "resume")
    assert lit(driver) == ["fast", "cold"]
    assert replayed(driver, folder)[0].exit_code == 0


@pytest.mark.parametrize("system", [ORDERS, PLAYER, ENDLESS], ids=["system", "live", "loop"])
def test_a_narrow_screen_does_not_scroll_sideways(report, visit, system):
    page = visit(report(system), width=360)
    press(page.locator("#driver"), "Copy as tape")
    assert not scrolls_sideways(page)
    assert all(box["right"] <= 360 for _, box in boxes(page, "button, select"))


def test_the_page_reads_without_its_script_and_runs_no_other(report, browser, folder):
    path = report(WITH_BUG, "--against", ORDERS)
    page = browser.new_page(java_script_enabled=False)
    page.goto(path.as_uri())
    assert page.locator("#counterexamples mark").all_inner_texts()[-1] == "shipped"
    assert "With JavaScript" in page.inner_text("#driver")
    page.close()

    tampered = folder / "tampered.html"
    planted = b"<script>document.title = 'ran'</script></body>"
    tampered.write_bytes(path.read_bytes().replace(b"</body>", planted))
    page = browser.new_page()
    page.goto(tampered.as_uri())
    assert page.title() == "Review of orders_with_bug"
    page.close()


def test_the_cores_page(report, visit, folder, monkeypatch, nine_pairs):
    monkeypatch.setattr(core, "CLAIMS", [])
    monkeypatch.setattr(core, "DEFAULT", [attrs.evolve(nine_pairs, versions=1)])
    page = visit(report("core"))
    assert page.locator(".diagram svg").count() == 5
    assert overlapping_labels(page) == []
    assert page.locator("#states-together .reached").count() == 9
    assert page.locator("#invariants .chip").count() == 17
    assert "restores_latest" in page.inner_text("#invariants tr:has-text('restoration')")

    driver = page.locator("#driver")
    assert "no phase step changes the tier" in driver.inner_text()
    walk = [
        ("move(tier='cold')", "dispersed", "cold"),
        ("assemble", "assembling", "cold"),
        ("crystallize(uncertainty='')", "assembling", "cold"),
        ("crystallize(uncertainty='two", "crystallized", "cold"),
        ("move(tier='warm')", "crystallized", "warm"),
        ("reopen", "assembling", "warm"),
        ("crystallize(uncertainty='two", "crystallized", "warm"),
        ("disperse", "dispersed", "warm"),
    ]
    for call, phase, tier in walk:
        take(page, call)
        assert lit(driver) == [phase, tier, "live"]
        assert driver.locator(".axes th.here").all_inner_texts() == [tier, phase]
        assert ("the insight says how unsure it is" in said(driver)) == call.endswith("'')")
    assert driver.locator(".axes tr:nth-child(2) td:nth-child(3).here").count() == 1
    take(page, "forget", "move(tier='hot')")
    assert "the record has not been forgotten" in said(driver)
    done, lines = replayed(driver, folder)
    assert (done.exit_code, lines[-1]["expect"]["status"]) == (0, "forgotten")
    page.set_viewport_size({"width": 360, "height": 700})
    assert not scrolls_sideways(page)
