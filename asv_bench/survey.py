"""Time every function through every interface, at four sizes, beside that interface's own."""

import argparse
import os
import re
from collections.abc import Callable
from functools import partial
from timeit import timeit
from typing import Any, NamedTuple

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import astropy.stats
import bottleneck
import dask.array as da
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import scipy.ndimage
import torch
import xarray as xr
from harness import Ratios, begin, seconds_per_call

import nanstats
import nanstats.xarray

SIZES = (2, 4, 6, 8)
LONGEST_PEER_SECONDS = 1.5
Q = [0.1, 0.5, 0.9]
Call = Callable[[Any], Any]


class Problem(NamedTuple):
    a: np.ndarray
    axis: int
    window: int
    labels: np.ndarray


def draw(rng: np.random.Generator, exponent: int, traits: tuple[float, int, str]) -> Problem:
    share, axis, dtype = traits
    length = max(4, round(10 ** (exponent * share)))
    shape = (length, 10**exponent // length)[:: -1 if axis else 1]
    a = rng.standard_normal(shape, dtype=dtype)
    a.ravel()[rng.integers(a.size, size=a.size // 10)] = np.nan
    return Problem(a, axis, min(25, length // 2), rng.integers(min(12, length // 2), size=length))


def as_matrices(x: Any) -> Any:
    return x.reshape(-1)[: x.shape[0] * x.shape[1] // 25 * 25].reshape(-1, 5, 5)


def ours(name: str, p: Problem) -> Call:
    function = getattr(nanstats, name)
    if name in ("fmax", "fmin"):
        return lambda x: function(x, x)
    if name.startswith("index_fill"):
        index = np.arange(0, p.a.shape[p.axis], 3)
        return lambda x: function(x, index, p.axis, 0)
    if name in ("det", "slogdet"):
        return function
    if name == "nanmedian_filter":
        return lambda x: function(x, 3)
    middle = [p.labels] if "group" in name else []
    middle += [Q] if "quantile" in name else [[10, 50, 90]] if "percentile" in name else []
    middle += [p.window, 1] if "move" in name else []
    return lambda x: function(x, *middle, axis=p.axis)


def by_the_same_name(xp: Any, name: str, p: Problem) -> list[Call]:
    function = getattr(getattr(xp, "linalg", None) if "det" in name else xp, name, None)
    if function is None or (xp is da and "percentile" in name):  # dask's is approximate.
        return []
    if name in ("fmax", "fmin"):
        return [lambda x: function(x, x)]
    if name in ("det", "slogdet"):
        return [function]
    if name == "move_median":
        return [lambda x: function(x, p.window, 1, p.axis)]
    if "tile" not in name:
        return [lambda x: function(x, p.axis)]
    q = np.array(Q, p.a.dtype) * (100 if "percent" in name else 1)
    q = torch.from_numpy(q) if xp is torch else q
    return [lambda x: function(x, q, p.axis)]


def numpys_peers(name: str, p: Problem) -> list[Call]:
    axis, index = p.axis, (slice(None),) * p.axis + (np.arange(0, p.a.shape[p.axis], 3),)
    frame = pd.DataFrame(p.a.T if axis else p.a, copy=False)
    others = {
        "nancount": lambda x: np.count_nonzero(x == x, axis),
        "nanmad": lambda x: bottleneck.nanmedian(
            abs(x - np.expand_dims(bottleneck.nanmedian(x, axis), axis)), axis
        ),
        "sigma_clip": lambda x: astropy.stats.sigma_clip(x, axis=axis, masked=False),
        "sigma_clipped_stats": lambda x: astropy.stats.sigma_clipped_stats(x, axis=axis),
        "move_quantile": lambda _: [frame.rolling(p.window, 1).quantile(q) for q in Q],
        "nanmedian_filter": lambda x: scipy.ndimage.median_filter(x, 3),
        "group_nanmedian": lambda _: frame.groupby(p.labels).median(),
        "group_nanquantile": lambda _: frame.groupby(p.labels).quantile(Q),
        "index_fill": lambda x: x.copy().__setitem__(index, 0),
        "index_fill_": lambda x: x.__setitem__(index, 0),
    }
    found = [*by_the_same_name(np, name, p), *by_the_same_name(bottleneck, name, p)]
    return found + ([others[name]] if name in others else [])


def torchs_peers(name: str, p: Problem) -> list[Call]:
    if not name.startswith("index_fill"):
        return by_the_same_name(torch, name, p)
    index = torch.arange(0, p.a.shape[p.axis], 3)
    return [lambda x: getattr(x, name)(p.axis, index, 0)]


def xarrays_calls(name: str, p: Problem) -> tuple[Call, list[Call]] | None:
    short, dim = name.replace("nan", "", 1), f"dim_{p.axis}"
    group = xr.DataArray(p.labels, dims=dim, name="group")
    arguments, peer = {
        "quantile": ((Q, dim), lambda x: x.quantile(Q, dim)),
        "move_median": ((dim, p.window), lambda x: x.rolling({dim: p.window}).median()),
        "move_quantile": ((Q, dim, p.window), None),
        "median_filter": (({"dim_0": 3, "dim_1": 3},), None),
        "group_median": ((group,), lambda x: x.groupby(group).median()),
        "group_quantile": ((group, Q), lambda x: x.groupby(group).quantile(Q)),
    }.get(
        short,
        ((dim,), (lambda x: getattr(x, short)(dim)) if hasattr(xr.DataArray, short) else None),
    )
    if name in ("median", "quantile") or not hasattr(nanstats.xarray.Accessor, short):
        return None
    return lambda x: getattr(x.nanstats, short)(*arguments), [peer] if peer else []


def contest(interface: str, name: str, p: Problem) -> tuple[Any, Call, list[Call]] | None:
    """The input, our call and the peers'. A peer with other rules for NaN counts too."""
    a, call = p.a.copy() if name == "index_fill_" else p.a, ours(name, p)
    refuses_empty = "arg" in name and np.isnan(a).all(p.axis).any()
    if "det" in name or name in ("median", "quantile", "percentile") or refuses_empty:
        a = np.nan_to_num(as_matrices(a) if "det" in name else a, nan=0.5)
    if interface == "NumPy":
        return a, call, numpys_peers(name, p)
    if interface == "masked":
        peers = by_the_same_name(np if "fm" in name else np.ma, name.removeprefix("nan"), p)
        return np.ma.array(a, mask=np.isnan(a)), call, peers
    if interface == "PyTorch":
        return torch.from_numpy(a), call, torchs_peers(name, p)
    if interface == "xarray":
        calls = xarrays_calls(name, p)
        return calls and (xr.DataArray(a), *calls)
    if name == "index_fill_":
        return None
    if interface == "JAX":
        jitted = map(jax.jit, [call, *by_the_same_name(jnp, name, p)])
        call, *peers = (lambda x, f=f: jax.block_until_ready(f(x)) for f in jitted)
        return jnp.asarray(a), call, peers
    if interface == "CuPy":
        import cupy

        def waited(function: Call, x: Any) -> None:
            function(x), cupy.cuda.Device().synchronize()

        peers = by_the_same_name(cupy, name, p)
        return cupy.asarray(a), partial(waited, call), [partial(waited, f) for f in peers]
    whole = (1, 2) if a.ndim == 3 else (p.axis,)
    chunks = [-1 if i in whole else "auto" for i in range(a.ndim)]
    call, *peers = (lambda x, f=f: da.compute(f(x)) for f in [call, *by_the_same_name(da, name, p)])
    return da.from_array(a, tuple(chunks), name=False), call, peers


def timed(call: Call, x: Any) -> float:
    if timeit(lambda: call(x), number=1) > 0.5:
        return timeit(lambda: call(x), number=1)
    return seconds_per_call(call, [x], 0.02)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cupy", action="store_true", help="time CuPy arrays, and no others")
    parser.add_argument("--small", action="store_true", help="leave out the largest size")
    options, rng = begin(parser)
    sizes = SIZES[:-1] if options.small else SIZES
    jax.config.update("jax_enable_x64", True)
    interfaces = (
        ["CuPy"] if options.cupy else ["NumPy", "masked", "PyTorch", "JAX", "dask", "xarray"]
    )
    names = [name for name in nanstats.__all__ if name not in ("__version__", "show_config", "vjp")]
    print(f"\n{'microseconds, and the ratio':32}", *(f"{f'10^{size}':>19}" for size in sizes))
    ratios = Ratios()
    for interface in interfaces:
        traits = rng.uniform(0.25, 0.6), int(rng.integers(2)), rng.choice(["f4", "f4", "f8"])
        problems = [draw(rng, size, traits) for size in sizes]
        print(f"{interface}: {traits[2]}, axis {traits[1]} of", *(p.a.shape for p in problems))
        for name in (name for name in names if re.search(options.pattern, f"{interface} {name}")):
            line, before = f"  {name:30}", {}
            for size, problem in zip(sizes, problems, strict=True):
                if (found := contest(interface, name, problem)) is None:
                    break
                x, call, peers = found
                seconds, times = timed(call, x), {}
                for i, peer in enumerate(peers):
                    if size < SIZES[-1] or 100 * before[i] < LONGEST_PEER_SECONDS:
                        times[i] = timed(peer, x)
                ratio, before = min(times.values(), default=np.nan) / seconds, times
                line += f" {seconds * 1e6:11.1f} {ratio:7.2f}"
                if times:
                    ratios[f"{interface}|10^{size}"][name] = ratio
            print(line, flush=True)
    ratios.conclude()


if __name__ == "__main__":
    main()
