"""A tab of headless Chromium, as wide as a small phone."""

import shutil
from contextlib import contextmanager

import pytest

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def phone():
    """Give a tab, which must end with no message, no dialog and no request but for its files."""
    if not shutil.which("chromium"):
        pytest.skip("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)
        tab = browser.new_page(viewport={"width": 320, "height": 640}, offline=True)
        troubles, fetched = [], []
        for event in ("console", "pageerror", "dialog"):
            tab.on(event, lambda trouble: troubles.append(f"{tab.url}: {trouble}"))
        tab.on("request", lambda one: one.is_navigation_request() or fetched.append(one.url))
        yield tab
        browser.close()
    assert troubles == []
    assert [url for url in fetched if not url.startswith("data:")] == []


def visit(tab, path, document):
    """Open a page, which must draw its images and not scroll sideways."""
    path.write_text(document, "utf-8")
    tab.goto(path.as_uri())
    width, drawn = tab.evaluate(
        "[document.documentElement.scrollWidth,"
        " [...document.images].every(image => image.naturalWidth > 0)]"
    )
    assert (width, drawn) == (320, True), path.name
