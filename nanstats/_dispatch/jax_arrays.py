"""JAX arrays.

Concrete arrays on the CPU are viewed as NumPy's. Others reach the kernels through a callback
that sees XLA's own buffers, on XLA's stream.
"""

import operator
import pickle
from contextvars import copy_context
from fractions import Fraction
from functools import partial, reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_batching import custom_vmap
from jax.custom_derivatives import SymbolicZero
from jax.experimental.buffer_callback import buffer_callback

from nanstats import gpu
from nanstats._cy.cpu import with_subnormals
from nanstats._dispatch.library import NUMPY, Library
from nanstats._dispatch.operation import (
    SECOND_DERIVATIVE,
    Arguments,
    Operation,
    Pullback,
    Role,
    as_tuple,
    has_role,
    stand_ins,
)
from nanstats._rules.dtypes import WeakNumbers
from nanstats._rules.messages import IS_SILENT
from nanstats._rules.space import AnyArray, is_on_host

_MAX_COPIED = 2**14  # Filling `out` spares a copy, but the shortcuts do not take one.


def _weak_names(arrays: Arguments) -> set[str]:
    """Those that stand for Python numbers, which have their own rule for the result's dtype."""
    return {
        name
        for name, x in arrays.items()
        if (has_role(name, Role.FRACTIONS) or not x.ndim) and jax.typeof(x).weak_type
    }


def _as_written(rounded: Any) -> Any:
    """The simplest number, such as 0.1 or 1/3, that JAX would round to this float32."""
    if type(rounded) is list:
        return [*map(_as_written, rounded)]
    if not np.isfinite(rounded):
        return rounded
    simple = float(Fraction(rounded).limit_denominator(1000))
    return simple if np.float32(simple) == rounded else float(str(np.float32(rounded)))


def _as_numbers(name: str, x: AnyArray) -> Any:
    numbers = x.tolist()
    # The last bit of a fraction can decide which value is chosen.
    if has_role(name, Role.FRACTIONS) and x.dtype == np.float32:
        numbers = _as_written(numbers)
    return WeakNumbers(numbers) if x.ndim else numbers


def _joined(fixed: Arguments, arrays: Arguments, weak: set[str]) -> Arguments:
    return fixed | {name: _as_numbers(name, x) if name in weak else x for name, x in arrays.items()}


def _varying_like(models: Arguments, x: AnyArray) -> AnyArray:
    """Under `shard_map`, `x` as an array that differs between devices wherever a model does.

    JAX takes a callback's result to be the same on all, and would then sum gradients wrongly.
    """
    if not jax.sharding.get_abstract_mesh().manual_axes:
        return x
    varies = reduce(operator.or_, (jnp.zeros_like(one, bool, ()) for one in models.values()))
    return jnp.where(varies, x, x)


def _has_kernels(platform: str) -> bool:
    return platform == "cpu" or (platform == "gpu" and gpu.is_installed())


def _fitting(result: AnyArray, dtype: np.dtype[Any]) -> AnyArray:
    """JAX's default mode has no 64-bit integers, and a cast would wrap around."""
    if dtype.kind in "iu" and result.dtype != dtype and (result.astype(dtype) != result).any():
        raise OverflowError(f"the result does not fit {dtype}: switch on jax_enable_x64")
    return result


def _run_into(
    library: Library, operation: Operation, arguments: Arguments, outs: list[Any]
) -> None:
    is_copied = library is NUMPY and outs[0].size <= _MAX_COPIED
    if (
        operation.fills_out(arguments)
        and not is_copied
        and outs[0].dtype not in (np.int32, np.uint32)
    ):
        library.call(operation, arguments | {"out": outs[0]})
        return
    for out, result in zip(outs, as_tuple(library.call(operation, arguments)), strict=True):
        out[...] = _fitting(result, out.dtype)


def _run_silently(operation: Operation, arguments: Arguments, outs: list[Any]) -> None:
    IS_SILENT.set(True)
    with np.errstate(over="ignore"):  # In rounding to float32.
        _run_into(NUMPY, operation, arguments, outs)


def _on_buffers(
    operation: Operation,
    fixed: Arguments,
    weak: set[str],
    context: Any,
    outs: Any,
    arrays: Arguments,
) -> None:
    if is_on_host(outs[0]):
        arguments = _joined(fixed, {name: np.asarray(x) for name, x in arrays.items()}, weak)
        views = [*map(np.asarray, outs)]
        copy_context().run(with_subnormals, _run_silently, operation, arguments, views)
        return
    import cupy

    from nanstats._dispatch import library_of

    with gpu.device(outs[0].__dlpack_device__()[1]).entered(context.stream):
        outs = [cupy.from_dlpack(out) for out in outs]
        arguments = _joined(fixed, {name: cupy.from_dlpack(x) for name, x in arrays.items()}, weak)
        _run_into(library_of(outs[0]), operation, arguments, outs)


