"""Time the sums, moments, extremes and robust statistics beside the fastest other library."""

import argparse
import re
import time
from functools import partial
from typing import Any

import astropy.stats
import bottleneck
import mojagg
import numbagg
import numpy as np
import reducers
import scipy.stats
from benchmarks.cases import Case, redrawn
from benchmarks.summary_cases import ROBUST, SUMMARIES, SUMMARY_CASES
from compare import read
from harness import Ratios, begin, seconds_per_call
from peers import Peer

import nanstats


def two_medians(a: np.ndarray, axis: Any) -> Any:
    center = reducers.nanmedian(a, axis)
    return reducers.nanmedian(
        abs(a - (center if axis is None else np.expand_dims(center, axis))), axis
    )


def as_stack(a: np.ndarray, axis: Any) -> np.ndarray:
    return a.reshape(-1, 1) if axis is None else np.moveaxis(a, axis, 0)


def clipped_by_reducers(a: np.ndarray, axis: Any) -> np.ndarray:
    clipped = np.where(reducers.sigclip_mask(as_stack(a, axis)), np.nan, as_stack(a, axis))
    return clipped.reshape(a.shape) if axis is None else np.moveaxis(clipped, 0, axis)


def peers(name: str, axis: Any) -> dict[str, Peer]:
    if name == "nanmad":
        return {
            "reducers": lambda a: two_medians(a, axis),
            "astropy": lambda a: astropy.stats.median_absolute_deviation(a, axis, ignore_nan=True),
            "SciPy": lambda a: scipy.stats.median_abs_deviation(a, axis, nan_policy="omit"),
        }
    if name == "sigma_clipped_stats":  # reducers gives only one of the three. That counts too.
        return {
            "reducers": lambda a: reducers.sigclip_combine(as_stack(a, axis), combine="mean"),
            "astropy": lambda a: astropy.stats.sigma_clipped_stats(a, axis=axis)[0],
        }
    if name == "sigma_clip":
        return {
            "reducers": lambda a: clipped_by_reducers(a, axis),
            "astropy": lambda a: astropy.stats.sigma_clip(a, axis=axis, masked=False),
        }
    options = {"axis": axis} | ({"ddof": 0} if name == "nanstd" else {})
    found = {
        library.__name__: partial(getattr(library, name), **options)
        for library in (mojagg, numbagg, reducers, bottleneck, np)
        if hasattr(library, name)
    }
    return found | (
        {"numpy": lambda a: np.count_nonzero(a == a, axis)} if name == "nancount" else {}
    )


def fastest_peer(
    name: str, case: Case, inputs: list[np.ndarray], expected: Any
) -> tuple[float, str]:
    best = (np.inf, "")
    for peer_name, peer in peers(name, case.axis).items():
        if peer_name == "SciPy" and inputs[0].size > 2000 * (
            inputs[0].shape[case.axis] if case.axis is not None else np.inf
        ):
            continue  # It loops over the slices in Python.
        try:
            if peer_name == "numbagg":
                peer(
                    inputs[0][(slice(2),) * inputs[0].ndim] * 0 + 1
                    if name != "nanargmin"
                    else inputs[0]
                )
            start = time.perf_counter()
            result = np.asarray(peer(inputs[0]))
            first_call = time.perf_counter() - start
        except (IndexError, NotImplementedError, TypeError, ValueError):
            continue
        # Narrow sums drift, and reducers never takes a clipped value back.
        agrees = (
            result.size == np.size(expected)
            and np.mean(np.isclose(result.ravel(), np.ravel(expected), 0.05, 0.05, equal_nan=True))
            > 0.99
        )
        if agrees and first_call < max(0.05, 5 * best[0]):
            best = min(
                best,
                (first_call if first_call > 0.2 else seconds_per_call(peer, inputs), peer_name),
            )
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    options, rng = begin(parser)
    ratios = Ratios()
    print(f"\n{'nanoseconds per element':62}{'read':>7}{'ours':>8}{'peer':>8}{'ratio':>7}")
    for case in SUMMARY_CASES:
        case = case if options.fresh is None else redrawn(case, rng)
        labels = {
            name: f"{name} {case.name.removesuffix(' median')}" for name in SUMMARIES + ROBUST
        }
        labels = {
            name: label for name, label in labels.items() if re.search(options.pattern, label)
        }
        inputs = case.inputs(rng)[:50] if labels else []
        for name, label in labels.items():
            function, scale = getattr(nanstats, name), 1e9 / inputs[0].size
            try:
                expected = function(inputs[0], axis=case.axis)
            except ValueError:  # The position of nothing.
                continue
            expected = expected.mean if name == "sigma_clipped_stats" else expected
            theirs, peer = fastest_peer(name, case, inputs, expected)
            ours = seconds_per_call(lambda a, f=function, axis=case.axis: f(a, axis=axis), inputs)
            floor = seconds_per_call(read, inputs)
            if peer:
                family = (
                    "reductions and robust, small"
                    if scale > 1e3
                    else name
                    if name in ROBUST
                    else "reductions"
                )
                ratios[family][label] = theirs / ours
            figures = (
                f"{floor * scale:7.2f}{ours * scale:8.3f}{theirs * scale:8.2f}{theirs / ours:7.1f}"
            )
            print(f"{label:62}{figures}  {peer}", flush=True)
    ratios.conclude()


if __name__ == "__main__":
    main()
