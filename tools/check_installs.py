"""Installs the last commit from the sdist's wheel and from a git URL, and runs the README."""

import argparse
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path, PurePosixPath

ROOT = Path(__file__).resolve().parents[1]
COMMIT = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()


def run(*command, cwd):
    subprocess.run(command, cwd=cwd, check=True)


def expected_files():
    """The package's Python files, stubs and assets, and one extension module for each kernel."""
    listing = ["git", "ls-tree", "-r", "--name-only", f"{COMMIT}:src"]
    sources = map(PurePosixPath, subprocess.check_output(listing, cwd=ROOT, text=True).split())
    expected = {"fastlinkage/_kernels/_cyutility.so"}
    for path in sources:
        if path.suffix == ".pyx":
            expected.add(str(path.with_suffix(".so")))
        elif path.suffix in (".py", ".pyi", ".typed") or path.parent.name == "assets":
            expected.add(str(path))
    return expected


def check_contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
    held = {
        name.partition(".")[0] + ".so" if name.endswith(".so") else name
        for name in names
        if ".dist-info/" not in name
    }
    expected = expected_files()
    if held != expected:
        sys.exit(f"{wheel.name}: stray {sorted(held - expected)}, lacks {sorted(expected - held)}")


def new_environment(python, folder):
    run(python, "-m", "venv", folder, cwd=folder.parent)
    return folder / "bin" / "python"


def check_python(python, sdist, build_flags, folder):
    pip = ["-m", "pip", "--quiet", "--disable-pip-version-check"]

    def install_and_run(environment, requirement):
        run(environment, *pip, "install", *build_flags, requirement, cwd=folder)
        run(environment, ROOT / "tools" / "run_readme.py", cwd=folder)
        print(f"passed: {python}, {requirement}", flush=True)

    environment = new_environment(python, folder / "from-wheel")
    run(environment, *pip, "wheel", "--no-deps", *build_flags, sdist, cwd=folder)
    (wheel,) = folder.glob("*.whl")
    check_contents(wheel)
    install_and_run(environment, wheel)

    environment = new_environment(python, folder / "from-git")
    install_and_run(environment, f"git+{ROOT.as_uri()}@{COMMIT}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="+", help="interpreters, by name or absolute path")
    parser.add_argument("-C", dest="settings", action="append", default=[], help="as pip's -C")
    arguments = parser.parse_args()
    build_flags = [f"--config-settings={setting}" for setting in arguments.settings]

    with tempfile.TemporaryDirectory() as scratch:
        run(sys.executable, "-m", "build", "--sdist", "-n", "-o", scratch, ROOT, cwd=scratch)
        (sdist,) = Path(scratch).glob("*.tar.gz")
        for python in arguments.pythons:
            check_python(python, sdist, build_flags, Path(tempfile.mkdtemp(dir=scratch)))


if __name__ == "__main__":
    main()
