"""A tab of headless Chromium, for the dashboard's tests and its benchmark."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def browser_tab(width: int = 1366, height: int = 768, webgl: bool = True) -> Iterator[Any]:
    """A Playwright page. WebGL is drawn in software, which takes every core that it finds."""
    from playwright.sync_api import sync_playwright

    flag = "--enable-unsafe-swiftshader" if webgl else "--disable-3d-apis"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[flag])
        try:
            page = browser.new_page(viewport={"width": width, "height": height})
            page.set_default_timeout(60_000)
            yield page
        finally:
            browser.close()
