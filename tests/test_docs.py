"""The examples in docstrings, documents and `examples/` do what they show."""

import doctest
import inspect
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import nanstats

ROOT = Path(__file__).parents[1]
TEXTS = {name: getattr(nanstats, name).__doc__ for name in nanstats.__all__ if name[0] != "_"}
for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
    if ">>>" in page.read_text():
        TEXTS[page.name] = page.read_text().replace("```", "")


@pytest.mark.parametrize("name", TEXTS)
def test_examples_in_text(name, tmp_path, monkeypatch):
    for library in ("jax", "torch"):
        if re.search(rf">>> import .*{library}", TEXTS[name]):
            pytest.importorskip(library)
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest(
        TEXTS[name], {"np": np, "nanstats": nanstats}, name, None, None
    )
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted > 0
    assert failed == 0


def run_example(name, *arguments):
    command = [sys.executable, ROOT / "examples" / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_stacking_a_users_file(tmp_path):
    np.save(tmp_path / "my stack.npy", np.array([[1, np.nan], [3, np.nan]], ">f4"))
    assert "identical" in run_example("stack_frames.py", tmp_path / "my stack.npy").stdout
    assert "cannot read" in run_example("stack_frames.py", tmp_path / "absent.npy").stderr


def test_fertility_example():
    from statsmodels.datasets import fertility

    table = fertility.load_pandas().data
    _, *rows = (line.split() for line in run_example("fertility.py").stdout.splitlines())
    assert [row[0] for row in rows] == [str(year) for year in range(1960, 2011, 10)]
    for year, missing, *percentiles in rows:
        assert int(missing) == table[year].isna().sum()
        assert percentiles == [f"{rate:.2f}" for rate in table[year].quantile([0.1, 0.5, 0.9])]


@pytest.mark.large
def test_fits_example(tmp_path):
    lines = run_example("combine_fits.py", tmp_path / "out.png").stdout.splitlines()
    _, mean, median, clipped = (float(line.split()[-1]) for line in lines)
    assert clipped < median < 3 < 100 < mean
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_every_function_is_in_the_reference():
    api, backends = ((ROOT / "docs" / f"{page}.md").read_text() for page in ("api", "backends"))
    names = {name for name in nanstats.__all__ if name[0] != "_"}
    assert {name for name in names if f"nanstats.{name}\n" not in api} == set()
    assert {name for name in names if f"`{name}`" not in backends} == {"show_config", "vjp"}


@pytest.mark.parametrize("name", sorted(set(nanstats.__all__) - {"__version__"}))
def test_parameters_are_documented_in_their_order(name):
    function = getattr(nanstats, name)
    section = inspect.getdoc(function).partition("Parameters\n---")[2].partition("\n\n")[0]
    entries = re.findall(r"^([\w*, ]+?)(?: : |$)", section, re.M)
    documented = [one.strip("* ") for entry in entries for one in entry.split(",")]
    assert documented == list(inspect.signature(function).parameters)
