"""The GPU backend: CUDA C kernels, compiled and launched through CuPy. It is not public."""

from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from nanstats.gpu.launcher import Location, kernels_for

if TYPE_CHECKING:
    from nanstats.gpu.runtime import CudaDevice

__all__ = ["Location", "describe", "device", "is_installed", "kernels_for"]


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
