"""Importing the optional dependencies."""

import importlib
from types import ModuleType


def optional_import(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{purpose} needs {error.name}: install fastlinkage with its [{extra}] extra",
            name=error.name,
        ) from error
