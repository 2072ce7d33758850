"""What the comparisons share: their options, a timer, and the record of their ratios."""

import argparse
import json
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import nanstats

RECORDS = Path(__file__).parents[1] / "build" / "ratios"


def begin(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, np.random.Generator]:
    parser.add_argument("pattern", nargs="?", default="", help="only cases that match this regex")
    parser.add_argument("--fresh", type=int, metavar="SEED", help="draw new sizes for each case")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    nanstats.show_config()
    return options, np.random.default_rng(options.fresh or 0)


def seconds_per_call(
    function: Callable[[Any], Any], inputs: list[Any], least: float = 0.1
) -> float:
    """The median over passes through all inputs, for `least` seconds."""
    time.sleep(least / 2)  # The previous library's threads may still be spinning.
    passes, total = [], 0.0
    while total < least or (len(passes) < 3 and total < 1):
        start = time.perf_counter()
        for a in inputs:
            function(a)
        passes.append(time.perf_counter() - start)
        total += passes[-1]
    return float(np.median(passes)) / len(inputs)


def geometric_mean(ratios: dict[str, float]) -> float:
    return float(np.exp(np.mean(np.log(list(ratios.values())))))


class Ratios(defaultdict[str, dict[str, float]]):
    """The fastest peer's time over ours, by family and case."""

    def __init__(self) -> None:
        super().__init__(dict)

    def conclude(self) -> None:
        for family, ratios in self.items():
            worst = min(ratios, key=ratios.__getitem__)
            mean = f"geometric mean {geometric_mean(ratios):.1f}x"
            print(f"{family}: {len(ratios)} cases, {mean}, worst {ratios[worst]:.1f}x ({worst})")
        RECORDS.mkdir(parents=True, exist_ok=True)
        (RECORDS / f"{Path(sys.argv[0]).stem}.json").write_text(json.dumps(self))
