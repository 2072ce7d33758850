"""Time exact statistics of dask arrays, on two worker processes that may not spill."""

import argparse
import logging
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr
from benchmarks.cases import noise, temperature
from distributed import Client, LocalCluster

import nanstats
import nanstats.xarray

CHUNK_ITEMS = 2**24
NO_SPILLING = {f"distributed.worker.memory.{step}": False for step in ("target", "spill", "pause")}


def timed(lazy: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return np.asarray(lazy.compute()), time.perf_counter() - start


def peak_gibibytes() -> float:
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 2**20


def stored(path: Path, chunks: int) -> da.Array:
    """float32 noise, which tasks read from a file."""
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for _ in range(chunks):
            noise(rng, (CHUNK_ITEMS,)).astype("f4").tofile(file)
    read = dask.delayed(np.fromfile)
    parts = (read(path, "f4", CHUNK_ITEMS, offset=4 * CHUNK_ITEMS * i) for i in range(chunks))
    return da.concatenate([da.from_delayed(part, (CHUNK_ITEMS,), "f4") for part in parts])


def whole_array(client: Client, path: Path, gibibytes: int) -> None:
    x = stored(path, gibibytes * 2**28 // CHUNK_ITEMS)
    floor = min(timed(da.nanmean(x))[1] for _ in range(2))
    print(f"{gibibytes} GiB: dask.array.nanmean {floor:.1f} s")
    q, found = np.arange(1, 10) / 10, {}
    for name, lazy in {
        "nanmean": nanstats.nanmean(x),
        "nanmedian": nanstats.nanmedian(x),
        "9 quantiles": nanstats.nanquantile(x, q),
    }.items():
        found[name], seconds = timed(lazy)
        print(f"  {name} {seconds:.1f} s, {seconds / floor:.2f} times that")
    print(f"  the most that a worker held: {max(client.run(peak_gibibytes).values()):.2f} GiB")
    whole = np.memmap(path, "f4", "r")
    np.testing.assert_array_equal(found["nanmedian"], nanstats.nanmedian(whole))
    np.testing.assert_array_equal(found["9 quantiles"], nanstats.nanquantile(whole, q))


def along_time() -> None:
    cube = temperature(np.random.default_rng(0), (3650, 120, 130)).astype("f4")
    for chunks in (-1, 60, 33), (365, -1, -1):
        x = da.from_array(cube, chunks).persist()
        labelled = xr.DataArray(x, dims=("time", "y", "x"))
        for q in 0.9, [0.1, 0.5, 0.9]:
            calls = {
                "nanquantile": nanstats.nanquantile(x, q, 0),
                "accessor": labelled.nanstats.quantile(q, "time"),
                "dask": da.nanquantile(x, q, 0),
                "xarray": labelled.chunk(time=-1, y=60, x=33).quantile(q, "time"),
            }
            expected, times = timed(calls["nanquantile"])[0], {}
            for name, lazy in calls.items():
                np.testing.assert_allclose(timed(lazy)[0], expected, 1e-6)
                times[name] = min(timed(lazy)[1] for _ in range(3))
            print(
                f"chunks {x.chunksize}, q={q}:",
                *(f"{name} {seconds:.3f} s," for name, seconds in times.items()),
                f"{times['dask'] / times['nanquantile']:.1f}x dask,",
                f"{times['xarray'] / times['accessor']:.1f}x xarray",
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gibibytes", type=int, default=8, help="the size of the temporary file")
    gibibytes = parser.parse_args().gibibytes
    nanstats.show_config()
    print(f"dask {dask.__version__}, xarray {xr.__version__}")
    warnings.simplefilter("ignore")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    options["silence_logs"] = logging.ERROR
    with dask.config.set(NO_SPILLING), tempfile.TemporaryDirectory() as folder:
        with LocalCluster(**options, memory_limit="1GiB") as cluster, Client(cluster) as client:
            whole_array(client, Path(folder, "noise"), gibibytes)
        with LocalCluster(**options) as cluster, Client(cluster) as client:
            client.run(warnings.simplefilter, "ignore")
            along_time()


if __name__ == "__main__":
    main()
