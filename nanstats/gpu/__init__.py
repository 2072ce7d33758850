"""The GPU backend: CUDA C kernels, compiled and launched through CuPy. It is not public."""

from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from nanstats.gpu import linalg, pairwise, reductions
from nanstats.gpu.launcher import Launcher, Location

if TYPE_CHECKING:
    from nanstats.gpu.runtime import CudaDevice

__all__ = ["Kernels", "Location", "describe", "device", "is_installed"]


class Kernels(Launcher):
    """The backend. What it declines is composed from these and the library's own operations."""

    compute = reductions.compute
    accumulate = reductions.accumulate
    pairwise = pairwise.pairwise
    determinants = linalg.determinants

    def _decline(self, *call: object) -> None:
        return None

    fill = distribute = _decline


@cache
def is_installed() -> bool:
    """Whether there is a CuPy, and one for CUDA."""
    if find_spec("cupy") is None:
        return False
    import cupy

    return not cupy.cuda.runtime.is_hip


@cache
def device(ordinal: int) -> "CudaDevice":
    from nanstats.gpu.runtime import CudaDevice

    return CudaDevice(ordinal)


def describe() -> str:
    if not is_installed():
        return "no (CuPy for CUDA is not installed)"
    from nanstats.gpu import runtime

    return runtime.describe()
