"""The other libraries. Each is imported on first use, so a missing one costs only its own calls."""

import importlib
from typing import Any

from .case import Call, Input, UnavailableError


class Lazy:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # Introspection must not import anything.
            raise AttributeError(name)
        found = getattr(importlib.import_module(self._module), name)
        setattr(self, name, found)  # Later lookups are in timed code, and skip this method.
        return found


astropy = Lazy("astropy.stats")
bottleneck = Lazy("bottleneck")
cupy = Lazy("cupy")
da = Lazy("dask.array")
dask = Lazy("dask")
distributed = Lazy("distributed")
flox = Lazy("flox")
jax = Lazy("jax")
jnp = Lazy("jax.numpy")
mojagg = Lazy("mojagg")
numbagg = Lazy("numbagg")
pa = Lazy("pyarrow")
pc = Lazy("pyarrow.compute")
pd = Lazy("pandas")
pl = Lazy("polars")
reducers = Lazy("reducers")
scipy = Lazy("scipy")
torch = Lazy("torch")
xr = Lazy("xarray")


def require(owner: Any, name: str) -> None:
    if not hasattr(owner, name):
        raise UnavailableError(f"there is no {name}")


def along_axis(module: Any, name: str, **options: Any) -> Call:
    """A module's function of that name, if it has one."""

    def prepare(a: Any, p: Input) -> Any:
        require(module, name)
        return a

    return Call(lambda a, p: getattr(module, name)(a, axis=p.axis, **options), prepare)
