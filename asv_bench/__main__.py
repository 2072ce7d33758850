"""Time nanstats beside the fastest other library, or beside another checkout of itself."""

import argparse
import math
import re
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import report
from against import side_by_side, thinned
from benchmarks.case import Case
from benchmarks.registry import ON_REQUEST, all_cases, swept_cases
from compare import compare_all

import nanstats


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("asv_bench", description=__doc__)
    add = parser.add_argument
    add("pattern", nargs="?", default="", type=re.compile, help="only names that match this regex")
    add("--family", nargs="+", help=f"by default, all but {' and '.join(ON_REQUEST)}")
    add("--list", action="store_true", help="print the names of the cases, and time nothing")
    add("--peer", default="", type=re.compile, help="only the peers that match this regex")
    add("--fresh", type=int, metavar="SEED", help="draw new sizes")
    add("--scale", type=float, default=1, help="multiply the number of elements by this")
    add("--largest", type=float, metavar="N", help="leave out cases that list more elements")
    add("--seconds", type=float, default=0.1, help="how long to time each call")
    add("--quick", action="store_true", help="a smoke run: --scale 0 --seconds 0")
    add("--memory", action="store_true", help="also our extra memory, as a share of the input")
    add("--sweep", metavar="DTYPE", help="slice lengths from 2 to 10^7, not the listed shapes")
    add("--quantiles", type=int, default=0, help="how many, in a sweep")
    add("--against", type=Path, metavar="DIR", help="time another built checkout, and no peers")
    add("--report", action="store_true", help="rewrite the figures in docs/performance.md")
    return parser


def select(options: argparse.Namespace) -> list[Case]:
    if options.sweep:
        cases = swept_cases(options.sweep, options.quantiles)
    else:
        cases = all_cases(options.fresh)
    roots = list(dict.fromkeys(case.root for case in cases))
    if options.family:
        families = options.family
    elif options.sweep or options.report:
        families = ["order"] if options.sweep else report.FAMILIES
    else:
        families = [root for root in roots if root not in ON_REQUEST]
    for family in families:
        if not any(f"{case.family}/".startswith(f"{family}/") for case in cases):
            parser().error(f"no family is called {family}; there are {', '.join(roots)}")
    prefixes = tuple(f"{family}/" for family in families)
    if options.against and not (options.family or options.pattern.pattern or options.sweep):
        cases = thinned(cases)
    return [
        replace(case, peers={n: peer for n, peer in case.peers.items() if options.peer.search(n)})
        for case in cases
        if f"{case.family}/".startswith(prefixes)
        and options.pattern.search(case.name)
        and case.input.size <= (options.largest or math.inf)
    ]


def check(options: argparse.Namespace) -> None:
    if options.against and not (options.against / "nanstats" / "__init__.py").exists():
        parser().error(f"{options.against} is not a checkout of nanstats")
    if options.against and options.memory:
        parser().error("--memory does not go with --against")
    if options.report:
        is_partial = options.pattern.pattern or options.peer.pattern or options.largest
        if is_partial or options.scale != 1 or options.sweep or options.against:
            parser().error("--report takes whole families at their full size, with all peers")
        if options.fresh is None or not set(options.family or []) <= set(report.FAMILIES):
            parser().error(f"--report needs --fresh, and takes {', '.join(report.FAMILIES)}")


def main() -> int:
    options = parser().parse_args()
    if options.quick:
        options.scale = options.seconds = 0
    check(options)
    cases, scale, seed = select(options), options.scale, options.fresh
    if not cases:
        parser().error("no case matches; --list prints their names")
    if options.list:
        print(*(case.sized(scale, seed).name for case in cases), sep="\n")
        return 0
    warnings.simplefilter("ignore")
    nanstats.show_config()
    if options.against:
        sweep = [options.sweep, options.quantiles] if options.sweep else None
        settings = {"scale": scale, "seed": seed, "sweep": sweep}
        ratios = side_by_side(cases, options.against, options.seconds, settings)
    else:
        print(report.versions())
        ratios = compare_all(cases, scale, seed, options.seconds, options.memory)
    ratios.print_summary()
    if ratios.failures:
        return 1
    if options.report:
        report.rewrite(ratios, seed)
    return 0


if __name__ == "__main__":
    sys.exit(main())
