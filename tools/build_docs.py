"""Builds the manual in build/manual/html from the pages and the docstrings. A warning fails it."""

import re
import shutil
import sys
from importlib import import_module
from pathlib import Path

from sphinx.cmd.build import build_main

ROOT = Path(__file__).resolve().parents[1]
SOURCE, SITE = ROOT / "build/manual/source", ROOT / "build/manual/html"
MODULES = ["fastlinkage", "fastlinkage.hierarchy", "fastlinkage.estimators", "fastlinkage.dask"]


def gather_pages():
    """Copy them in the repository's layout, so that their links work in both places."""
    shutil.copytree(ROOT / "docs", SOURCE / "docs")
    shutil.copytree(ROOT / "examples", SOURCE / "examples")
    for name in ("CHANGELOG.md", "CONTRIBUTING.md", "LICENSE"):
        shutil.copy(ROOT / name, SOURCE)


def write_reference(name):
    """A table of the module's own public names, each of which gets a page."""
    module = import_module(name)
    members = [
        member
        for member in sorted(module.__all__, key=str.lower)
        if getattr(module, member).__module__.startswith("fastlinkage")
    ]
    rows = "".join(f"   {member}\n" for member in members)
    (SOURCE / f"{name}.rst").write_text(
        f"{name}\n{'=' * len(name)}\n\n.. automodule:: {name}\n   :no-members:\n"
        f"   :no-inherited-members:\n\n.. autosummary::\n   :toctree: reference\n"
        f"   :template: base.rst\n\n{rows}",
        "utf-8",
    )


def write_front_page():
    """The README, with the groups of pages in docs/index.md as the site's contents."""
    index = (ROOT / "docs/index.md").read_text("utf-8")
    contents = {"": ["docs/index"]}
    for section in index.split("\n## ")[1:]:
        pages = re.findall(r"^- \[.*?\]\(([\w-]+)\.md\)", section, re.MULTILINE)
        contents[section.splitlines()[0]] = [f"docs/{page}" for page in pages]
    contents["Functions and classes"] = MODULES
    contents["Project"] = ["CHANGELOG", "CONTRIBUTING", "examples/README"]

    readme = (ROOT / "README.md").read_text("utf-8")
    for caption, names in contents.items():
        options = [":hidden:", f":caption: {caption}"] if caption else [":hidden:"]
        readme += "\n".join(["", "```{toctree}", *options, "", *names, "```", ""])
    (SOURCE / "index.md").write_text(readme, "utf-8")


if __name__ == "__main__":
    shutil.rmtree(SOURCE.parent, ignore_errors=True)
    gather_pages()
    for name in MODULES:
        write_reference(name)
    write_front_page()
    options = ["--quiet", "--fail-on-warning", "--conf-dir", str(ROOT / "docs")]
    sys.exit(build_main([*options, str(SOURCE), str(SITE)]))
