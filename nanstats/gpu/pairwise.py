"""fmax and fmin: a kernel for whole packs of one dtype, and one for everything else."""

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.backend import Comparison
from nanstats._rules.dtypes import DType
from nanstats._rules.space import AnyArray, Space
from nanstats.gpu.launcher import Device, Launcher, Location, by_value, format_of
from nanstats.gpu.layout import Ints, by_memory, in_axis_order, merged, walk_of
from nanstats.gpu.sources import Kernel
from nanstats.gpu.steps import ceil_div
from nanstats.gpu.structs import MAX_AXES, Numbers, Pairs

_THREADS = 256
_PER_BLOCK = 2 * _THREADS
_PACK_BYTES = 16


def _numbers(dtype: DType, data: int = 0) -> Numbers:
    return Numbers(data=data, format=format_of(dtype), bytes=dtype.itemsize)


def _broadcast(launcher: Launcher, x: AnyArray | None, ndim: int) -> Location:
    if x is None:
        return 0, (0,) * ndim
    address, strides = launcher.locate(x)
    own = (stride if n > 1 else 0 for n, stride in zip(x.shape, strides, strict=True))
    return address, (0,) * (ndim - x.ndim) + tuple(own)


def _clash(shape: Ints, read: Location, written: Location, item_bytes: Ints) -> bool:
    """Whether an item may be overwritten before it is read."""
    if not read[0] or (read == written and item_bytes[0] == item_bytes[1]):
        return False
    starts, ends = [], []
    for (address, strides), size in zip((read, written), item_bytes, strict=True):
        reaches = [(n - 1) * stride for n, stride in zip(shape, strides, strict=True)]
        starts.append(address + sum(reach for reach in reaches if reach < 0))
        ends.append(address + sum(reach for reach in reaches if reach > 0) + size)
    return max(starts) < min(ends)


def _compare_packs(device: Device, pairs: Pairs, axes: list[tuple[int, Ints]]) -> int:
    """Launch on as many leading items as form aligned packs, and return their number."""
    operands, (length, strides) = (pairs.x1, pairs.x2, pairs.out), axes[0]
    item_bytes = pairs.compared.bytes
    packs, rest = divmod(length * item_bytes, _PACK_BYTES)
    offsets = [x.data for x in operands] + [stride for _, outer in axes[1:] for stride in outer]
    if (
        pairs.where
        or not packs
        or (rest and len(axes) > 1)
        or any(n % _PACK_BYTES for n in offsets)
    ):
        return 0
    for x, stride in zip(operands, strides, strict=False):
        if (x.format, x.bytes) != (pairs.compared.format, item_bytes) or (
            x.data and stride != item_bytes
        ):
            return 0
    pairs.walk = walk_of([(packs, (_PACK_BYTES,) * len(strides)), *axes[1:]])
    blocks = ceil_div(pairs.walk.size, _PER_BLOCK)
    device.launch(Kernel("compare_packs", item_bytes), blocks, _THREADS, 0, by_value(pairs))
    return int(pairs.walk.size) * _PACK_BYTES // int(item_bytes)


def pairwise(launcher: Launcher, space: Space, comparison: Comparison) -> AnyArray | None:
    x1, x2, greater, dtype, shape, out, where = comparison
    given = [x1, x2, out, where]
    types = [dtype if x is None else space.dtype_of(x) for x in given]
    if 0 in shape or any(format_of(one) is None for one in (dtype, *types)):
        return None
    on_device = [None if isinstance(x, np.ndarray) and not x.ndim else x for x in (x1, x2)]
    planes = [_broadcast(launcher, x, len(shape)) for x in (*on_device, out, where)]
    if out is None:  # Laid out like the operand that is broadcast least.
        model = max(planes[:2], key=lambda plane: sum(map(bool, plane[1])))
        order = tuple(reversed(by_memory(model[1]))) if all(model[1]) else tuple(range(len(shape)))
        out = in_axis_order(space, space.empty(tuple(shape[axis] for axis in order), dtype), order)
        planes[2] = launcher.locate(out)
    else:
        for i, name in (0, "x1"), (1, "x2"), (3, "where"):
            if _clash(shape, planes[i], planes[2], (types[i].itemsize, types[2].itemsize)):
                apart = comparison._replace(**{name: space.xp.asarray(given[i], copy=True)})
                return pairwise(launcher, space, apart)
    axes = merged(by_memory(planes[2][1]), shape, tuple(strides for _, strides in planes))
    if len(axes) > MAX_AXES:
        return None

    pairs = Pairs(compared=_numbers(dtype), where=planes[3][0], greater=greater)
    if dtypes.kind(dtype) == "f":
        pairs.infinity = dtypes.bits(np.array(np.inf, dtype))
    for i, name in enumerate(("x1", "x2", "out")):
        numbers = _numbers(types[i] if planes[i][0] else dtype, planes[i][0])
        if not numbers.data:
            numbers.value = dtypes.bits(np.asarray(given[i], dtype))
        setattr(pairs, name, numbers)
    done, walk = _compare_packs(launcher.device, pairs, axes), walk_of(axes)
    if done < walk.size:
        pairs.walk, pairs.first = walk, done
        blocks = ceil_div(walk.size - done, _PER_BLOCK)
        launcher.device.launch(Kernel("compare_items"), blocks, _THREADS, 0, by_value(pairs))
    return out
