"""Writes report.png: the review page's driving panel, part of the way through an order.

It needs Chromium and `pip install playwright`.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]
WALK = ["pay()", "ship(in_stock=False)", "refund(amount=1)", "ship(in_stock=True)"]

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    report = Path(folder) / "report.html"
    command = ["topophase", "spec", "report", "examples/orders.py:orders", "--out", report]
    subprocess.run([sys.executable, "-m", *command], cwd=ROOT, check=True)

    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    browser = playwright.chromium.launch(executable_path=chromium, args=["--no-sandbox"])
    page = browser.new_page(viewport={"width": 1060, "height": 900}, reduced_motion="reduce")
    page.goto(report.as_uri())
    panel = page.locator("#driver")
    panel.get_by_label("total").select_option("3")
    for call in WALK:
        panel.locator(f'button[aria-label^="{call}"]').click()
    panel.screenshot(path=ROOT / "docs" / "report.png")
