"""Opens pages in this machine's Chromium.

For a screenshot: python -m tests.report.browser PAGE.html OUT.png [HEIGHT]
"""

import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--no-proxy-server"),
    *("--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"),
]


@contextmanager
def chromium():
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE) as browser:
        yield browser


if __name__ == "__main__":
    source, target, *height = sys.argv[1:]
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": int(height[0]) if height else 800})
        page.goto(Path(source).resolve().as_uri())
        page.screenshot(path=target, full_page=not height)
