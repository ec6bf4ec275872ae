"""What every Matplotlib picture needs: a figure, short texts and a legend."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import ArrayLike

from fastlinkage._util.extras import optional_import
from fastlinkage._util.types import Indices

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.legend import Legend

FONT_SIZE = 8
INCHES_PER_LINE = 0.17
INCHES_PER_LETTER = 0.062
_MAX_MARKERS = 60


class Key(NamedTuple):
    """One titled section of a legend."""

    title: str
    texts: Sequence[str]
    colors: Sequence[str]


def matplotlib(module: str) -> Any:
    return optional_import(f"matplotlib.{module}", "plot", "Plotting")


def new_axes(width: float, height: float) -> "Axes":
    figure = matplotlib("pyplot").figure(figsize=(width, height), layout="constrained")
    ax: Axes = figure.add_subplot()
    return ax


def shortened(value: object, max_length: int = 40) -> str:
    """One line of text. Control characters go, since SVG cannot hold them."""
    words = " ".join(str(value).split())
    text = "".join(
        letter if letter.isprintable() else "\ufffd" for letter in words[: max_length + 1]
    )
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def legend_size(keys: Sequence[Key]) -> tuple[float, float]:
    """Roughly the inches that `add_legend` takes, across and down."""
    lengths = [len(text) for key in keys for text in (key.title, *key.texts, "")]
    width = 0.5 + INCHES_PER_LETTER * max(lengths) if keys else 0
    return width, INCHES_PER_LINE * len(lengths)


def add_legend(parent: "Axes | Figure", keys: Sequence[Key], **place: Any) -> "Legend":
    """One legend for all the keys, since a layout makes room for only one."""
    entries: list[tuple[str, str | None]] = []
    for key in keys:
        entries += [("", None), (key.title, None), *zip(key.texts, key.colors, strict=True)]
    del entries[:2]
    patch = matplotlib("patches").Patch
    handles = [patch(facecolor=color or "none", linewidth=0) for _, color in entries]
    # The texts are set afterwards, since a legend leaves out any that starts with an underscore.
    legend = parent.legend(
        handles,
        [" "] * len(entries),
        title=keys[0].title,
        alignment="left",
        frameon=False,
        fontsize=FONT_SIZE,
        title_fontproperties={"size": FONT_SIZE, "weight": "bold"},
        handlelength=1,
        **place,
    )
    legend.get_title().set_parse_math(False)
    for label, (text, color) in zip(legend.get_texts(), entries, strict=True):
        label.set(text=text, parse_math=False, weight="normal" if color else "bold")
    return legend


def plot_by_k(
    ax: "Axes | None", ks: Indices, values: ArrayLike, xlabel: str, ylabel: str, **style: Any
) -> "Axes":
    """Draw a value for each number of clusters, on these axes or on new ones."""
    ax = ax or new_axes(6.4, 4)
    ax.plot(ks, values, marker="o" if len(ks) <= _MAX_MARKERS else "", ms=4, **style)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.locator_params(axis="x", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
