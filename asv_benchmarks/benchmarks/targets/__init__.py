"""The speed and memory targets. Importing a module registers its rows."""

import importlib
import pkgutil
from collections.abc import Callable

from ..rows import ROWS, Contest


def all_rows() -> dict[str, Callable[[], Contest]]:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return ROWS