def _staged(operation: Operation, fixed: Arguments, arrays: Arguments, platform: str) -> list[Any]:
    """The results for `arrays`, which are tracers, and for `fixed`, which are not JAX's."""
    weak = _weak_names(arrays)
    results = [
        jax.ShapeDtypeStruct(shape, jax.dtypes.canonicalize_dtype(dtype))
        for shape, dtype in operation.infer_results(
            _joined(fixed, stand_ins(arrays, lambda x: x.dtype), weak)
        )
    ]

    def through_host(arrays: Arguments) -> list[Any]:
        outs = [np.empty(result.shape, result.dtype) for result in results]
        _on_buffers(
            operation, fixed, weak, None, [*outs], {n: np.asarray(x) for n, x in arrays.items()}
        )
        return outs

    @custom_vmap
    def run(arrays: Arguments) -> Any:
        if _has_kernels(platform):
            return buffer_callback(partial(_on_buffers, operation, fixed, weak), results)(arrays)
        try:
            with jax.enable_x64(True):
                generic = Library.call(JaxArrays(jnp, None, None), operation, fixed | arrays)
                return [
                    _fitting(x, to.dtype).astype(to.dtype)
                    for x, to in zip(as_tuple(generic), results, strict=True)
                ]
        except jax.errors.JAXTypeError:  # Something has to be read or checked on the host.
            return jax.pure_callback(through_host, results, arrays)

    @run.def_vmap
    def run_batch(size: int, is_batched: list[dict[str, bool]], arrays: Arguments) -> Any:
        batched = {name for name in arrays if is_batched[0][name]}
        whole = operation.batch(fixed | arrays, batched)
        if whole is None:
            each = {name: arrays[name] for name in batched}
            return jax.lax.map(lambda one: run(arrays | one), each), [True] * len(results)
        arguments, axis = whole
        options, wide = (
            arguments | dict.fromkeys(arrays),
            {name: arguments[name] for name in arrays},
        )
        stacked = _staged(operation, options, wide, platform)
        return [jnp.moveaxis(x, axis, 0) for x in stacked], [True] * len(results)

    return [_varying_like(arrays, result) for result in run(arrays)]


def _with_gradient(operation: Operation, fixed: Arguments, arrays: Arguments, platform: str) -> Any:
    def forward(primals: dict[str, Any]) -> Any:
        if isinstance(operation, Pullback):
            raise NotImplementedError(SECOND_DERIVATIVE)
        perturbed = [name for name, primal in primals.items() if primal.perturbed]
        for name in perturbed:
            operation.check_differentiable(name)
        arrays = {name: primal.value for name, primal in primals.items()}
        return run(arrays), (arrays, dict.fromkeys(perturbed))

    def backward(saved: Any, cotangents: list[Any]) -> tuple[Arguments]:
        arrays, perturbed = saved
        # JAX's complex gradients are the conjugates of ours.
        given = {
            name: jnp.zeros(x.shape, x.dtype) if isinstance(x, SymbolicZero) else jnp.conj(x)
            for name, x in zip(Pullback.COTANGENTS, cotangents, strict=False)
        }
        gradients = dict.fromkeys(arrays)
        for name in perturbed:
            pullback = Pullback(operation, name, len(given))
            (gradient,) = _with_gradient(pullback, fixed, arrays | given, platform)
            gradients[name] = jnp.conj(gradient).astype(arrays[name].dtype)
        return (gradients,)

    @jax.custom_vjp
    def run(arrays: Arguments) -> list[Any]:
        return _staged(operation, fixed, arrays, platform)

    run.defvjp(forward, backward, symbolic_zeros=True)
    return run(arrays)


@partial(jax.jit, static_argnums=(0, 2))
def _compiled(pickled: bytes, arrays: Arguments, platform: str) -> Any:
    """As bytes, lists and NumPy arrays can be a key of JAX's cache."""
    operation, fixed = pickle.loads(pickled)
    arrays = {name: _varying_like(arrays, x) for name, x in arrays.items()}
    results = _with_gradient(operation, fixed, arrays, platform)
    return tuple(results) if len(results) > 1 else results[0]


class JaxArrays(Library):
    has_weak_lists = True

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
        return view.item() if not x.ndim and jax.typeof(x).weak_type else view

    def detached(self, x: AnyArray) -> AnyArray:
        return jnp.asarray(jax.lax.stop_gradient(x)) if isinstance(x, jax.core.Tracer) else x

    def scatter_sums(self, x: AnyArray, positions: AnyArray) -> AnyArray:
        return self.xp.zeros(x.size, x.dtype).at[positions].add(x).reshape(x.shape)

    def put(self, x: AnyArray, index: tuple[Any, ...], part: AnyArray) -> AnyArray:
        return x.at[index].set(part)

    def hand_over(self, name: str, x: AnyArray) -> Any:
        if isinstance(x, jax.core.Tracer):
            raise TypeError(f"{name} is traced by JAX, but the values are from another library")
        return self.to_numpy(x)

    def call(self, operation: Operation, arguments: Arguments) -> Any:
        if self.owns(out := arguments["out"]):
            raise TypeError("a JAX array cannot be filled, because it is immutable")
        arrays = {name: x for name, x in operation.operands_of(arguments).items() if self.owns(x)}
        is_traced = any(isinstance(x, jax.core.Tracer) for x in arrays.values())
        first = next(iter(arrays.values()))
        if self.place == "cpu" and not is_traced:
            views = {name: np.asarray(x) for name, x in arrays.items()}
            result = NUMPY.call(operation, _joined(arguments, views, _weak_names(arrays)))
            device = first.device if first.committed else None
            if out is not None:
                return out
            with np.errstate(over="ignore"):  # In rounding to float32.
                return jax.tree.map(
                    lambda x: jnp.asarray(
                        _fitting(x, jax.dtypes.canonicalize_dtype(x.dtype)), device=device
                    ),
                    result,
                )
        if out is not None:
            raise TypeError("out cannot be used with JAX arrays that are traced or on a device")
        platform = jax.default_backend() if is_traced else next(iter(first.devices())).platform
        fixed = {name: None if name in arrays else x for name, x in arguments.items()}
        return _compiled(pickle.dumps((operation, fixed)), arrays, platform)
