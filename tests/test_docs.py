"""Runs the `python`, `pycon` and `console` blocks of every page, in order."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import fastlinkage as fl
from fastlinkage.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|pycon|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\(([\w./-]*)#?([\w-]*)\)")


def run_session(text, namespace, name):
    test = doctest.DocTestParser().get_doctest(text, namespace, name, name, 0)
    report = []
    result = doctest.DocTestRunner().run(test, out=report.append, clear_globs=False)
    assert not result.failed, "".join(report)
    namespace.update(test.globs)


def run_commands(text, capsys):
    """Each line shown under a `fastlinkage` command must be one that it prints."""
    for command, shown in re.findall(r"^\$ fastlinkage (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
        capsys.readouterr()
        assert main(shlex.split(command)) == 0
        assert set(shown.splitlines()) <= set("".join(capsys.readouterr()).splitlines())


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning:seaborn")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_code_of_a_page_runs(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    namespace = {}
    for language, text in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(text, page.name, "exec"), namespace)
        elif language == "pycon":
            run_session(text, namespace, page.name)
        else:
            run_commands(text, capsys)
    plt.close("all")


def test_the_index_has_every_page():
    listed = re.findall(r"\(([\w-]+\.md)\)", (ROOT / "docs" / "index.md").read_text("utf-8"))
    assert sorted([*listed, "index.md"]) == sorted(page.name for page in PAGES[1:])


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]:
        for path, anchor in LINK.findall(page.read_text("utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_api_page_has_every_public_name():
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in fl.__all__ if not re.search(rf"`{name}[`(]", text)] == []


def test_the_examples_of_public_classes_run():
    # pytest passes over a class whose `__module__` is not the file that defines it.
    classes = [getattr(fl, name) for name in fl.__all__ if name[0].isupper()]
    tests = [test for cls in classes for test in doctest.DocTestFinder().find(cls, module=False)]
    runner, report = doctest.DocTestRunner(), []
    results = [runner.run(test, out=report.append) for test in tests]
    assert not any(result.failed for result in results), "".join(report)
    assert "Dendrogram.cut" in [test.name for test in tests if test.examples]
