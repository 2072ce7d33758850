"""Run a call on another library's array, and wait for its result."""

import importlib
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import lru_cache, partial
from typing import Any

import numpy as np

from .case import Call, Input, Step
from .modules import cupy, da, jax, jnp, torch, xr

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Three libraries share the GPU.


def native(a: np.ndarray) -> np.ndarray:
    return a.astype(a.dtype.newbyteorder("="), copy=False)


def on_masked(run: Step) -> Call:
    return Call(run, lambda a, p: np.ma.array(a, mask=np.isnan(a)))


def on_torch(run: Step, device: str = "cpu") -> Call:
    def waited(x: Any, p: Input) -> Any:
        result = run(x, p)
        torch.cuda.synchronize()
        return result

    return Call(
        run if device == "cpu" else waited, lambda a, p: torch.from_numpy(native(a)).to(device)
    )


def on_cupy(run: Step) -> Call:
    def waited(x: Any, p: Input) -> Any:
        result = run(x, p)
        cupy.cuda.Device().synchronize()
        return result

    return Call(waited, lambda a, p: cupy.asarray(native(a)))


def with_float64() -> AbstractContextManager[Any]:
    return jax.enable_x64(True)


@lru_cache(maxsize=8)
def _jitted(run: Step, p: Input) -> Callable[[Any], Any]:
    return jax.jit(lambda x: run(x, p))


def on_jax(run: Step, device: str = "cpu") -> Call:
    def prepare(a: np.ndarray, p: Input) -> Callable[[], Any]:
        return partial(_jitted(run, p), jnp.asarray(native(a), device=jax.devices(device)[0]))

    return Call(lambda bound, p: jax.block_until_ready(bound()), prepare)


def on_dask(run: Step) -> Call:
    def prepare(a: np.ndarray, p: Input) -> Any:
        whole = (-2, -1) if p.axis is None else (p.axis,)
        chunks = {axis % a.ndim: -1 for axis in whole}
        return da.from_array(a, tuple(chunks.get(i, "auto") for i in range(a.ndim)), name=False)

    return Call(lambda x, p: da.compute(run(x, p))[0], prepare)


def labelled(a: Any) -> Any:
    importlib.import_module("nanstats.xarray")  # Registers the accessor.
    return xr.DataArray(a)
