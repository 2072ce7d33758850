"""The CPU backend: Cython kernels, built once for each instruction set."""

import importlib
import os
from typing import TYPE_CHECKING

import numpy as np

from nanstats._cy import host
from nanstats._rules import dtypes
from nanstats._rules.request import Outcome, Request
from nanstats._rules.space import Array, Space

# Asked first, because importing `threads` loads the OpenMP runtime.
_most_threads = host.most_threads()

try:
    import nanstats._cy.cpu as cpu
    import nanstats._cy.threads as threads
except ModuleNotFoundError as error:
    raise ImportError(
        f"The nanstats in {os.path.dirname(os.path.dirname(__file__))} is not built. Python "
        "started in a clone imports the clone: change directory to use an installed nanstats, "
        "or run `make build` there and use .venv/bin/python."
    ) from error

threads.configure(_most_threads)

instruction_set: str = os.environ.get("NANSTATS_SIMD") or cpu.instruction_sets()[0]
if instruction_set not in cpu.instruction_sets():
    raise ImportError(
        f"NANSTATS_SIMD is {instruction_set!r}, but this processor runs only: "
        + ", ".join(cpu.instruction_sets())
    )
if TYPE_CHECKING:
    from nanstats._cy import baseline as kernels
else:
    kernels = importlib.import_module(f"nanstats._cy.{instruction_set}")


def supports(values: Array, request: Request) -> bool:
    """Whether there is work for the kernels, in dtypes that they know."""
    return values.size > 0 and request.q.size > 0 and _is_keyed(values) and _is_keyed(request.q)


def _is_keyed(array: Array) -> bool:
    return dtypes.kind(array.dtype) in "biufmM" and array.itemsize <= 8


def quantiles(space: Space, values: Array, request: Request) -> Outcome:
    nodata_bits = None if request.nodata is None else dtypes.bits(request.nodata)
    if request.weights is not None and not _is_keyed(request.weights):
        request = request._replace(weights=request.weights.astype(np.float64))
    result, any_empty, is_empty = kernels.quantiles(values, request, nodata_bits)
    if request.q.ndim > 1:
        result = result.reshape(request.q.shape + result.shape[1:])
    return Outcome(result, any_empty, is_empty)


def describe() -> dict[str, str]:
    version = threads.openmp_version
    return {
        "instruction set": f"{instruction_set} (usable: {', '.join(cpu.instruction_sets())})",
        "OpenMP": f"yes (version {version})" if version else "no (built without it; runs serially)",
        "threads": str(threads.max_threads()),
    }
