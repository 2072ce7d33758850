"""Several passes over an array. All must see the same values."""

import zlib
from graphlib import TopologicalSorter
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.core import convert_legacy_graph, flatten  # type: ignore[attr-defined]
from dask.graph_manipulation import checkpoint, chunks
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, DataNode, Task, TaskRef

from nanstats import _dispatch
from nanstats._dask import blocks
from nanstats._dask.blocks import Lazy
from nanstats._dispatch.operation import Arguments
from nanstats._rules.space import AnyArray

CHANGED = (
    "the array changed between two passes over its chunks, as a random or a live one does: "
    "call persist() on it first, or store it"
)
# A prime, so that values which only change places are unlikely to stay in their column.
_CHECKSUM_COLUMNS = 4093


def _checksum(chunk: AnyArray) -> int:
    """Of the chunk's 64-bit words, which are first summed in columns at the speed of memory."""
    if np.ma.isMaskedArray(chunk):  # What lies under a mask may be anything.
        filled = chunk.filled(np.zeros(1, chunk.dtype)[0])
        return _checksum(filled) << 32 | _checksum(np.ma.getmaskarray(chunk))
    library = _dispatch.library_of(chunk)
    flat = library.xp.reshape(library.xp.asarray(chunk), -1)
    data = (flat if flat.flags.c_contiguous else flat.copy()).view(np.uint8)
    whole = data.size - data.size % (8 * _CHECKSUM_COLUMNS)
    sums = data[:whole].view(np.uint64).reshape(-1, _CHECKSUM_COLUMNS).sum(axis=0)
    return zlib.crc32(library.to_numpy(data[whole:]).data, zlib.crc32(library.to_numpy(sums).data))


def _checksum_block(own: Arguments) -> Any:
    return np.full((1,) * np.ndim(own["a"]), _checksum(own["a"]), np.uint64)


def _checked_block(own: Arguments) -> AnyArray:
    if _checksum(own["a"]) != own["checksum"].item():
        raise RuntimeError(CHANGED)
    return own["a"]


def _can_be_redone(task: Any) -> bool:
    """Not data that is in the graph or on a cluster, nor a shuffle between workers."""
    if task is None or isinstance(task, DataNode):
        return False
    return not any(type(k) is str and k.startswith("shuffle-barrier") for k in task.dependencies)


def _is_in_memory(x: Lazy) -> bool:
    graph = convert_legacy_graph(dict(x.__dask_graph__()))
    return not any(_can_be_redone(graph.get(key)) for key in flatten(x.__dask_keys__()))


def _reread(x: Lazy, after: list[Lazy], kept: list[Lazy]) -> Lazy:
    """A copy of the graph of `x` that starts once `after` is done. It shares that, and `kept`.

    `dask.graph_manipulation.bind` has this aim, but does not copy past a slice or a rechunk.
    """
    gate, token = checkpoint(*after), tokenize([one.name for one in after])
    graph = convert_legacy_graph(dict(x.__dask_graph__()))
    found, shared = ({*flatten([one.__dask_keys__() for one in each])} for each in (after, kept))
    outputs = list(flatten(x.__dask_keys__()))
    renamed: dict[Any, Any] = {}
    waiting = list(outputs)
    while waiting:
        key = waiting.pop()
        if key in renamed or key in found or key in shared or not _can_be_redone(graph.get(key)):
            continue
        renamed[key] = (f"{key[0]}-{token}", *key[1:]) if type(key) is tuple else f"{key}-{token}"
        waiting += graph[key].dependencies

    # What follows from the findings alone comes first, or all the chunks might wait for it.
    needs = {key: graph[key].dependencies for key in renamed}
    for key in TopologicalSorter(needs).static_order():
        if needs.get(key) and needs[key] <= found:
            found.add(key)
    name = f"{x.name}-{token}"
    first = [TaskRef(renamed[key]) for key in renamed if key in found]
    start = Task(f"start-{name}", chunks.checkpoint, TaskRef(gate.key), *first)
    layer: dict[Any, Any] = {start.key: start}
    for key, new_key in renamed.items():
        layer[new_key] = task = graph[key].substitute(renamed, new_key)
        if key not in found and all(one in found or one not in renamed for one in needs[key]):
            layer[new_key] = Task(new_key, chunks.bind, task, TaskRef(start.key))
    layer |= {(name, *k[1:]): Alias((name, *k[1:]), k) for k in outputs if k not in renamed}
    whole = HighLevelGraph.from_collections(name, layer, [x, gate, *after, *kept])  # type: ignore[list-item]
    return da.Array(whole, name, x.chunks, meta=x._meta)


class Passes:
    """Small arrays are kept between passes. Others are loaded again, and must match a checksum."""

    def __init__(self, arrays: dict[str, Lazy]) -> None:
        self.done: list[Lazy] = []
        """What the passes so far have found. The next one waits for it."""
        self.checked = dict(arrays)
        """For passes to be built on."""
        self.first = dict(arrays)
        """Cheaper, for the first pass. It comes with the checksums, so that they are made then."""
        self._kept: list[Lazy] = []
        for name, x in arrays.items():
            if x.nbytes <= blocks.chunk_limit() or _is_in_memory(x):
                self._kept.append(x)
                continue
            axes, meta = tuple(range(x.ndim)), np.empty((0,) * x.ndim, np.uint64)
            sums = blocks.over_blocks("checksum", _checksum_block, {"a": x}, shrunk=axes, meta=meta)
            both = {"a": x, "checksum": sums}
            self.checked[name] = blocks.over_blocks("check", _checked_block, both, meta=x._meta)
            self.first[f"checksum of {name}"] = sums
            self._kept.append(sums)

    def read(self, x: Lazy) -> Lazy:
        """`x`, which is built on the checked arrays, for the next pass."""
        return _reread(x, self.done, self._kept) if self.done else x
