"""Settings of the Sphinx site."""

import nanstats

project, release = "nanstats", nanstats.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_use_rtype = False
default_role = "code"
html_theme = "furo"
html_title = f"nanstats {release}"
html_show_copyright = False
