"""Loads the kernels of the best instruction set that this processor has."""

import importlib
import os
from typing import TYPE_CHECKING

from nanstats._cy import host

__all__ = ["accumulate", "cpu", "elementwise", "instruction_set", "linalg", "order", "threads"]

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
    from nanstats._cy import accumulate, elementwise, linalg, order
else:
    accumulate = importlib.import_module(f"nanstats._cy.{instruction_set}.accumulate")
    elementwise = importlib.import_module(f"nanstats._cy.{instruction_set}.elementwise")
    linalg = importlib.import_module(f"nanstats._cy.{instruction_set}.linalg")
    order = importlib.import_module(f"nanstats._cy.{instruction_set}.order")
