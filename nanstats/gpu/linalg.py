"""Determinants of small real matrices. Others are left to the library's solver."""

from nanstats._rules.dtypes import DType
from nanstats._rules.space import AnyArray, Space
from nanstats.gpu.launcher import Launcher, by_value, format_of
from nanstats.gpu.layout import merged, walk_of
from nanstats.gpu.sources import MATRIX_ORDERS, Kernel
from nanstats.gpu.steps import ceil_div
from nanstats.gpu.structs import MAX_AXES, Matrices, Numbers

_THREADS = 128


def determinants(
    launcher: Launcher, space: Space, a: AnyArray, dtype: DType, as_logarithms: bool
) -> tuple[AnyArray, ...] | None:
    shape, given, (address, strides) = tuple(a.shape), space.dtype_of(a), launcher.locate(a)
    batch = merged(list(range(a.ndim - 3, -1, -1)), shape, (strides,))
    if 0 in shape or shape[-1] > MATRIX_ORDERS[-1] or dtype.kind == "c" or len(batch) > MAX_AXES:
        return None
    results = tuple(space.empty(shape[:-2], dtype) for _ in range(1 + as_logarithms))
    job = Matrices(
        walk_of(batch),
        Numbers(data=address, format=format_of(given), bytes=given.itemsize),
        *strides[-2:],
        *(launcher.locate(result)[0] for result in results),
        order=shape[-1],
        format=format_of(dtype),
    )
    team = next(order for order in MATRIX_ORDERS if order >= shape[-1])
    blocks = ceil_div(job.batch.size * team, _THREADS)
    launcher.device.launch(Kernel("factor_matrices", keys=team), blocks, _THREADS, 0, by_value(job))
    return results
