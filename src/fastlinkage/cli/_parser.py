"""The command's arguments and help."""

import argparse
import codecs
import math
import re
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NoReturn

from fastlinkage import __version__
from fastlinkage._agglomerative.methods import METHODS
from fastlinkage._util.units import PER_RADIAN
from fastlinkage.cli._geography import length
from fastlinkage.cli._output import NEWICK_SUFFIXES, PICTURE_SUFFIXES, TABLE_SUFFIXES

_EXAMPLES = """\
examples:
  fastlinkage cluster wine.csv -k auto --method ward --standardize --profile
  fastlinkage cluster titles.parquet --threshold 0.1 --metric cosine --append -o groups.parquet
  fastlinkage tree primates.dist --method average -o tree.html
  fastlinkage centers shops.xlsx --radius 15km --metric haversine --fewest --map depots.png

The result goes to standard output, or to the file of -o, and a summary to standard error.
For the options of a command: fastlinkage COMMAND --help"""
_COMMANDS = {
    "cluster": "give each row a cluster",
    "tree": "write the tree as a linkage matrix, Newick, a picture or a page",
    "centers": "pick rows that are spread out and cover the rest",
    "cut": "cut a stored tree into clusters",
    "assign": "give new rows the clusters of an earlier file",
}
_USAGES = {
    "cluster": "FILE (-k K | --threshold T | --max-size N | --method hdbscan)",
    "tree": "FILE",
    "centers": "FILE (-k K | --radius R)",
    "cut": "TREE (-k K | --threshold T | --max-size N | --stable)",
    "assign": "NEW --to CLUSTERED",
}
_TABLE = "a table, a matrix or pairs: CSV, xlsx, Parquet, .npy and others; - for standard input"
_FILES = {
    "cut": "Newick, or a linkage matrix, as `fastlinkage tree` writes them",
    "assign": "a table with the features of CLUSTERED",
}
_DELIMITER_NAMES = {"tab": "\t", r"\t": "\t", "space": " "}
_HDBSCAN_MIN_SIZE = 5


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fastlinkage: error: {message} (see {self.prog} --help)\n")


