"""Draw the figures of docs/objectives.md: python examples/objective_figures.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import Rectangle

import fastlinkage as fl

FIGURES = Path(__file__).resolve().parents[1] / "docs" / "figures"
COLOURS = np.array(["#0072b2", "#d55e00", "#009e73", "#cc79a7"])


def two_panels(height):
    figure, panels = plt.subplots(1, 2, figsize=(8, height), layout="constrained")
    for panel in panels:
        panel.set(aspect="equal", xticks=[], yticks=[])
    return figure, panels


def chaining():
    """Two clouds joined by a thin bridge, and one stray point."""
    rng = np.random.default_rng(0)
    turns, lengths = rng.random((2, 300))
    discs = np.sqrt(lengths) * np.exp(2j * np.pi * turns) + np.repeat([-2, 2], 150)
    points = np.concatenate([discs, np.linspace(-1, 1, 14), [2.9 + 1.3j]])
    X = np.column_stack([points.real, points.imag])
    figure, panels = two_panels(2.2)
    for panel, method in zip(panels, ["single", "complete"], strict=True):
        labels = fl.cluster(X, 2, method=method).labels
        panel.scatter(*X.T, s=10, c=COLOURS[labels])
        width, spacing = fl.cost(X, labels), fl.cost(X, labels, "spacing")
        panel.set_title(f"{method} linkage: diameter {width:.1f}, spacing {spacing:.2f}", size=11)
    return figure


def three_times_off():
    inner = [(-15, 9994), (9975, -3), (-4, -9978), (-9984, -9)]
    X = np.array([*inner, (-10019, 19997), (19986, 9985), (9992, -19980), (-19997, -9998)])
    results = {
        "complete linkage": fl.cluster(X, 4, metric="chebyshev"),
        "solve": fl.solve(X, 4, metric="chebyshev"),
    }
    figure, panels = two_panels(4)
    for panel, (name, result) in zip(panels, results.items(), strict=True):
        panel.scatter(*X.T, s=50, c=COLOURS[result.labels])
        for label, colour in enumerate(COLOURS):
            members = X[result.labels == label]
            corner, sides = members.min(axis=0) - 1500, np.ptp(members, axis=0) + 3000
            panel.add_patch(Rectangle(corner, *sides, color=colour, alpha=0.15))
        panel.set_title(f"{name}: diameter {fl.cost(X, result, metric='chebyshev'):,.0f}", size=11)
        panel.set(xlim=(-23000, 23000), ylim=(-23000, 23000))
    return figure


if __name__ == "__main__":
    for draw in (chaining, three_times_off):
        draw().savefig(FIGURES / f"{draw.__name__}.png", dpi=90, metadata={"Software": None})
