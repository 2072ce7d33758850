"""A later pass over an array, which loads its chunks again instead of keeping them."""

from typing import Any

import dask.array as da
from dask.base import tokenize
from dask.core import convert_legacy_graph, flatten  # type: ignore[attr-defined]
from dask.graph_manipulation import checkpoint, chunks
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, DataNode, Task, TaskRef

from nanstats._dask.blocks import Lazy


def _can_be_redone(task: Any) -> bool:
    """Not data that is in the graph or on a cluster, nor a shuffle between workers."""
    if task is None or isinstance(task, DataNode):
        return False
    return not any(type(k) is str and k.startswith("shuffle-barrier") for k in task.dependencies)


def reread(x: Lazy, after: list[Lazy]) -> Lazy:
    """A copy of the graph of `x` that starts once `after` is done, and shares nothing else.

    `dask.graph_manipulation.bind` has this aim, but does not copy past a slice or a rechunk.
    """
    if not after:
        return x
    gate, token = checkpoint(*after), tokenize([one.name for one in after])
    graph = convert_legacy_graph(dict(x.__dask_graph__()))
    done = {key for one in after for key in flatten(one.__dask_keys__())}
    outputs = list(flatten(x.__dask_keys__()))
    renamed: dict[Any, Any] = {}
    waiting = list(outputs)
    while waiting:
        key = waiting.pop()
        if key in renamed or key in done or not _can_be_redone(graph.get(key)):
            continue
        renamed[key] = (f"{key[0]}-{token}", *key[1:]) if type(key) is tuple else f"{key}-{token}"
        waiting += graph[key].dependencies

    layer: dict[Any, Any] = {}
    for key, new_key in renamed.items():
        layer[new_key] = task = graph[key].substitute(renamed, new_key)
        if not any(needed in renamed for needed in graph[key].dependencies):
            layer[new_key] = Task(new_key, chunks.bind, task, TaskRef(gate.key))
    name = f"{x.name}-{token}"
    layer |= {(name, *k[1:]): Alias((name, *k[1:]), k) for k in outputs if k not in renamed}
    whole = HighLevelGraph.from_collections(name, layer, [x, gate, *after])  # type: ignore[list-item]
    return da.Array(whole, name, x.chunks, meta=x._meta)
