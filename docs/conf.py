"""Sphinx settings."""

import few_deap

project = "few-deap"
release = few_deap.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
html_theme = "furo"
default_role = "py:obj"
myst_heading_anchors = 3

autodoc_member_order = "bysource"
autodoc_typehints = "none"  # The docstrings give the types.
autodoc_default_options = {
    "members": True,
    # Show what a class inherits from our own bases, and not from these.
    "inherited-members": "BaseEstimator,TransformerMixin,_SetOutputMixin,PrimitiveTree,list,tuple",
}
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False


def skip_borrowed(app, what, name, member, skip, options):
    """Leave scikit-learn's own methods, such as set_fit_request, to its manual."""
    return True if (getattr(member, "__module__", None) or "").startswith("sklearn.") else None


def setup(app):
    """Register the hook."""
    app.connect("autodoc-skip-member", skip_borrowed)
