"""JAX arrays.

Concrete arrays on the CPU are viewed as NumPy's. Others reach the kernels through a callback
that sees XLA's own buffers, on XLA's stream.
"""

import pickle
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_batching import custom_vmap
from jax.experimental.buffer_callback import buffer_callback

from nanstats import gpu
from nanstats._cy.cpu import with_subnormals
from nanstats._dispatch.library import NUMPY, Library, NumpyArrays, Operands, Operation
from nanstats._rules.space import AnyArray, is_on_host

_SILENT_NUMPY = NumpyArrays(warns=False)


def _is_weak_scalar(x: AnyArray) -> bool:
    """Whether it stands for a Python number, which has its own rule for the result's dtype."""
    return not x.ndim and jax.typeof(x).weak_type


def _joined(fixed: Operands, arrays: Operands, weak: set[str]) -> Operands:
    return fixed | {name: x.item() if name in weak else x for name, x in arrays.items()}


def _has_kernels(platform: str) -> bool:
    return platform == "cpu" or (platform == "gpu" and gpu.is_installed())


def _on_buffers(
    operation: Operation, fixed: Operands, weak: set[str], context: Any, out: Any, arrays: Operands
) -> None:
    arrays = arrays | {"out": out}
    if is_on_host(out):
        operands = _joined(fixed, {name: np.asarray(x) for name, x in arrays.items()}, weak)
        with_subnormals(_SILENT_NUMPY.call, operation, operands)
        return
    import cupy

    from nanstats._dispatch.cupy_arrays import CupyArrays

    with gpu.device(out.__dlpack_device__()[1]).entered(context.stream):
        views = {name: cupy.from_dlpack(x) for name, x in arrays.items()}
        CupyArrays.of(views["out"]).call(operation, _joined(fixed, views, weak))


def _staged(operation: Operation, fixed: Operands, arrays: Operands, platform: str) -> AnyArray:
    """The operation on `arrays`, which are tracers, and on `fixed`, which are not JAX's."""
    weak = {
        name for name in operation.parameters if name in arrays and _is_weak_scalar(arrays[name])
    }
    stand_ins = {name: np.broadcast_to(np.ones((), x.dtype), x.shape) for name, x in arrays.items()}
    shape, dtype = operation.describe(_joined(fixed, stand_ins, weak))
    result = jax.ShapeDtypeStruct(shape, jax.dtypes.canonicalize_dtype(dtype))

    def through_host(arrays: Operands) -> AnyArray:
        operands = _joined(fixed, {name: np.asarray(x) for name, x in arrays.items()}, weak)
        operands["out"] = np.empty(shape, result.dtype)
        return with_subnormals(_SILENT_NUMPY.call, operation, operands)

    @custom_vmap
    def run(arrays: Operands) -> AnyArray:
        if _has_kernels(platform):
            return buffer_callback(partial(_on_buffers, operation, fixed, weak), result)(arrays)
        try:
            with jax.enable_x64(True):
                generic = Library.call(JaxArrays(jnp, None, None), operation, fixed | arrays)
                return generic.astype(result.dtype)
        except jax.errors.JAXTypeError:  # Something has to be read or checked on the host.
            return jax.pure_callback(through_host, result, arrays)

    @run.def_vmap
    def run_batch(size: int, is_batched: list[dict[str, bool]], arrays: Operands) -> Any:
        batched = {name for name in arrays if is_batched[0][name]}
        whole = operation.over_batch(fixed | arrays, batched)
        if whole is None:
            each = {name: arrays[name] for name in batched}
            return jax.lax.map(lambda one: run(arrays | one), each), True
        widened, operands, axis = whole
        stacked = _staged(widened, fixed, {name: operands[name] for name in arrays}, platform)
        return jnp.moveaxis(stacked, axis, 0), True

    return run(arrays)


@partial(jax.jit, static_argnums=(0, 2))
def _compiled(pickled: bytes, arrays: Operands, platform: str) -> AnyArray:
    """As bytes, lists and NumPy arrays can be a key of JAX's cache."""
    operation, fixed = pickle.loads(pickled)
    return _staged(operation, fixed, arrays, platform)


class JaxArrays(Library):
    @classmethod
    def of(cls, x: AnyArray) -> Library:
        return cls(jnp, None, cls.place_of(x))  # Arrays made without a device follow the others.

    @staticmethod
    def place_of(x: AnyArray) -> str | None:
        if isinstance(x, jax.core.Tracer) or len(x.devices()) > 1:
            return None
        (device,) = x.devices()
        if device.platform == "gpu":
            return f"cuda:{device.local_hardware_id}"
        return f"{device.platform}:{device.id}".replace("cpu:0", "cpu")

    def owns(self, x: Any) -> bool:
        return isinstance(x, jax.Array)

    def to_numpy(self, x: AnyArray) -> Any:
        view = np.asarray(x)
        return view.item() if _is_weak_scalar(x) else view

    def call(self, operation: Operation, operands: Operands) -> Any:
        if self.owns(out := operands["out"]):
            raise TypeError("out cannot be a JAX array, because those are immutable")
        arrays = {name: x for name, x in operands.items() if self.owns(x)}
        is_traced = any(isinstance(x, jax.core.Tracer) for x in arrays.values())
        first = next(iter(arrays.values()))
        if self.place == "cpu" and not is_traced:
            views = {name: self.to_numpy(x) for name, x in arrays.items()}
            result = operation.run(NUMPY, operands | views)
            device = first.device if first.committed else None
            return out if out is not None else jnp.asarray(result, device=device)
        if out is not None:
            raise TypeError("out cannot be used with JAX arrays that are traced or on a device")
        platform = jax.default_backend() if is_traced else next(iter(first.devices())).platform
        fixed = {name: None if name in arrays else x for name, x in operands.items()}
        return _compiled(pickle.dumps((operation, fixed)), arrays, platform)
