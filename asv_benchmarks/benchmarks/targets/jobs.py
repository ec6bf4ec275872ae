"""Whole jobs: choosing k, placing new rows, finding representatives, and finding noise."""

import csv
from functools import partial

import numpy as np
import quitefastmst
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.neighbors import BallTree

import fastlinkage as fl
from fastlinkage.estimators import HDBSCAN

from ..datasets import data_file, made_rows
from ..rows import Contest, row, same_values
from ..yardstick import TILE

EARTH_KM = 6371.0088


@row("pca50-20000-choose-k")
def choose_k() -> Contest:
    X = made_rows("pca50", 20_000)
    tree = fl.agglomerate(X, "ward")
    return Contest(
        partial(fl.choose_k, X, tree, 50),
        "one silhouette",
        partial(silhouette_score, X, tree.cut(10)),
        lambda ours, theirs: np.isclose(ours.scores[10 - 2], theirs, rtol=1e-5),
        faster=3,
    )


def product_and_argmax(new: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Of rows of length one, in tiles that stay in the cache."""
    best, labels = np.full(len(new), -np.inf, np.float32), np.zeros(len(new), int)
    out = np.empty((TILE, 2 * TILE), np.float32)
    for top in range(0, len(new), TILE):
        band = slice(top, top + TILE)
        for left in range(0, len(X), 2 * TILE):
            places = np.matmul(new[band], X[left : left + 2 * TILE].T, out=out).argmax(axis=1)
            products = out[np.arange(TILE), places]
            np.copyto(labels[band], left + places, where=products > best[band])
            np.maximum(best[band], products, out=best[band])
    return labels


@row("glosses-assign-{}", ("nearest", None, 2), ("within-0.1", 0.1, 8))
def assign(_: str, threshold: float | None, faster: float) -> Contest:
    X, new = np.split(made_rows("glosses", 110_000), [100_000])

    def gaps(labels: np.ndarray) -> np.ndarray:
        a, b = new.astype(float), X[labels].astype(float)
        return 1 - (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)

    def agree(ours: fl.Assignment, theirs: np.ndarray) -> bool:
        # In float32 the peer may take a row that is a little farther.
        least, is_found = gaps(theirs), ours.labels >= 0
        return (
            np.allclose(ours.distances[is_found], gaps(ours.labels)[is_found], atol=1e-12)
            and np.allclose(ours.distances[is_found], least[is_found], atol=1e-5)
            and (ours.distances[is_found] <= least[is_found] + 1e-12).all()
            and (least[~is_found] > (threshold or np.inf)).all()
        )

    ours = partial(fl.assign, new, X, threshold=threshold, metric="cosine")
    return Contest(ours, "float32 product", partial(product_and_argmax, new, X), agree, faster)


def hiv_rows(n: int | None = None) -> np.ndarray:
    return np.load(data_file("hiv_morgan2048.npz"))["packed"][:n]


@row("hiv-10000-butina-{}", 0.4, 0.65)
def butina(threshold: float) -> Contest:
    from rdkit import DataStructs
    from rdkit.ML.Cluster import Butina

    packed = hiv_rows(10_000)
    prints = [DataStructs.CreateFromBinaryText(octets.tobytes()) for octets in packed]

    def by_rdkit() -> tuple[tuple[int, ...], ...]:
        distances = []
        for k in range(1, len(prints)):
            distances += DataStructs.BulkTanimotoSimilarity(prints[k], prints[:k], True)
        return Butina.ClusterData(distances, len(prints), threshold, isDistData=True)

    def agree(ours: fl.ButinaClusters, theirs: tuple[tuple[int, ...], ...]) -> bool:
        return ours.centers.tolist() == [rows[0] for rows in theirs] and all(
            (ours.labels[list(rows)] == label).all() for label, rows in enumerate(theirs)
        )

    ours = partial(fl.butina, fl.PackedBits(packed, 2048), threshold, metric="tanimoto")
    return Contest(ours, "RDKit", by_rdkit, agree, faster=100)


@row("hiv-butina-{}", 0.4, 0.65)
def butina_memory(threshold: float) -> Contest:
    """RDKit's matrix would take 14 GB, so the rule is replayed on the graph of close pairs."""
    X = fl.PackedBits(hiv_rows(), 2048)

    def replay() -> np.ndarray:
        graph = fl.threshold_graph(X, threshold, metric="tanimoto").to_scipy()
        neighbors, owners = np.split(graph.indices, graph.indptr[1:-1]), np.full(len(X), -1)
        for item in sorted(range(len(X)), key=lambda k: (len(neighbors[k]), k), reverse=True):
            if owners[item] < 0:
                owners[item] = owners[neighbors[item][owners[neighbors[item]] < 0]] = item
        return owners

    return Contest(
        partial(fl.butina, X, threshold, metric="tanimoto"),
        "graph and loop",
        replay,
        lambda ours, owners: np.array_equal(ours.centers[ours.labels], owners),
        faster=1,
        most_bytes=200e6,
    )


@row("zipcodes-cover-{}", ("all", 0, 225), ("99-percent", 0.01, 155))
def cover(_: str, share: float, most: int) -> Contest:
    with data_file("zipcodes.csv").open(encoding="utf-8") as lines:
        places = [(float(r["latitude"]), float(r["longitude"])) for r in csv.DictReader(lines)]
    X, radius = np.radians(places), 150 / EARTH_KM
    n_spare = int(share * len(X))

    def greedy() -> list[int]:
        balls = BallTree(X, metric="haversine").query_radius(X, radius)
        gains, is_left, centers = np.array(list(map(len, balls))), np.ones(len(X), bool), []
        while is_left.sum() > n_spare:
            centers.append(gains.argmax())
            for item in balls[centers[-1]][is_left[balls[centers[-1]]]]:
                gains[balls[item]] -= 1
                is_left[item] = False
        return centers

    def agree(ours: fl.Cover, _: list[int]) -> bool:
        gaps = BallTree(X[ours.centers], metric="haversine").query(X)[0]
        is_cover = np.count_nonzero(gaps > radius * (1 + 1e-12)) <= n_spare
        return is_cover and ours.lower_bound <= len(ours.centers)

    return Contest(
        partial(fl.cover, X, radius, outliers=share, metric="haversine"),
        "greedy",
        greedy,
        agree,
        figure=lambda ours: len(ours.centers),
        most_figure=most,
        remark=lambda ours, theirs: f"centres; bound {ours.lower_bound}, greedy {len(theirs)}",
    )


def same_clusters(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """A row whose edges tie may go either way."""
    return adjusted_rand_score(ours, theirs) > 0.98 and np.mean((ours < 0) != (theirs < 0)) < 0.01


@row("pca50-20000-hdbscan-sklearn")
def beside_scikit_learn() -> Contest:
    X = made_rows("pca50", 20_000)
    peer = cluster.HDBSCAN(25, n_jobs=-1, copy=False)

    def agree(ours: HDBSCAN, theirs: cluster.HDBSCAN) -> bool:
        heights = ours.dendrogram_.Z[:, 2], theirs._single_linkage_tree_["value"]
        return same_values(*heights) and same_clusters(ours.labels_, theirs.labels_)

    return Contest(partial(HDBSCAN(25).fit, X), "scikit-learn", partial(peer.fit, X), agree, 30)


@row("{}-hdbscan-quitefastmst", ("pca50-20000", 20_000, 10), ("cities", None, 1.5))
def beside_quitefastmst(name: str, n: int | None, faster: float) -> Contest:
    X = made_rows(name.split("-")[0], n)

    def agree(ours: HDBSCAN, theirs: tuple[np.ndarray, ...]) -> bool:
        # The peer keeps float32 rows in float32, and nudges tied edges by their own lengths.
        return np.allclose(ours.dendrogram_.Z[:, 2], np.sort(theirs[0]), rtol=1e-5)

    peer = partial(quitefastmst.mst_euclid, X, M=24)
    return Contest(partial(HDBSCAN(25).fit, X), "quitefastmst", peer, agree, faster)


@row("cities-hdbscan-fast_hdbscan")
def beside_fast_hdbscan() -> Contest:
    import fast_hdbscan

    X = made_rows("cities")
    # The peer does not count the row itself. This first fit compiles it.
    peer = fast_hdbscan.HDBSCAN(min_cluster_size=25, min_samples=24).fit(X[:5000]).fit_predict
    ours = partial(HDBSCAN(25).fit_predict, X)
    return Contest(ours, "fast_hdbscan", partial(peer, X), same_clusters, faster=3)


@row("glosses-50000-hdbscan-cosine")
def beside_single_linkage() -> Contest:
    X = made_rows("glosses", 50_000)

    def agree(ours: HDBSCAN, _: np.ndarray) -> bool:
        """Some rows must first join at the least of their mutual reachability distances."""
        unit, Z = X / np.linalg.norm(X.astype(float), axis=1, keepdims=True), ours.dendrogram_.Z
        for item in range(0, len(X), 1000):
            height, gaps = Z[(Z[:, :2] == item).any(axis=1), 2][0], 1 - unit @ unit[item]
            near = np.setdiff1d(np.flatnonzero(gaps <= height + 1e-9), item)
            cores = np.partition(1 - unit[[item, *near]] @ unit.T, 24)[:, 24]
            if not np.isclose(np.maximum(gaps[near], cores[1:]).clip(cores[0]).min(), height):
                return False
        return True

    ours, peer = HDBSCAN(25, metric="cosine").fit, partial(fl.linkage, X, "single", "cosine")
    return Contest(partial(ours, X), "single linkage", peer, agree, within=1.5)
