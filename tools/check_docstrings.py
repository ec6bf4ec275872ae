"""Run numpydoc's validator on every public name, and on the public methods of the classes."""

import inspect
import sys
from collections.abc import Iterator
from dataclasses import is_dataclass
from importlib import import_module

from numpydoc.validate import validate

MODULES = ["", ".hierarchy", ".estimators", ".dask", ".cli"]
WAIVED = {
    "GL01",  # the summary follows the opening quotes, as PEP 257 has it
    "ES01",  # a summary may say all that is needed
}
# A class or a method is reached from a function, which has the examples and the links.
WAIVED_BUT_FOR_FUNCTIONS = {"SA01", "EX01"}


def public_names() -> Iterator[tuple[str, object]]:
    for suffix in MODULES:
        module = import_module(f"fastlinkage{suffix}")
        for name in module.__all__:
            value = getattr(module, name)
            if not value.__module__.startswith("fastlinkage"):
                continue
            yield f"{module.__name__}.{name}", value
            for member, method in inspect.getmembers(value) if inspect.isclass(value) else ():
                # A property is no function: it is listed under its class's Attributes.
                is_ours = inspect.isfunction(method) and method.__module__.startswith("fastlinkage")
                if is_ours and member[0] != "_":
                    yield f"{module.__name__}.{name}.{member}", None


def main() -> int:
    n_faults = 0
    for name, value in public_names():
        waived = WAIVED if inspect.isfunction(value) else WAIVED | WAIVED_BUT_FOR_FUNCTIONS
        if is_dataclass(value) or hasattr(value, "_fields"):
            waived = waived | {"PR01"}  # users read a result's attributes, and do not construct it
        for code, message in validate(name)["errors"]:
            if code not in waived:
                print(f"{name}: {code} {message}")
                n_faults += 1
    return min(n_faults, 1)


if __name__ == "__main__":
    sys.exit(main())
