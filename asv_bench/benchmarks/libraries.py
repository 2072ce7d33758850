"""Medians, quantiles and their gradients on PyTorch, JAX and CuPy arrays, against their own."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import nanstats

from . import order
from .case import Call, Case, Input, Step, unchanged
from .interfaces import on_cupy, on_jax, on_torch, with_float64
from .modules import cupy, jnp, torch

GPU_ITEMS = 10**8


def by_torch(x: Any, p: Input, is_lower: bool = False) -> Any:
    axis = p.axis
    if p.nodata is not None:
        x = x.float()
        x[x == p.nodata] = math.nan
    if isinstance(axis, tuple):
        x, axis = x.movedim(axis, (-2, -1)).flatten(-2), -1
    if is_lower:
        return x.nanmedian() if axis is None else x.nanmedian(axis).values
    q = 0.5 if p.q is None else p.q
    values = x.float() if x.itemsize == 2 else x  # It has no quantiles of float16.
    return values.nanquantile(torch.tensor(q, dtype=values.dtype, device=x.device), axis)


def lower_median(a: np.ndarray, p: Input) -> np.ndarray:
    """PyTorch's median is the lower of the middle two. That is its fastest, so it counts."""
    a = a if p.nodata is None else np.where(a == p.nodata, np.float32("nan"), a)
    return nanstats.nanquantile(a, 0.5, p.axis, method="lower")


def by_namespace(xp: Any, x: Any, p: Input) -> Any:
    if p.nodata is not None:
        x = xp.where(x == p.nodata, xp.float32("nan"), x)
    return xp.nanquantile(x, p.q, p.axis) if p.quantiles else xp.nanmedian(x, p.axis)


def peers(p: Input, device: str) -> dict[str, Call]:
    found = {
        "torch.nanquantile": on_torch(by_torch, device),
        "JAX": on_jax(partial(by_namespace, jnp), device),
    }
    if not p.quantiles:
        lower = on_torch(partial(by_torch, is_lower=True), device)
        found["torch.nanmedian"] = replace(lower, same_as=lower_median)
        if device == "cuda":
            found["CuPy"] = on_cupy(partial(by_namespace, cupy))
    return found


def for_gpu(p: Input) -> Input:
    """Lengthened along a kept axis, if there is one."""
    reduced = [] if p.axis is None else np.atleast_1d(p.axis) % len(p.shape)
    axis = next(axis for axis in range(len(p.shape)) if axis not in reduced)
    shape = list(p.shape)
    shape[axis] *= math.ceil(GPU_ITEMS / p.size)
    return replace(p, shape=tuple(shape))


def there_and_back(run: Step) -> Call:
    """Only the results are compared: among ties, any share of the gradient is right."""

    def both(x: Any, p: Input) -> Any:
        result = run(x, p)
        torch.autograd.grad(result, x, torch.ones_like(result))
        return result

    return Call(both, lambda a, p: torch.from_numpy(a).requires_grad_())


def forward(a: np.ndarray, p: Input) -> Any:
    if p.quantiles:
        return nanstats.vjp(nanstats.nanquantile, a, p.q, p.axis)
    return nanstats.vjp(nanstats.nanmedian, a, p.axis)


def gradients(p: Input) -> Iterator[Case]:
    peer = there_and_back(by_torch)
    if not p.quantiles:
        peer = replace(there_and_back(partial(by_torch, is_lower=True)), same_as=lower_median)
    ours = there_and_back(order.ours)
    yield Case("gradients/PyTorch", order.function(p), p, ours, {"PyTorch": peer})
    yield Case("gradients/pullback", "vjp", p, Call(lambda x, p: x[1](x[0]), forward))


def cases(inputs: list[Input]) -> Iterator[Case]:
    for p in inputs:
        if p.view is not unchanged or p.dtype[0] == "m" or p.size < 10**6:
            continue
        p = replace(p, method="linear")
        case = Case("", order.function(p), p, order.ours, peers(p, "cpu"), context=with_float64)
        yield replace(case, family="libraries/PyTorch", ours=on_torch(order.ours))
        yield replace(case, family="libraries/JAX", ours=on_jax(order.ours))
        if p.dtype[0] == "f" and p.size < 3e7:
            yield from gradients(p)
        copy = on_torch(lambda x, p: x.clone(), "cuda")
        case = replace(case, input=for_gpu(p), peers=peers(p, "cuda"), floor=copy)
        yield replace(case, family="cuda/CuPy", ours=on_cupy(order.ours))
        yield replace(case, family="cuda/PyTorch", ours=on_torch(order.ours, "cuda"))
        yield replace(case, family="cuda/JAX", ours=on_jax(order.ours, "cuda"))
