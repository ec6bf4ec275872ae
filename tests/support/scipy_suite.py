"""A pytest plugin that points SciPy's own tests of its hierarchy module at ours."""

import sys
from types import ModuleType

from scipy._lib._array_api import xp_capabilities_table
from scipy.cluster import hierarchy as theirs

from fastlinkage import hierarchy as ours


def pytest_collection():
    # SciPy's functions call each other by name, so they keep their module, and the tests get a
    # copy of it.
    stand_in = ModuleType(theirs.__name__)
    vars(stand_in).update(vars(theirs))
    for name in theirs.__all__:
        original, replacement = getattr(theirs, name), getattr(ours, name)
        if original in xp_capabilities_table:
            xp_capabilities_table[replacement] = xp_capabilities_table[original]
        setattr(stand_in, name, replacement)
    sys.modules[theirs.__name__] = stand_in


def pytest_collection_modifyitems(items):
    assert items[0].module.linkage is ours.linkage
