"""The size of the HTML page, and how soon it can be used in Chromium."""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

import fastlinkage as fl

from ..datasets import MissingData, blobs
from ..rows import Contest, row

N_LEAVES = 100_000


def named_tree() -> fl.Dendrogram:
    """Names of 60 letters or so, from 20,000 made-up words. They compress worse than English."""
    rng = np.random.default_rng(0)
    words = np.array(["".join(map(chr, rng.integers(97, 123, 4 + k % 6))) for k in range(20_000)])
    names = [" ".join(name) for name in rng.choice(words, (N_LEAVES, 8))]
    return fl.Dendrogram(fl.linkage(blobs(N_LEAVES, 2), "ward"), names)


@row("page-100000-megabytes")
def size() -> Contest:
    tree = named_tree()
    return Contest(
        tree.to_html,
        "to_newick",
        tree.to_newick,
        lambda page, _: page.rstrip().endswith("</html>"),
        figure=lambda page: len(page) / 1e6,
        most_figure=10,
    )


@row("page-100000-seconds")
def opening() -> Contest:
    """From opening the file until a name has been searched for and shown in its cluster."""
    if shutil.which("chromium") is None:
        raise MissingData("needs Debian's package chromium")
    from tests.support.chromium import headless_chromium

    tree, folder = named_tree(), tempfile.TemporaryDirectory()
    Path(folder.name, "tree.html").write_text(tree.to_html(50))
    name = tree.names[N_LEAVES // 2]

    def use() -> tuple[float, str]:
        with headless_chromium() as browser:
            page, started = browser.new_page(), time.perf_counter()
            page.goto(Path(folder.name, "tree.html").as_uri())
            page.wait_for_selector("[role=treeitem]")
            page.fill("#search", name)
            page.keyboard.press("Enter")
            text = page.text_content("[role=treeitem][aria-selected=true]")
            return time.perf_counter() - started, text

    return Contest(
        use,
        "Dendrogram.cut",
        lambda: tree.cut(50),
        lambda ours, labels: ours[1] == f"#{labels[N_LEAVES // 2]} · {name}",
        figure=lambda ours: ours[0],
        most_figure=2,
    )
