"""Sphinx's settings. `make docs` gathers the pages and builds the site."""

from dataclasses import is_dataclass

import fastlinkage

project = "fastlinkage"
release = fastlinkage.__version__

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]

# The pages are written to be read in the repository as well.
myst_enable_extensions = ["html_image"]
myst_heading_anchors = 3

default_role = "autolink"
# The docstrings give the types, and each class's page holds its methods.
autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    "inherited-members": "tuple",  # from every base but this
    "exclude-members": "get_metadata_routing, set_output",  # these cite scikit-learn's own manual
}
numpydoc_show_class_members = False

html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False
html_copy_source = False


def hide_signatures_of_results(app, kind, name, value, options, signature, annotation):
    """Users read a result's attributes, and do not construct it."""
    is_result = kind == "class" and is_dataclass(value) and "Parameters" not in value.__doc__
    return ("", None) if is_result else None


def setup(app):
    app.connect("autodoc-process-signature", hide_signatures_of_results, priority=100)
