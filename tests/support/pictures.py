"""Reading back what a picture shows."""

from io import BytesIO

import numpy as np
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import fastlinkage as fl

# Each would be markup, a formula or a hidden legend entry, if it were not kept as text.
AWKWARD_NAMES = ["$a_$ and $^$", "_first", "</script><b>", "a & b", "\\frac", "naïve", "=1+1"]


def new_axes():
    return Figure().add_subplot()


def render(picture, format="png"):
    data = BytesIO()
    picture.figure.savefig(data, format=format, dpi=20)
    return data.getvalue()


def tick_texts(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def legend_of(legend):
    """Each entry's text, with its colour."""
    pairs = zip(legend.get_texts(), legend.legend_handles, strict=True)
    return {text.get_text(): to_hex(patch.get_facecolor()) for text, patch in pairs}


def chain(n, names=None):
    """A tree as deep as it can be. Row i joins at height i."""
    steps = np.arange(1, n)
    below = np.append(0, n + steps[:-1] - 1)
    return fl.Dendrogram(np.column_stack([steps, below, steps, steps + 1]), names)
