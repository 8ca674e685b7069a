"""A real Chromium. Import the fixture: `from browser import page  # noqa: F401`."""

import os
import shutil
import time
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect, sync_playwright

_AXE = Path(__file__).parents[1] / ".venv/node_modules/axe-core/axe.min.js"
_NAMES = ("chromium", "chromium-browser", "google-chrome")
_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture
def page():
    if not (path := next(filter(None, map(shutil.which, _NAMES)), None)):
        pytest.skip("Chromium is not on PATH; on Debian, install the package chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_QUIET)
        context = browser.new_context(viewport={"width": 1366, "height": 650})
        context.set_default_timeout(15_000)
        yield context.new_page()
        browser.close()


def idle(page: Page) -> None:
    expect(page.locator("body")).to_have_attribute("aria-busy", "false", timeout=30_000)


def press(page: Page, *keys: str) -> None:
    """Waits for a batch, and around each key: the review page drops keys while it saves."""
    page.locator("#desk").wait_for()
    for key in keys:
        idle(page)
        page.keyboard.press(key)
    idle(page)


def click(page: Page, *ids: str) -> None:
    for one in ids:
        idle(page)
        page.click(f"#{one}")
    idle(page)


def assert_accessible(page: Page) -> None:
    """With SCREENSHOTS set to a folder, it also saves there what it checks."""
    if not _AXE.exists():
        pytest.skip("axe-core is not installed; `make test` installs it where there is npm")
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{time.time_ns()}.png")
    page.evaluate(f"() => {{ {_AXE.read_text()} }}")
    found = page.evaluate("axe.run()")["violations"]
    assert [(one["id"], one["nodes"][0]["html"][:200]) for one in found] == []