class _Options:
    """Adds each option to the commands that take it. In the others it has its default."""

    def __init__(self, parsers: dict[str, argparse.ArgumentParser], is_brief: bool) -> None:
        self.parsers, self.is_brief = parsers, is_brief
        self.groups: dict[str, Any] = dict(parsers)
        self.is_hidden = False
        self.defaults: dict[str, Any] = {}

    def begin_rare(self, title: str) -> None:
        """A group whose options --help only names."""
        self.groups = {name: p.add_argument_group(title) for name, p in self.parsers.items()}
        self.is_hidden = self.is_brief

    def add(self, commands: str, flags: str, meaning: str, **settings: Any) -> None:
        for group in (self.groups[name] for name in commands.split()):
            shown = argparse.SUPPRESS if self.is_hidden else meaning
            action = group.add_argument(*flags.split(), help=shown, **settings)
            self.defaults[action.dest] = action.default
            if self.is_hidden:
                group.description = f"{group.description or ''} {flags}".strip()

    def flag(self, commands: str, flags: str, meaning: str) -> None:
        self.add(commands, flags, meaning, action="store_true")


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = _Parser(
        prog="fastlinkage",
        description="Exact hierarchical and k-center clustering of a table, a matrix or pairs.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    parsers: dict[str, argparse.ArgumentParser] = {}
    for name, purpose in _COMMANDS.items():
        parsers[name] = commands.add_parser(
            name,
            help=purpose,
            usage=f"%(prog)s {_USAGES[name]} [options]",
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            add_help=False,
        )
        parsers[name].add_argument(
            "file", metavar=_USAGES[name].split()[0], help=_FILES.get(name, _TABLE)
        )
    table = _Options(parsers, "--help-all" not in arguments)
    _add_common(table)
    _add_rare(table)
    options = argparse.Namespace(**{**table.defaults, **vars(parser.parse_args(arguments))})
    _complete(options)
    for problem in _conflicts(options):
        parsers[options.command].error(problem)
    return options


def _add_common(table: _Options) -> None:
    add, flag, measuring = table.add, table.flag, "cluster tree centers assign"
    picture, page = _path_ending(PICTURE_SUFFIXES), _path_ending((*PICTURE_SUFFIXES, ".html"))
    add("cluster", "-k", "make K clusters; auto chooses K by silhouette", type=_count_or_auto)
    add("tree", "-k", "in a picture, colour K clusters, or auto", type=_count_or_auto)
    add("cut", "-k", "make K clusters", type=_count)
    add("centers", "-k", "pick K centres", type=_count)
    add("cluster tree cut", "--threshold", "cut the tree at height T", type=length, metavar="T")
    add("centers", "--radius", "have every row within R of a centre", type=length, metavar="R")
    flag("centers", "--fewest", "with --radius, search for the fewest centres")
    add(
        "centers",
        "--outliers",
        "with --fewest, rows to leave out: 20, or 1%%",
        type=_outliers,
        metavar="N",
    )
    add("assign", "--to", "a file that --append wrote", required=True, metavar="CLUSTERED")
    add("assign", "--threshold", "a row farther than T is labelled -1", type=length, metavar="T")
    add(
        "cluster tree cut",
        "--min-size",
        "rows of smaller clusters are labelled -1",
        type=_count,
        metavar="N",
    )
    add("cluster tree cut", "--max-size", "split larger clusters", type=_count, metavar="N")
    flag("cut", "--stable", "keep the clusters that last longest, as HDBSCAN does")
    for command, more in (("cluster", ["hdbscan", "butina"]), ("tree", ["hdbscan"])):
        names = ["complete (the default)", *(name for name in METHODS if name != "complete"), *more]
        add(
            command,
            "--method",
            ", ".join(names),
            choices=[*METHODS, *more],
            default="complete",
            metavar="NAME",
        )
    add(
        "assign",
        "--method",
        "single (the nearest row, the default), center (the nearest centre), complete, average, "
        "centroid or ward",
        choices=("single", "center", "complete", "average", "centroid", "ward"),
        default="single",
        metavar="NAME",
    )
    add(
        measuring,
        "--metric",
        "euclidean (the default), cosine, correlation, gower (mixed types), haversine (degrees; "
        "lengths may be 150km, 90mi or 500m), tanimoto, precomputed, or another of SciPy's",
        metavar="NAME",
    )
    flag(measuring, "--standardize", "scale each column to mean 0 and variance 1")
    add(
        measuring,
        "--columns",
        "the features, by title, number or range such as 2-5",
        metavar="A,B,...",
    )
    add(measuring, "--names", "the column that names the rows", metavar="COLUMN")
    flag("centers", "--assign", "list every row, and not only the centres")
    flag(
        "cluster centers assign",
        "--append",
        "give the file's own rows, with the result beside them",
    )
    for_trees = [*NEWICK_SUFFIXES, *PICTURE_SUFFIXES, ".html"]
    for commands, more in (("cluster centers cut assign", []), ("tree", for_trees)):
        suffixes = (*TABLE_SUFFIXES, ".json", *more)
        shown = " ".join(suffix for suffix in suffixes if suffix not in NEWICK_SUFFIXES[1:])
        add(
            commands,
            "-o --output",
            f"write here: {shown}",
            type=_path_ending(suffixes),
            metavar="PATH",
        )
    flag("tree", "--newick", "print Newick, not a linkage matrix")
    flag("cluster centers", "--profile", "say what sets each of the largest clusters apart")
    add(
        "cluster tree cut",
        "--plot",
        "draw the tree: .png .svg .pdf, or .html to explore",
        type=page,
        metavar="PATH",
    )
    add(
        "cluster tree",
        "--heatmap",
        "draw the table, ordered by both trees",
        type=picture,
        metavar="PATH",
    )
    add(
        "cluster centers",
        "--map",
        "draw two columns, or places, by cluster",
        type=picture,
        metavar="PATH",
    )
    flag(" ".join(_COMMANDS), "-q --quiet", "print no summary, only its notes")
    for parser in table.parsers.values():
        meaning = "--help-all explains the options below too"
        parser.add_argument("-h", "--help", "--help-all", action="help", help=meaning)


def _add_rare(table: _Options) -> None:
    add, flag, everywhere = table.add, table.flag, " ".join(_COMMANDS)
    reading, measuring = "cluster tree centers", "cluster tree centers assign"
    picture, yes_or_no = _path_ending(PICTURE_SUFFIXES), argparse.BooleanOptionalAction

    table.begin_rare("clustering")
    flag(reading, "--transpose", "cluster the file's columns, and not its rows")
    flag(measuring, "--omit-missing", "measure each pair on the columns that both have")
    add(measuring, "--unit", "of the distances between places", choices=tuple(PER_RADIAN))
    add(
        "cluster tree",
        "--max-k",
        "the most clusters that -k auto tries (default: 20)",
        type=_count,
        default=20,
        metavar="K",
    )
    add(
        "cluster tree",
        "--min-samples",
        "rows that make a neighbourhood dense, for hdbscan (default: --min-size, or 5)",
        type=_count,
        metavar="N",
    )
    add(
        "centers",
        "--start",
        "a row that must be a centre; may be repeated",
        action="append",
        metavar="NAME",
    )
    add("centers", "--time-limit", "for --fewest (default: 10)", type=_count, metavar="SECONDS")
    add("assign", "--labels", "the column of CLUSTERED that holds its clusters", metavar="COLUMN")
    flag("cluster centers", "--certify", "bound the best possible cost, however many clusters")

    table.begin_rare("pictures")
    add("cluster tree", "--annotate", "show this column beside the leaves", metavar="COLUMN")
    add(
        "cluster tree cut",
        "--max-leaves",
        "fold a larger tree to N branches (default: 60)",
        type=_count,
        default=60,
        metavar="N",
    )
    add(
        "cluster tree cut",
        "--orientation",
        "where the root is",
        choices=("right", "left", "top", "bottom"),
        default="right",
    )
    flag("cluster tree", "--optimal-order", "flip branches so that neighbouring leaves are closest")
    add(
        "cluster tree",
        "--z-score",
        "scale the heat map's colours in each",
        choices=("rows", "columns"),
    )
    add("cluster tree", "--plot-costs", "draw the cost against k", type=picture, metavar="PATH")
    add("centers", "--plot", "draw the covering radius against k", type=picture, metavar="PATH")

    table.begin_rare("reading the file")
    add(everywhere, "--header", "whether a row holds the titles", action=yes_or_no)
    add(everywhere, "--delimiter", "a character, tab or space", type=_delimiter, metavar="CHAR")
    add(everywhere, "--decimal", "the decimal mark: . or ,", choices=(".", ","), metavar="MARK")
    add(
        everywhere,
        "--encoding",
        "default: UTF-8",
        type=_encoding,
        default="utf-8-sig",
        metavar="NAME",
    )
    add(
        everywhere,
        "--sheet",
        "the sheet of a workbook, or the array of an .npz file",
        metavar="NAME",
    )
    flag(measuring, "--packed", "each byte holds eight bits of a fingerprint")

    table.begin_rare("matrices and lists of pairs")
    add(
        reading,
        "--similarity",
        "FILE holds similarities, and a distance is TOP less one (default: the diagonal)",
        nargs="?",
        const=math.nan,
        type=_top,
        metavar="TOP",
    )
    add(
        reading,
        "--pairs",
        "each row is a pair: the columns of its two names and of their distance",
        nargs="?",
        const="",
        metavar="A,B,VALUE",
    )
    add(
        reading,
        "--missing",
        "a pair with no value is this far apart (default: inf, never join); or ignore",
        type=_missing,
        metavar="HOW",
    )
    add(
        reading,
        "--symmetrize",
        "average a pair's two directions",
        action="store_true",
        default=None,
    )

    table.begin_rare("running")
    flag(everywhere, "--json", "give the result and the summary as JSON")
    add(measuring, "--jobs", "threads (default: all cores)", type=_count, metavar="N")
    add(
        measuring,
        "--progress",
        "show a bar (default: on a terminal, after two seconds)",
        action=yes_or_no,
    )


def _suffix(options: argparse.Namespace) -> str:
    return str(options.output.suffix.lower()) if options.output else ""


def _given_distances(options: argparse.Namespace) -> list[str]:
    names = "similarity", "pairs", "missing", "symmetrize"
    return [f"--{name}" for name in names if getattr(options, name) is not None]


def _complete(options: argparse.Namespace) -> None:
    """Fill in what one option implies for another."""
    options.json |= _suffix(options) == ".json"
    options.has_distances = options.metric == "precomputed" or bool(_given_distances(options))
    for name in ("threshold", "radius"):
        if given := getattr(options, name):
            setattr(options, name, given._replace(unit=given.unit or options.unit))
            options.unit = options.unit or given.unit
    if options.method == "hdbscan" or options.stable:
        options.stable |= options.k is None and options.threshold is None
        options.min_size = options.min_size or _HDBSCAN_MIN_SIZE


def _conflicts(o: argparse.Namespace) -> Iterator[str]:
    suffix, length = _suffix(o), o.threshold or o.radius
    by_length = "--radius" if o.command == "centers" else "--threshold"
    has_tree_picture = o.plot or o.heatmap or suffix in (*PICTURE_SUFFIXES, ".html")
    has_cut = o.k or length or o.max_size or o.stable
    if o.k and length:
        yield f"-k and {by_length} do not go together"
    if o.method == "butina" and (not length or o.max_size or has_tree_picture or o.plot_costs):
        yield "--method butina needs --threshold, and has no tree to draw or to split"
    if o.command == "centers" and not has_cut:
        yield "one of -k and --radius is required"
    if (o.command in ("cluster", "cut") or o.min_size) and not has_cut:
        yield "one of -k, --threshold and --max-size is required"
    if o.stable and (o.k or length or o.max_size or o.min_size < 2):
        yield "stable clusters, as HDBSCAN's are, take only --min-size, from 2"
    if o.min_size and o.max_size and o.min_size > o.max_size:
        yield "--min-size is above --max-size"
    if o.max_k < 2:
        yield "--max-k must be 2 or more"
    if o.min_samples and o.method != "hdbscan":
        yield "--min-samples is for --method hdbscan"
    if o.command == "cut" and o.unit:
        yield "a stored tree's heights are in the unit that it was written in: give a bare number"
    if o.fewest and (not length or o.start or o.plot):
        yield "--fewest needs --radius, and takes neither --start nor --plot"
    if not o.fewest and (o.outliers is not None or o.time_limit):
        yield "--outliers and --time-limit need --fewest"
    if o.annotate and not has_tree_picture:
        yield "--annotate is for a picture: pass --plot or --heatmap"
    if o.z_score and not o.heatmap:
        yield "--z-score is for --heatmap"
    if o.json and o.append:
        yield "--append gives a table, not JSON"
    if o.json and suffix not in ("", ".json"):
        yield "with --json, the file of -o must end in .json"
    if o.newick and (o.json or suffix not in ("", *NEWICK_SUFFIXES)):
        yield "--newick goes with neither --json nor a file of another format"
    for name in _given_distances(o) if o.metric not in (None, "precomputed") else ():
        yield f"{name} is for given distances: leave out --metric"
    if o.has_distances and (o.packed or o.omit_missing):
        yield "--packed and --omit-missing are for features; for absent distances, pass --missing"


def _count_or_auto(text: str) -> int | str:
    return text if text == "auto" else _count(text)


def _outliers(text: str) -> int | Fraction:
    """A count, or a share."""
    if text.isdecimal():
        return int(text)
    if re.fullmatch(r"\d{0,2}(\.\d+)?(?<=\d)%|0?\.\d+", text):
        return Fraction(text.rstrip("%")) / (100 if "%" in text else 1)
    raise argparse.ArgumentTypeError(f"must be a count, or a share such as 1%, not {text!r}")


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
