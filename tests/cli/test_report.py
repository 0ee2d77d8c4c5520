"""The review page, in a real browser. CI sets REQUIRE_BROWSER, so that it is not skipped there."""

import itertools
import os
import shutil
from importlib.util import find_spec

import pytest

from topophase.cli.subjects import core

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(
    not (CHROMIUM and find_spec("playwright")) and not os.environ.get("REQUIRE_BROWSER"),
    reason="needs Chromium and `pip install playwright`",
)


@pytest.fixture
def visit(tmp_path):
    """Opens a file, and checks that it fetched nothing and logged nothing."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(offline=True)
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))

        def open_page(name):
            page.goto((tmp_path / name).as_uri())
            assert requests == [page.url]
            assert complaints == []
            return page

        yield open_page
        browser.close()


def overlap(a, b, margin=8):
    """Whether two boxes share more than the empty margin that a label's box has."""
    across = a["x"] + margin < b["x"] + b["width"] and b["x"] + margin < a["x"] + a["width"]
    down = a["y"] + margin < b["y"] + b["height"] and b["y"] + margin < a["y"] + a["height"]
    return across and down


def overlapping_labels(page):
    boxes = [label.bounding_box() for label in page.locator("svg text").all()]
    return [(a, b) for a, b in itertools.combinations(boxes, 2) if overlap(a, b)]


def test_a_counterexample_and_a_change_are_shown_and_marked(command, orders_file, visit):
    orders_file.write_text(orders_file.read_text().replace("We hold", "<img src=x> We hold"))
    done = command(
        "spec",
        "report",
        "orders.py:orders_with_bug",
        "--against",
        "orders.py:orders",
        "-o",
        "r.html",
    )
    assert done.returncode == 1
    page = visit("r.html")
    assert "1 broken" in page.inner_text("header")
    assert page.locator("#counterexamples mark").all_inner_texts()[-1] == "shipped"
    assert "payment is repaid and in_stock" in page.inner_text("#changes")
    assert page.locator(".edge.permitted text").text_content() == "+ ship"
    assert page.locator("img").count() == 0
    assert "<img src=x>" in page.inner_text("#guards")
    page.click("#machines a:has-text('is_paid')")
    assert page.inner_text(":target") == "is_paid"
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_users_words_are_neither_markup_nor_a_template(in_process, orders_file, visit):
    text = orders_file.read_text()
    text = text.replace("We hold the customer's money.", "If `a<b`, <i>&amp;</i> {{ 6 * 7 }}.")
    text = text.replace("shipped = State()", "shipped = State(value='<i>{{ sent }}')")
    orders_file.write_text(text)
    assert in_process("spec", "report", "orders.py:orders", "--seconds", 0.2).exit_code == 0
    page = visit("orders-report.html")
    assert page.locator("i").count() == 0
    assert "If a<b, <i>&amp;</i> {{ 6 * 7 }}." in page.inner_text("#guards")
    assert "a<b" in page.locator("#guards code").all_inner_texts()
    assert "<i>{{ sent }}" in page.locator(".state text").all_text_contents()


def test_the_cores_page(in_process, monkeypatch, visit, nine_pairs):
    monkeypatch.setattr(core, "CLAIMS", [])
    monkeypatch.setattr(core, "DEFAULT", [nine_pairs])
    assert in_process("spec", "report", "--seconds", 1, "--workers", 1).exit_code == 0
    page = visit("core-report.html")
    assert page.locator(".diagram svg").count() == 5
    assert overlapping_labels(page) == []
    assert page.locator("#states-together .reached").count() == 9
    assert page.locator("#invariants .chip").count() == 17
    assert "restores_latest" in page.inner_text("#invariants tr:has-text('restoration')")
