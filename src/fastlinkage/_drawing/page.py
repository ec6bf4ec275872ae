"""One self-contained HTML page in which to explore a tree. Its parts are in `assets`."""

import base64
import hashlib
import html
import json
import zlib
from importlib import resources
from string import Template
from typing import Any

from fastlinkage._drawing.groups import Annotation
from fastlinkage._util.types import Floats, Names


def to_html(
    Z: Floats,
    names: Names | None,
    annotation: Annotation | None,
    title: str,
    facts: dict[str, Any],
) -> str:
    """The page, in ASCII. `facts` reach its script as they are."""
    arrays = [Z[:, 2].astype("<f8"), Z[:, :2].astype("<i4")]
    facts = {**facts, "n": len(Z) + 1, "names": None if names is None else list(map(str, names))}
    if annotation is not None:
        facts["annotation"] = {
            "title": annotation.title,
            "values": annotation.values,
            "palette": annotation.palette,
            "isQuantity": annotation.numbers is not None,
        }
        numbers = annotation.numbers
        arrays += [
            annotation.codes.astype("<i4"),
            *([] if numbers is None else [numbers.astype("<f8")]),
        ]
    style = _asset("tree.css")
    script = "\n".join(map(_asset, ("model.js", "view.js", "controls.js")))
    # Only this script and this style may run, and nothing may be loaded.
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    return Template(_asset("tree.html")).substitute(
        policy=policy,
        title=html.escape(title).encode("ascii", "xmlcharrefreplace").decode(),
        style=style,
        script=script,
        # In base 64, no name can be read as markup.
        facts=_packed(json.dumps(facts).encode()),
        arrays=_packed(b"".join(array.tobytes() for array in arrays)),
    )


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text("ascii")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _packed(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, 4)).decode()
