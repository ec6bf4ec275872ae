"""The command's arguments and help."""

import argparse
import codecs
import math
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, NoReturn

from fastlinkage import __version__
from fastlinkage._agglomerative.methods import METHODS
from fastlinkage.cli._geography import length
from fastlinkage.cli._output import NEWICK_SUFFIXES, PICTURE_SUFFIXES, TABLE_SUFFIXES

_EXAMPLES = """\
examples:
  fastlinkage cluster wine.csv -k 3 --method ward --standardize
  fastlinkage cluster titles.npy --threshold 0.1 --metric cosine -o groups.csv
  fastlinkage tree primates.dist --method average -o tree.nwk
  fastlinkage centers shops.xlsx --radius 15km --columns lat,lon --metric haversine

The result goes to standard output, or to the file of -o, and a summary to standard error.
For the options of a command: fastlinkage COMMAND --help"""
_DELIMITER_NAMES = {"tab": "\t", r"\t": "\t", "space": " "}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fastlinkage: error: {message} (see {self.prog} --help)\n")


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(
        prog="fastlinkage",
        description="Exact hierarchical and k-center clustering of a table, a matrix or pairs.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    cluster = _command(commands, "cluster", "give each row a cluster, by cutting a tree")
    _add_cut(cluster, "make", required=True)
    _add_tree_options(cluster)
    _add_shared(cluster, TABLE_SUFFIXES, "the tree, coloured by cluster")

    tree = _command(commands, "tree", "write the tree as a linkage matrix, Newick or a picture")
    _add_cut(tree, "in a picture, colour", required=False)
    _add_tree_options(tree)
    tree.add_argument("--newick", action="store_true", help="print Newick, not a linkage matrix")
    _add_shared(tree, (*TABLE_SUFFIXES, *NEWICK_SUFFIXES, *PICTURE_SUFFIXES), "the tree")

    centers = _command(commands, "centers", "pick rows that are spread out and cover the rest")
    size = centers.add_mutually_exclusive_group(required=True)
    size.add_argument("-k", type=_count, help="pick K centres")
    size.add_argument(
        "--radius", type=length, metavar="R", help="pick until every row is within R of a centre"
    )
    centers.add_argument(
        "--start",
        action="append",
        metavar="NAME",
        help="a row that must be a centre; may be repeated (default: the first row)",
    )
    centers.add_argument(
        "--assign", action="store_true", help="list every row with its centre and distance"
    )
    _add_shared(centers, TABLE_SUFFIXES, "the covering radius against the number of centres")

    options = parser.parse_args(arguments)
    suffix = options.output.suffix.lower() if options.output else ""
    if suffix and options.json and suffix != ".json":
        parser.error("with --json, the file of -o must end in .json")
    if getattr(options, "newick", False) and (options.json or suffix not in ("", *NEWICK_SUFFIXES)):
        parser.error("--newick goes with neither --json nor a file of another format")
    options.json |= suffix == ".json"
    for name in ("similarity", "pairs", "missing", "symmetrize"):
        if getattr(options, name) is not None:
            options.has_distances = True
            if options.metric not in (None, "precomputed"):
                parser.error(f"--{name} is for given distances: leave out --metric")
    options.has_distances |= options.metric == "precomputed"
    return options


def _command(commands: Any, name: str, purpose: str) -> argparse.ArgumentParser:
    description = f"{purpose[0].upper()}{purpose[1:]}."
    command: argparse.ArgumentParser = commands.add_parser(
        name, help=purpose, description=description
    )
    command.add_argument(
        "file",
        metavar="FILE",
        help="a table, a matrix or a list of pairs: CSV, TSV, xlsx, Parquet, JSON Lines, .npy, "
        "PHYLIP and others, compressed or not; - for standard input",
    )
    command.set_defaults(has_distances=False)
    return command


def _add_cut(command: argparse.ArgumentParser, verb: str, required: bool) -> None:
    cut = command.add_mutually_exclusive_group(required=required)
    cut.add_argument("-k", type=_count, help=f"{verb} exactly K clusters")
    cut.add_argument(
        "--threshold",
        type=length,
        metavar="T",
        help=f"{verb} the clusters that merge no higher than T",
    )


def _add_tree_options(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--method",
        choices=METHODS,
        default="complete",
        metavar="NAME",
        help=f"{', '.join(METHODS)} (default: %(default)s)",
    )
    command.add_argument(
        "--optimal-order",
        action="store_true",
        help="flip the tree's branches so that neighbouring leaves are closest",
    )
    command.add_argument(
        "--max-leaves",
        type=_count,
        default=60,
        metavar="N",
        help="draw a larger tree as N branches with their sizes (default: %(default)s)",
    )
    command.add_argument(
        "--plot-costs",
        type=_path_ending(PICTURE_SUFFIXES),
        metavar="PICTURE",
        help="draw the cost against k, to help choose k",
    )


def _add_shared(command: argparse.ArgumentParser, suffixes: Sequence[str], picture: str) -> None:
    command.add_argument(
        "--metric",
        metavar="NAME",
        help="euclidean (the default), cityblock, cosine, correlation, jaccard, haversine "
        "(latitude and longitude in degrees; then R or T may be 150km, 90mi or 500m) or another "
        "of SciPy's; precomputed if FILE holds distances",
    )
    command.add_argument(
        "--standardize", action="store_true", help="scale each column to mean 0 and variance 1"
    )
    command.add_argument("--jobs", type=_count, metavar="N", help="threads (default: all cores)")

    add = command.add_argument_group("reading FILE").add_argument
    add(
        "--columns",
        metavar="A,B,...",
        help="the features, by title, by number from 1, or as ranges such as 2-5 "
        "(default: the columns of numbers, but for identifiers)",
    )
    add("--names", metavar="COLUMN", help="the column that names the rows")
    add("--header", action=argparse.BooleanOptionalAction, help="whether a row holds the titles")
    add("--delimiter", type=_delimiter, metavar="CHAR", help="a character, tab or space")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    add("--encoding", type=_encoding, default="utf-8-sig", metavar="NAME", help="default: UTF-8")
    add("--sheet", metavar="NAME", help="the sheet of a workbook, or the array of an .npz file")

    add = command.add_argument_group("matrices and lists of pairs").add_argument
    add(
        "--similarity",
        nargs="?",
        const=math.nan,
        type=_top,
        metavar="TOP",
        help="FILE holds similarities, and a distance is TOP less one (default: the diagonal)",
    )
    add(
        "--pairs",
        nargs="?",
        const="",
        metavar="A,B,VALUE",
        help="each row is a pair: the columns of its two names and of their distance",
    )
    add(
        "--missing",
        type=_missing,
        metavar="HOW",
        help="a pair with no value is this far apart (default: inf, never join); or ignore",
    )
    add("--symmetrize", action="store_true", default=None, help="average a pair's two directions")

    add = command.add_argument_group("output").add_argument
    suffixes = (*suffixes, ".json")
    add(
        "-o",
        "--output",
        type=_path_ending(suffixes),
        metavar="PATH",
        help=f"write the result here, in the format of its suffix: {' '.join(suffixes)}",
    )
    add("--json", action="store_true", help="give the result and the summary as JSON")
    add(
        "--plot",
        type=_path_ending(PICTURE_SUFFIXES),
        metavar="PICTURE",
        help=f"draw {picture}, as PNG, SVG or PDF",
    )
    add(
        "--progress",
        action=argparse.BooleanOptionalAction,
        help="show a bar (default: on a terminal, after two seconds)",
    )
    add("-q", "--quiet", action="store_true", help="print no summary, only its notes")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1, not {text!r}")
    return int(text)


def _top(text: str) -> float:
    try:
        if math.isfinite(float(text)):
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be a number, or come after FILE, not {text!r}")


def _missing(text: str) -> float | str:
    try:
        if text == "ignore" or float(text) >= 0:
            return text if text == "ignore" else float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be ignore, inf or a distance, not {text!r}")


def _delimiter(text: str) -> str:
    delimiter = _DELIMITER_NAMES.get(text, text)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise argparse.ArgumentTypeError(f"must be one character, tab or space, not {text!r}")
    return delimiter


def _encoding(text: str) -> str:
    try:
        name = codecs.lookup(text).name
        "".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text!r} is no known text encoding") from None
    return "utf-8-sig" if name == "utf-8" else name


def _path_ending(suffixes: Collection[str]) -> Callable[[str], Path]:
    def path(text: str) -> Path:
        if Path(text).suffix.lower() not in suffixes:
            raise argparse.ArgumentTypeError(f"{text!r} must end in one of {' '.join(suffixes)}")
        return Path(text)

    return path
