"""Every function through every interface, at four sizes, beside that interface's own."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

import nanstats

from . import groups, summaries, windows
from .case import Call, Case, Input, Step, as_call
from .data import growth, matrices, noise, whole, without_empty_slices
from .interfaces import labelled, on_cupy, on_dask, on_jax, on_masked, on_torch, with_float64
from .modules import bottleneck, cupy, da, jnp, require, scipy, torch, xr
from .others import assign

EXPONENTS = (2, 4, 6, 8)
LONGEST_PEER_SECONDS = 1.5
NAMES = [name for name in nanstats.__all__ if name not in ("__version__", "show_config", "vjp")]
KNOW_NO_NAN = ("median", "quantile", "percentile", "nanmedian_filter")
NOT_IN_ACCESSOR = (
    *("median", "quantile", "percentile", "nanpercentile"),
    *("move_cov", "move_corr", "nancovmatrix", "nancorrmatrix"),
    *("fmax", "fmin", "det", "slogdet", "index_fill", "index_fill_"),
)
_COMMON = ("count", "sum", "mean", "var", "std", "min", "max", "median")
IN_XARRAY = {
    "": (*_COMMON, "quantile", "argmin", "argmax", "prod", "cumsum", "cumprod", "ffill", "bfill"),
    "move": _COMMON,
    "group": (*_COMMON, "quantile", "prod", "first", "last"),
}
INTERFACES: dict[str, tuple[Callable[[Step], Call], Any]] = {
    "NumPy": (Call, np),
    "masked": (on_masked, np.ma),
    "PyTorch": (on_torch, torch),
    "JAX": (on_jax, jnp),
    "dask": (on_dask, da),
    "CuPy": (on_cupy, cupy),
}
PEERS_ON_ARRAYS: dict[str, dict[str, Call | Step]] = {
    "nancount": {"NumPy": summaries.peers("nancount")["NumPy"]},
    "nanmad": {"bottleneck": lambda a, p: summaries.two_medians(bottleneck.nanmedian, a, p)},
    "sigma_clip": {"astropy": summaries.ROBUST["sigma_clip"]["astropy"]},
    "sigma_clipped_stats": {"astropy": summaries.ROBUST["sigma_clipped_stats"]["astropy"]},
    "move_quantile": {"pandas": windows.QUANTILES["pandas"]},
    "nanmedian_filter": {"SciPy": lambda a, p: scipy.ndimage.median_filter(a, 3)},
    "group_nanmedian": {"pandas": groups.MEDIANS["pandas"]},
    "group_nanquantile": {"pandas": groups.QUANTILES["pandas"]},
    **{
        f"group_nan{statistic}": {"pandas": groups.mergeable_peers(statistic)["pandas"]}
        for statistic in ("sum", "count", "mean", "var", "std", "min", "max", "first", "last")
    },
    "index_fill": {"NumPy": lambda a, p: assign(a.copy(), every_third(p.shape[p.axis]), p.axis, 0)},
    "index_fill_": {"NumPy": lambda a, p: assign(a, every_third(p.shape[p.axis]), p.axis, 0)},
}


@cache
def every_third(n: int, xp: Any = np) -> Any:
    return xp.arange(0, n, 3)


@cache
def quartiles(xp: Any, name: str, dtype: str) -> Any:
    q = np.array([25, 50, 75], dtype) / (1 if "percent" in name else 100)
    return q.tolist() if xp is nanstats else torch.from_numpy(q) if xp is torch else q


def by_name(xp: Any, name: str) -> Step:
    """The call of a function that is spelled as in nanstats."""
    if name in ("fmax", "fmin"):
        return lambda x, p: getattr(xp, name)(x, x)
    if name in ("det", "slogdet"):
        return lambda x, p: getattr(getattr(xp, "linalg", xp), name)(x)
    if name.startswith("index_fill") and xp is torch:
        return lambda x, p: getattr(x, name)(p.axis, every_third(p.shape[p.axis], torch), 0)
    if name.startswith("index_fill"):
        return lambda x, p: getattr(xp, name)(x, every_third(p.shape[p.axis]), p.axis, 0)
    if name.endswith("_filter"):
        return lambda x, p: getattr(xp, name)(x, 3)
    if name.startswith("group_"):
        return groups.grouped(name)
    if name == "move_quantile":
        return windows.moving(name)
    if name.startswith("move_exp"):
        return lambda x, p: getattr(xp, name)(x, 0.1, axis=p.axis)
    if name in ("move_cov", "move_corr"):
        return lambda x, p: getattr(xp, name)(x, x, p.window, 2, p.axis)
    if name.startswith("move_"):
        return lambda x, p: getattr(xp, name)(x, p.window, 1, p.axis)
    if name.endswith("tile"):
        return lambda x, p: getattr(xp, name)(x, quartiles(xp, name, p.dtype), p.axis)
    return lambda x, p: getattr(xp, name)(x, axis=p.axis)


def namesake(interface: str, xp: Any, name: str) -> Call:
    """The peer from a namespace, if that has the function."""
    if interface == "masked":
        xp, name = (np, name) if name in ("fmax", "fmin") else (xp, name.removeprefix("nan"))
    call = INTERFACES[interface][0](by_name(xp, name))

    def prepare(a: np.ndarray, p: Input) -> Any:
        if "det" in name:
            require(getattr(xp, "linalg", None), name)
        else:
            require(torch.Tensor if xp is torch and "index" in name else xp, name)
        return call.prepare(a, p)

    is_lower = xp is torch and name.endswith("median")
    differs = "it takes the lower of the middle two" if is_lower else ""
    return replace(call, prepare=prepare, differs=differs)


def on_own_copy(peer: Call | Step) -> Call:
    call = as_call(peer)
    return replace(call, prepare=lambda a, p: call.prepare(a.copy(), p))


def on_arrays(interface: str, name: str) -> tuple[Call, dict[str, Call | Step]]:
    on, xp = INTERFACES[interface]
    ours, peers = on(by_name(nanstats, name)), {interface: namesake(interface, xp, name)}
    if interface == "NumPy":
        peers["bottleneck"] = namesake(interface, bottleneck, name)
        peers |= PEERS_ON_ARRAYS.get(name, {})
    if interface == "dask" and "percentile" in name:  # dask's is approximate.
        peers = {}
    if name == "index_fill_":
        return on_own_copy(ours), {label: on_own_copy(peer) for label, peer in peers.items()}
    return ours, peers


def in_xarray(name: str) -> tuple[Call, dict[str, Call | Step]]:
    method = name if name.endswith("nan") else name.replace("nan", "", 1).removesuffix("data")
    shape, _, statistic = method.partition("_") if "_" in method else ("", "", method)

    def prepare(a: np.ndarray, p: Input) -> tuple[Any, Any]:
        x, dim = labelled(a), f"dim_{p.axis}"
        require(x.nanstats, method)
        return x, xr.DataArray(p.labels, dims=dim, name="group") if shape == "group" else dim

    def ours(prepared: tuple[Any, Any], p: Input) -> Any:
        x, over = prepared
        function, q = getattr(x.nanstats, method), [p.q] if p.quantiles else []
        if statistic == "filter":
            return function({"dim_0": 3, "dim_1": 3})
        if shape == "group":
            return function(over, *q, **({"fill_value": -1} if "arg" in name else {}))
        if name.startswith("move_exp"):
            return function(over, 0.1)
        return function(*q, over, p.window) if shape == "move" else function(*q, over)

    def theirs(prepared: tuple[Any, Any], p: Input) -> Any:
        x, over = prepared
        q = [p.q] if p.quantiles else []
        if shape == "group":
            return getattr(x.groupby(over), statistic)(*q)
        if shape == "move":
            return getattr(x.rolling({over: p.window}), statistic)()
        return getattr(x, statistic)(*q, over)

    def in_our_order(result: Any, p: Input) -> Any:
        return result.transpose("quantile", ...) if p.quantiles else result

    has_peer = statistic in IN_XARRAY.get(shape, ())
    peers = {"xarray": Call(theirs, prepare, in_our_order)} if has_peer else {}
    return Call(ours, prepare), peers


def input_for(name: str, p: Input) -> Input:
    length = p.shape[p.axis]
    if name.endswith("matrix"):
        return replace(p, shape=(10, p.size // 10), axis=1)
    if "det" in name:
        return replace(p, data=matrices, shape=(p.size // 25, 5, 5), axis=None, fixed_axes=2)
    if name.startswith("nanarg"):
        return replace(p, view=without_empty_slices, quantiles=3 * name.endswith("tile"))
    return replace(
        p,
        data=whole if name in KNOW_NO_NAN else growth if "prod" in name else noise,
        quantiles=3 if name.endswith("tile") else 0,
        window=min(25, length // 2) if name.startswith("move_") else 0,
        groups=min(12, length // 2) if name.startswith("group_") else 0,
    )


def is_offered(interface: str, name: str) -> bool:
    if interface == "xarray":
        return name not in NOT_IN_ACCESSOR
    return name != "index_fill_" or interface not in ("JAX", "dask", "CuPy")


def cases(seed: int) -> Iterator[Case]:
    """The seed draws each interface's dtype, axis and proportions."""
    rng = np.random.default_rng(seed)
    for interface in "NumPy", "masked", "PyTorch", "JAX", "dask", "xarray", "CuPy":
        share, axis = rng.uniform(0.25, 0.6), int(rng.integers(2))
        dtype = str(rng.choice(["f4", "f4", "f8"]))
        for exponent in EXPONENTS:
            length = max(4, round(10 ** (exponent * share)))
            slices = 10**exponent // length
            shape = (slices, length) if axis else (length, slices)
            p = Input("", noise, shape, dtype, axis, spread=1, copies=20)
            root = "cuda/survey" if interface == "CuPy" else f"survey/{interface}"
            for name in (name for name in NAMES if is_offered(interface, name)):
                calls = in_xarray(name) if interface == "xarray" else on_arrays(interface, name)
                yield Case(
                    f"{root}/10^{exponent}",
                    name,
                    input_for(name, p),
                    *calls,
                    context=with_float64 if interface == "JAX" else nullcontext,
                    patience=LONGEST_PEER_SECONDS if exponent == EXPONENTS[-1] else np.inf,
                )
