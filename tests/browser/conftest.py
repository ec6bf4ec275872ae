import pytest
from chromium import headless_chromium


@pytest.fixture(scope="session")
def browser():
    with headless_chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(offline=True, permissions=permissions) as context:
        yield context.new_page()


@pytest.fixture
def show(page, tmp_path):
    """Open a tree's page. The test fails if the page reports an error, or asks for anything."""
    path, faults = tmp_path / "tree.html", []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def open_page(tree, *cut, **keywords):
        path.write_text(tree.to_html(*cut, **keywords), "ascii")
        page.goto(path.as_uri())
        page.wait_for_selector("body:not([aria-busy])")
        assert faults == []
        return page

    yield open_page
    assert faults == []
