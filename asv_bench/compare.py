"""Time nanstats beside the fastest other library on each case."""

import argparse
import re
import time
from importlib.metadata import version
from typing import Any

import numpy as np
from benchmarks.cases import CASES, Case, redrawn, sweep
from harness import Ratios, begin, seconds_per_call
from peers import peers


def agree(ours: Any, theirs: Any) -> bool:
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if ours.dtype.kind == "m":
        return theirs.dtype.kind == "m" and np.allclose(ours.view("i8"), theirs.view("i8"), atol=1)
    tolerance = 1e-2 if ours.itemsize == 2 else 1e-4
    return ours.shape == theirs.shape and np.allclose(
        ours, theirs, rtol=tolerance, atol=tolerance, equal_nan=True
    )


def fastest_peer(case: Case, inputs: list[np.ndarray]) -> tuple[float, str]:
    expected = case.run()(inputs[0])
    best = (np.inf, "")
    for name, peer in peers(case).items():
        try:
            if name == "numbagg":
                peer(inputs[0][(slice(2),) * inputs[0].ndim])  # Compiles it.
            start = time.perf_counter()
            result = peer(inputs[0])
            first_call = time.perf_counter() - start
        except (IndexError, NotImplementedError, TypeError, ValueError):
            continue
        # A first call can be several times slower than the rest, but no more.
        hopeless = first_call > max(0.05, 5 * best[0])
        if not hopeless and agree(expected, result):
            best = min(best, (seconds_per_call(peer, inputs), name))
    if not best[1]:
        raise AssertionError(f"no other library agrees with nanstats on {case.name}")
    return best


def read(a: np.ndarray) -> Any:
    """One plain read, by one thread."""
    return a.view(f"u{a.itemsize}").max()


def size_class(items: int) -> str:
    return "10^6 and more" if items >= 1e6 else "1,000 to 10^6" if items >= 1000 else "under 1,000"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweep", metavar="DTYPE", help="sweep the slice length instead")
    parser.add_argument("--quantiles", type=int, default=0, help="how many, in a sweep")
    options, rng = begin(parser)
    cases = sweep(options.sweep, options.quantiles) if options.sweep else CASES
    if options.fresh is not None:
        cases = [redrawn(case, rng) for case in cases]

    print(*(f"{p} {version(p)}" for p in ("bottleneck", "numbagg", "reducers", "scipy")), sep=", ")
    print(f"\n{'nanoseconds per element':58}{'read':>7}{'ours':>8}{'peer':>8}{'ratio':>7}")
    ratios = Ratios()
    for case in cases:
        if not re.search(options.pattern, case.name):
            continue
        inputs = case.inputs(rng)
        items = inputs[0].size
        theirs, peer = fastest_peer(case, inputs)
        ours, floor = seconds_per_call(case.run(), inputs), seconds_per_call(read, inputs)
        ratios[f"medians and quantiles, {size_class(items)}"][case.name] = theirs / ours
        scale = 1e9 / items
        print(
            f"{case.name:58}{floor * scale:7.2f}{ours * scale:8.3f}{theirs * scale:8.2f}"
            f"{theirs / ours:7.1f}  {peer}",
            flush=True,
        )
    ratios.conclude()


if __name__ == "__main__":
    main()
