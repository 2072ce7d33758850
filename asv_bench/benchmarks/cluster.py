"""Exact statistics of dask arrays, on two worker processes that may not spill."""

import importlib
import logging
import tempfile
import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import nanstats

from . import order
from .case import Call, Case, Input, Rng, Shape, Step
from .data import noise, temperature
from .interfaces import labelled
from .modules import along_axis, da, dask, distributed

CHUNK_ITEMS = 2**24
NO_SPILLING = {f"distributed.worker.memory.{step}": False for step in ("target", "spill", "pause")}
CHUNKS = {"time whole": (-1, 60, 33), "time cut": (365, -1, -1)}


@contextmanager
def workers(memory_limit: str) -> Iterator[None]:
    def peak_gibibytes() -> float:
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 2**20

    # It must load its defaults first, or undoing our settings would remove them too.
    importlib.import_module("distributed")
    with (
        dask.config.set(NO_SPILLING),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=memory_limit,
            dashboard_address=None,
            silence_logs=logging.ERROR,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.run(warnings.simplefilter, "ignore")
        yield
        print(f"  the most that a worker held: {max(client.run(peak_gibibytes).values()):.2f} GiB")


def chunk_bounds(size: int) -> list[tuple[int, int]]:
    return [(start, min(CHUNK_ITEMS, size - start)) for start in range(0, size, CHUNK_ITEMS)]


def stored(rng: Rng, shape: Shape) -> np.memmap:
    """float32 noise in a file that lasts as long as the array."""
    with tempfile.NamedTemporaryFile(delete=False) as file:
        a = np.memmap(file.name, "f4", "w+", shape=shape)
    weakref.finalize(a, Path(file.name).unlink)
    for start, count in chunk_bounds(a.size):
        a[start : start + count] = noise(rng, (count,))
    a.flush()
    return a


def from_file(a: np.memmap, p: Input) -> Any:
    read = partial(dask.delayed(np.fromfile), a.filename, "f4")
    parts = [(read(count, offset=4 * start), count) for start, count in chunk_bounds(a.size)]
    return da.concatenate([da.from_delayed(part, (count,), "f4") for part, count in parts])


def computed(run: Step, chunked: Step) -> Call:
    """Building the graph is not timed."""
    return Call(lambda lazy, p: lazy.compute(), lambda a, p: run(chunked(a, p), p))


def whole_array() -> Iterator[Case]:
    p = Input("file", stored, (2**31,), "f4", spread=1)
    mean = computed(along_axis(da, "nanmean").run, from_file)
    one_pass = replace(mean, differs="dask has no exact quantile of a whole array")
    for name, run, quantiles, peer in [
        ("nanmean", along_axis(nanstats, "nanmean").run, 0, mean),
        ("nanmedian", order.ours, 0, one_pass),
        ("nanquantile", order.ours, 9, one_pass),
    ]:
        yield Case(
            "dask/whole array",
            name,
            replace(p, quantiles=quantiles),
            replace(computed(run, from_file), same_as=run),
            {"dask.array.nanmean": peer},
            context=partial(workers, "1GiB"),
        )


def along_time(label: str, quantiles: int) -> Iterator[Case]:
    def chunked(a: np.ndarray, p: Input) -> Any:
        return da.from_array(a, CHUNKS[label]).persist()

    def by_xarray(x: Any, p: Input) -> Any:
        return labelled(x).chunk(dim_0=-1, dim_1=60, dim_2=33).quantile(p.q, "dim_0")

    p = Input(label, temperature, (3650, 120, 130), "f4", 0, quantiles)
    for library, ours, peer in [
        ("dask", order.ours, lambda x, p: da.nanquantile(x, p.q, 0)),
        ("xarray", lambda x, p: labelled(x).nanstats.quantile(p.q, "dim_0"), by_xarray),
    ]:
        call, peers = computed(ours, chunked), {library: computed(peer, chunked)}
        family = f"dask/against {library}"
        yield Case(family, "nanquantile", p, call, peers, context=partial(workers, "auto"))


def cases() -> Iterator[Case]:
    yield from whole_array()
    for label in CHUNKS:
        for quantiles in 1, 3:
            yield from along_time(label, quantiles)
