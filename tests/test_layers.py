"""Imports point one way: API, dispatch, backends, rules."""

import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "nanstats"
MAY_IMPORT = {
    "xarray": {"_api", "_dispatch", "_rules"},
    "_dask": {"_cy", "_dispatch", "_generic", "_rules"},
    "_api": {"_autodiff", "_dask", "_dispatch", "_rules", "_version"},
    "_autodiff": {"_dispatch", "_generic", "_rules"},
    "_dispatch": {"_cy", "_generic", "_rules", "gpu"},
    "gpu": {"_rules"},
    "_cy": {"_rules"},
    "_generic": {"_rules"},
    "_rules": set(),
}


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_those_below(layer):
    files = PACKAGE.glob(f"{layer}/**/*.p[xy]*")
    text = "".join(file.read_text() for file in files if file.suffix != ".pyc")
    imports = re.findall(r"^\s*(?:from|import) nanstats(?:\.(\w+)| import (.*))", text, re.M)
    imported = {name for found in imports for name in re.findall(r"\w+", " ".join(found))}
    assert text
    assert imported - {layer} <= MAY_IMPORT[layer]
