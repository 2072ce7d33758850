"""Rewrite the tables and the chart of docs/performance.md from the ratios of a run."""

import datetime
import json
import os
import platform
import re
from importlib.metadata import distributions
from pathlib import Path
from statistics import geometric_mean

from benchmarks.modules import Lazy
from ratios import Families, Ratios, worst_of

DOCS = Path(__file__).resolve().parents[1] / "docs"
RECORDS = DOCS.parent / "build" / "ratios"
FAMILIES = [
    *("order", "summaries", "robust", "windows", "filters", "groups", "series"),
    *("options", "frames", "others", "gradients", "survey"),
]
LIBRARIES = (
    "numpy scipy bottleneck numbagg reducers mojagg flox astropy pandas polars pyarrow "
    "torch jax dask xarray"
)
figures = Lazy("matplotlib.figure")


def figure_of(ratio: float) -> str:
    return f"{ratio:.{0 if ratio >= 20 else 1 if ratio >= 0.2 else 2}f}x"


def table(header: list[str], rows: list[list[object]]) -> str:
    return "\n".join(
        f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows]
    )


def versions() -> str:
    found = ((name, one.version) for name in LIBRARIES.split() for one in distributions(name=name))
    return ", ".join(f"{name} {version}" for name, version in found)


def machine() -> str:
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [
        platform.machine()
    ]
    cores = len(os.sched_getaffinity(0))
    return (
        f"Measured on {datetime.date.today()} on {cores} cores of {model[0]},\n"
        f"with Python {platform.python_version()}, {versions()}."
    )


def draw(families: Families) -> None:
    figure = figures.Figure(figsize=(8, 0.8 + 0.3 * len(families)), layout="constrained")
    axes = figure.subplots()
    for row, ratios in enumerate(families.values()):
        axes.plot(list(ratios.values()), [row] * len(ratios), ".", color="tab:blue", alpha=0.4)
        mean = geometric_mean(ratios.values())
        axes.plot(mean, row, "|", color="black", markersize=14, markeredgewidth=2)
    axes.axvline(1, color="tab:red", linewidth=1)
    axes.set(xscale="log", xlabel="Times as fast as the fastest peer: each case, and their mean")
    axes.set_yticks(range(len(families)), list(families))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.invert_yaxis()
    axes.grid(axis="x", alpha=0.3)
    figure.savefig(DOCS / "images" / "speed.png", dpi=100)


def tables(recorded: Families, seed: int) -> str:
    families: Families = {}
    by_family: list[list[object]] = []
    by_interface: dict[str, list[object]] = {}
    for family, ratios in recorded.items():
        mean, (worst, name) = figure_of(geometric_mean(ratios.values())), worst_of(ratios)
        if family.startswith("survey/"):
            cell = f"{mean} ({figure_of(worst)}, `{name.split()[0]}`)"
            by_interface.setdefault(family.split("/")[1], []).append(cell)
        else:
            title = family.replace("/", ", ")
            families[title] = ratios
            by_family.append([title, len(ratios), mean, figure_of(worst), name])
    draw(families)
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


def rewrite(ratios: Ratios, seed: int) -> None:
    """A family that did not run keeps the ratios that an earlier report recorded."""
    RECORDS.mkdir(parents=True, exist_ok=True)
    for root, families in ratios.by_root().items():
        (RECORDS / f"{root}.json").write_text(json.dumps(families))
    if missing := [root for root in FAMILIES if not (RECORDS / f"{root}.json").exists()]:
        raise SystemExit(f"the report also needs --family {' '.join(missing)}")
    recorded: Families = {}
    for root in FAMILIES:
        recorded |= json.loads((RECORDS / f"{root}.json").read_text())
    page = DOCS / "performance.md"
    before, _, after = page.read_text().split("<!-- report -->")
    page.write_text(f"{before}<!-- report -->\n{tables(recorded, seed)}\n\n<!-- report -->{after}")
