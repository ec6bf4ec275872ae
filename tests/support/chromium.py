"""The system's own Chromium, driven by Playwright, for pages in local files."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def headless_chromium():
    path = shutil.which("chromium")
    if path is None:
        raise FileNotFoundError("no chromium on the PATH: install Debian's package chromium")
    with sync_playwright() as playwright:
        # No host can be reached, whatever the browser or a page may try.
        rules = "--host-resolver-rules=MAP * ~NOTFOUND"
        yield playwright.chromium.launch(executable_path=path, args=[rules])
