"""Run the comparisons on fresh sizes, and rewrite the tables and the chart of the manual."""

import argparse
import datetime
import json
import os
import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from harness import RECORDS, geometric_mean
from matplotlib.figure import Figure

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
COMPARISONS = ["compare", "compare_summaries", "compare_windows", "compare_others"]
SCRIPTS = [*COMPARISONS, "survey"]
LIBRARIES = (
    "numpy scipy bottleneck numbagg reducers mojagg astropy pandas polars torch jax dask xarray"
)
Families = dict[str, dict[str, float]]


def recorded(*scripts: str) -> Families:
    records = (json.loads((RECORDS / f"{script}.json").read_text()) for script in scripts)
    return {family: ratios for record in records for family, ratios in record.items()}


def figure_of(ratio: float) -> str:
    return f"{ratio:.{0 if ratio >= 20 else 1 if ratio >= 0.2 else 2}f}x"


def worst_of(ratios: dict[str, float]) -> tuple[str, str]:
    worst = min(ratios, key=ratios.__getitem__)
    return figure_of(ratios[worst]), worst


def table(header: list[str], rows: list[list[object]]) -> str:
    return "\n".join(
        f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows]
    )


def machine() -> str:
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [
        platform.machine()
    ]
    cores = len(os.sched_getaffinity(0))
    versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES.split())
    return (
        f"Measured on {datetime.date.today()} on {cores} cores of {model[0]},\n"
        f"with Python {platform.python_version()}, {versions}."
    )


def draw(families: Families) -> None:
    figure = Figure(figsize=(8, 0.8 + 0.3 * len(families)), layout="constrained")
    axes = figure.subplots()
    for row, ratios in enumerate(families.values()):
        axes.plot(list(ratios.values()), [row] * len(ratios), ".", color="tab:blue", alpha=0.4)
        axes.plot(geometric_mean(ratios), row, "|", color="black", markersize=14, markeredgewidth=2)
    axes.axvline(1, color="tab:red", linewidth=1)
    axes.set(xscale="log", xlabel="Times as fast as the fastest peer: each case, and their mean")
    axes.set_yticks(range(len(families)), list(families))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.invert_yaxis()
    axes.grid(axis="x", alpha=0.3)
    figure.savefig(DOCS / "images" / "speed.png", dpi=100)


def tables(seed: int) -> str:
    families, survey = recorded(*COMPARISONS), recorded("survey")
    draw(families)
    by_family = [
        [family, len(ratios), figure_of(geometric_mean(ratios)), *worst_of(ratios)]
        for family, ratios in families.items()
    ]
    by_interface: dict[str, list[object]] = {}
    for name, ratios in survey.items():
        cell = "{} ({}, `{}`)".format(figure_of(geometric_mean(ratios)), *worst_of(ratios))
        by_interface.setdefault(name.split("|")[0], []).append(cell)
    return "\n\n".join(
        [
            f"{machine()}\nThe sizes were drawn from the seed {seed}.",
            "![The ratio of each case, by family](images/speed.png)",
            table(["Family", "Cases", "Geometric mean", "Worst", "Worst case"], by_family),
            "Every function through each interface, by size. The worst is in brackets:",
            table(
                ["Interface", "100", "10^4", "10^6", "10^8"],
                [[n, *row] for n, row in by_interface.items()],
            ),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int, help="decides the sizes")
    parser.add_argument(
        "--only", nargs="*", choices=SCRIPTS, help="keep the last run of the others"
    )
    options = parser.parse_args()
    for script in SCRIPTS if options.only is None else options.only:
        subprocess.run(
            [sys.executable, HERE / f"{script}.py", f"--fresh={options.seed}"], check=True
        )
    page = DOCS / "performance.md"
    before, _, after = page.read_text().split("<!-- report -->")
    page.write_text(f"{before}<!-- report -->\n{tables(options.seed)}\n\n<!-- report -->{after}")


if __name__ == "__main__":
    main()
