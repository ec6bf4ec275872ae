"""Runs the README's examples against an installed fastlinkage that has no extras.

The line that plots must name the missing extra. Everything else must print what the README shows.
"""

import ast
import contextlib
import io
import re
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

import fastlinkage

ROOT = Path(__file__).resolve().parents[1]
README = (ROOT / "README.md").read_text("utf-8")


def first_block(language):
    return re.search(rf"^```{language}\n(.*?)^```", README, re.MULTILINE | re.DOTALL)[1]


def run_python(code):
    namespace, refusals = {}, []
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        for statement in map(ast.unparse, ast.parse(code).body):
            try:
                exec(statement, namespace)
            except ModuleNotFoundError as error:
                if ".plot(" not in statement:
                    raise
                refusals.append(str(error))
    assert ["[plot] extra" in refusal for refusal in refusals] == [True], refusals
    (shown,) = re.findall(r"^print\(.*  # (.*)", code, re.MULTILINE)
    assert shown in printed.getvalue(), printed.getvalue()


def run_command(session):
    command, *shown = session.splitlines()
    program, *arguments = shlex.split(command.removeprefix("$ "))
    script = Path(sysconfig.get_path("scripts"), program)
    printed = subprocess.check_output([script, *arguments], stderr=subprocess.STDOUT, text=True)
    assert set(shown) <= set(printed.splitlines()), printed


if __name__ == "__main__":
    assert Path(fastlinkage.__file__).is_relative_to(sysconfig.get_path("platlib"))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(ROOT / "examples", "examples")
        run_python(first_block("python"))
        run_command(first_block("console"))
