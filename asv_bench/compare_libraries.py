"""Time nanstats on CuPy, PyTorch and JAX arrays, beside those libraries' own functions."""

import argparse
import math
import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Three libraries share the GPU.

import jax
import jax.numpy as jnp
import numpy as np
import torch
from benchmarks.cases import CASES, Case, redrawn, sweep
from harness import Ratios, begin, seconds_per_call

import nanstats

Call = Callable[[], Any]
GPU_ITEMS = 10**8


def finished(call: Call) -> Any:
    result = jax.block_until_ready(call())
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()  # The whole device, CuPy's work too.
    return result


def timed(call: Call) -> float:
    return seconds_per_call(finished, [call], 0.05)


def tensor_of(case: Case, rng: np.random.Generator, device: str) -> torch.Tensor:
    """For a GPU, the data is repeated along a kept axis if there is one."""
    a = case.make(rng)
    tensor = torch.from_numpy(a.astype(a.dtype.newbyteorder("="))).to(device)
    if device == "cpu":
        return tensor
    reduced = [] if case.axis is None else np.atleast_1d(case.axis) % a.ndim
    axis = next(axis for axis in range(a.ndim) if axis not in reduced)
    as_bytes = tensor.view(torch.uint8)  # PyTorch cannot join every dtype.
    return torch.cat([as_bytes] * math.ceil(GPU_ITEMS / a.size), axis).view(tensor.dtype)


def torch_peers(case: Case, x: torch.Tensor) -> dict[str, Call]:
    def rows() -> tuple[torch.Tensor, int | None]:
        values = x
        if case.nodata is not None:
            values = x.float()
            values[values == case.nodata] = math.nan
        if isinstance(case.axis, tuple):
            return values.movedim(case.axis, (-2, -1)).flatten(-2), -1
        return values, case.axis

    def lower_median() -> torch.Tensor:
        values, axis = rows()
        return values.nanmedian() if axis is None else values.nanmedian(axis).values

    def quantile() -> torch.Tensor:
        values, axis = rows()
        return values.nanquantile(q, axis)

    dtype = x.dtype if x.is_floating_point() else torch.float32
    q = torch.tensor(0.5 if case.q is None else case.q, dtype=dtype, device=x.device)
    return {"torch.nanquantile": quantile} | (
        {} if case.quantiles else {"torch.nanmedian": lower_median}
    )


def peer_on(xp: Any, case: Case, x: Any) -> Any:
    if case.nodata is not None:
        x = xp.where(x == case.nodata, xp.float32("nan"), x)
    return xp.nanquantile(x, case.q, case.axis) if case.quantiles else xp.nanmedian(x, case.axis)


def contenders(case: Case, tensor: torch.Tensor) -> tuple[dict[str, Call], dict[str, Call]]:
    """Ours on each library's array, and the peers."""
    run, in_jax = case.run(), jnp.from_dlpack(tensor.clone())
    ours = {"PyTorch": partial(run, tensor), "jax.jit": partial(jax.jit(run), in_jax)}
    peers = torch_peers(case, tensor) | {
        "JAX": partial(jax.jit(partial(peer_on, jnp, case)), in_jax)
    }
    if tensor.is_cuda:
        import cupy

        ours["CuPy"] = partial(run, cupy.from_dlpack(tensor))
        if not case.quantiles:
            peers["CuPy"] = partial(peer_on, cupy, case, cupy.from_dlpack(tensor))
    return ours, peers


def on_host(x: Any) -> np.ndarray:
    return np.asarray(jax.device_get(x) if isinstance(x, jax.Array) else torch.from_dlpack(x).cpu())


def time_peers(case: Case, tensor: torch.Tensor, peers: dict[str, Call]) -> dict[str, float]:
    """Of those that take the case and get it right."""
    times, expected = {}, on_host(case.run()(tensor))
    for name, peer in peers.items():
        try:
            result = on_host(finished(peer))
        except (RuntimeError, TypeError, ValueError):
            continue
        wanted = expected
        if name == "torch.nanmedian":  # It takes the lower of the middle two; that counts too.
            lower = nanstats.nanquantile(tensor, 0.5, case.axis, method="lower", nodata=case.nodata)
            wanted = np.where(np.isnan(expected), np.nan, on_host(lower))
        if np.allclose(result, wanted, rtol=1e-2, atol=1e-2, equal_nan=True):
            times[name] = timed(peer)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--sweep", metavar="DTYPE", help="sweep the slice length instead")
    options, rng = begin(parser)
    cases = [
        replace(case if options.fresh is None else redrawn(case, rng), method="linear")
        for case in (sweep(options.sweep, 0) if options.sweep else CASES)
        if case.view is np.asarray and case.dtype[0] != "m" and math.prod(case.shape) >= 10**6
    ]

    jax.config.update("jax_enable_x64", True)
    print(f"PyTorch {torch.__version__}, JAX {jax.__version__}")
    source = torch.ones(
        2**30 if options.device == "cuda" else 2**28, dtype=torch.uint8, device=options.device
    )
    copy = partial(source.clone().copy_, source)
    bandwidth = 2 * source.nbytes / timed(copy)
    print(f"A copy moves {bandwidth / 1e9:.0f} GB/s. Times are in ms; % is the share of that rate.")
    ratios = Ratios()
    for case in (case for case in cases if re.search(options.pattern, case.name)):
        tensor = tensor_of(case, rng, options.device)
        ours, peers = contenders(case, tensor)
        times = time_peers(case, tensor, peers)
        line = f"{replace(case, shape=tuple(tensor.shape)).name:56}"
        for name, call in ours.items():
            moved = tensor.nbytes + finished(call).nbytes
            seconds = timed(call)
            line += f" {name} {seconds * 1e3:.3f} ({moved / seconds / bandwidth:.0%})"
            if times:
                ratios[f"{name} against the fastest"][case.name] = min(times.values()) / seconds
            if name == "jax.jit" and "JAX" in times:
                ratios["jax.jit against JAX"][case.name] = times["JAX"] / seconds
        print(line, "|", *(f"{name} {t * 1e3:.2f}" for name, t in times.items()), flush=True)
    ratios.conclude()


if __name__ == "__main__":
    main()
