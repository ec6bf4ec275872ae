"""Parsing Newick text into nodes and branch lengths, without recursion."""

import re
from dataclasses import dataclass, field

# Every repeat is possessive, so that no text takes more than linear time.
_SPACE_OR_COMMENT = r"(?:\s++|\[[^\]]*+\])*+"
_WORD = r"[^\s()\[\]':;,]++"
# A step is an optional name, an optional length, and then one of the marks ( , ) ; or the end.
_STEP = re.compile(
    rf"""{_SPACE_OR_COMMENT}
    (?P<name>'(?:[^']++|'')*+'|"[^"]*+"(?!{_WORD})|{_WORD}(?:[ ]++{_WORD})*+)?+
    {_SPACE_OR_COMMENT}
    (?::{_SPACE_OR_COMMENT}(?P<length>{_WORD})?+{_SPACE_OR_COMMENT})?+
    (?P<mark>[(,);]|\Z)?""",
    re.VERBOSE,
)
_NUMBER = re.compile(r"[-+]?(?=\.?[0-9])([0-9]*+)\.?+([0-9]*+)(?:[eE]([-+]?[0-9]{1,4}))?")
# This comment, in the form of the New Hampshire extended format, follows a node of equal rows.
COPIES_MARK = "[&&NHX:equal_rows=1]"
_END = re.compile(rf"{_SPACE_OR_COMMENT}\Z")


@dataclass
class NewickTree:
    """Nodes are numbered so that each comes after its children, and the root is the last."""

    children: list[list[int]] = field(default_factory=list)
    # The length of the branch above each node but the root.
    lengths: list[float] = field(default_factory=list)
    # The name of each leaf, by its node, from left to right.
    names: dict[int, str] = field(default_factory=dict)
    # The inner nodes that have `COPIES_MARK`, as every inner node below them has.
    copies: set[int] = field(default_factory=set)
    # The most decimal places, and the most significant digits, that any length is written with.
    max_decimals: int = 0
    max_digits: int = 0

    def ordered_leaves(self) -> list[int]:
        """The leaves' nodes from left to right, unless their names say which row each one is.

        A tree without names is written with its row numbers, so those put the rows back in order.
        """
        nodes = {name: node for node, name in self.names.items()}
        numbers = [str(row) for row in range(len(self.names))]
        if nodes.keys() == set(numbers):
            return [nodes[number] for number in numbers]
        return list(self.names)

    def names_of(self, leaves: list[int]) -> list[str] | None:
        """The names of these leaves, or None if no leaf has one."""
        return [self.names[leaf] for leaf in leaves] if any(self.names.values()) else None


def parse_newick(text: str) -> NewickTree:
    """Raises ValueError, naming the line and column, unless `text` is one tree with lengths."""
    if not isinstance(text, str):
        raise TypeError(f"text must be a str, not {type(text).__name__}: read a file's text first")
    text = text.removeprefix("\ufeff")
    if text.lstrip()[:6].upper() == "#NEXUS":
        raise ValueError('text is NEXUS: pass only its tree in Newick format, from "(" to ";"')

    tree, place = NewickTree(), 0
    open_nodes: list[list[int]] = []
    closed: list[int] = []  # the children of the node whose ")" was the last mark

    def error(problem: str, place: int) -> ValueError:
        line, column = text.count("\n", 0, place) + 1, place - text.rfind("\n", 0, place)
        return ValueError(f"text is not a Newick tree: at line {line}, column {column}, {problem}")

    while True:
        step = _STEP.match(text, place)
        assert step is not None
        name, length, mark = step.group("name", "length", "mark")
        place = step.end()
        if mark is None:
            unclosed = {"'": "quote", "[": "comment"}.get(text[place])
            problem = f"{text[place : place + 12]!r} stands where one of , ) ; should"
            raise error(f"a {unclosed} is unclosed or misplaced" if unclosed else problem, place)
        if mark == "(":
            if closed or name or length:
                raise error('"(" follows a node, with no comma between', place - 1)
            open_nodes.append([])
            continue
        is_root = mark in ("", ";")
        if is_root and open_nodes:
            raise error(f'it ends with {len(open_nodes):,} "(" unclosed', place - len(mark))
        if not (is_root or open_nodes):
            raise error(f'"{mark}" is outside the brackets', place - 1)
        if is_root and not (closed or (mark and name)):
            raise error("it ends with no tree. If this is a path, pass the file's text", place)
        if length is None and not is_root:
            raise error("a branch has no length, and heights need them all", place - 1)
        number = None if length is None else _NUMBER.fullmatch(length)
        if length is not None and number is None:
            raise error(f"the length {length[:20]!r} is not a number", step.start("length"))

        node = len(tree.children)
        tree.children.append(closed)
        if not closed:
            tree.names[node] = _unquoted(name or "")
        elif text.endswith(COPIES_MARK, 0, step.start("mark")) and all(
            child in tree.names or child in tree.copies for child in closed
        ):
            tree.copies.add(node)
        if is_root:
            if not _END.match(text, place):
                raise error("more follows the first tree: pass one at a time", place)
            return tree
        assert number is not None
        tree.lengths.append(float(length))
        whole, decimals, exponent = number.groups()
        tree.max_decimals = max(tree.max_decimals, len(decimals) - int(exponent or 0))
        tree.max_digits = max(tree.max_digits, len((whole + decimals).lstrip("0")))
        open_nodes[-1].append(node)
        closed = open_nodes.pop() if mark == ")" else []


def _unquoted(name: str) -> str:
    """Underscores are kept. The format would make spaces of them, but they are common in IDs."""
    if name.startswith("'"):
        return name[1:-1].replace("''", "'")
    is_quoted = len(name) > 1 and name[0] == name[-1] == '"'
    return name[1:-1] if is_quoted else name
