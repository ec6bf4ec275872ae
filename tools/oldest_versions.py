"""Prints pip constraints that pin every declared dependency to its oldest allowed version."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def floors():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    project = settings["project"]
    extras = [needs for name, needs in project["optional-dependencies"].items() if name != "all"]
    for requirements in [settings["build-system"]["requires"], project["dependencies"], *extras]:
        for requirement in requirements:
            match = re.fullmatch(r"([\w.-]+)(?:\[.*\])?>=([\d.]+)(?:[,;].*)?", requirement)
            if not match:
                raise SystemExit(f"write {requirement!r} as NAME>=VERSION in pyproject.toml")
            yield match.groups()
    yield "meson", re.search(r"meson_version: '>=(.*)'", (ROOT / "meson.build").read_text())[1]


if __name__ == "__main__":
    for name, version in floors():
        print(f"{name}=={version}")
    # Warnings fail the tests, and later releases of these warn about calls made by the oldest
    # Matplotlib and scikit-learn.
    print("pyparsing<3.3")
    print("pytest<9.1")
