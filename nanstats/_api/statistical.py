"""The one operation of every statistic in every shape: plan, execute, wrap."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, NamedTuple, TypeVar

import numpy as np

from nanstats import _autodiff
from nanstats._api import paired, planning, shapes, validate, wrap
from nanstats._api.docs import documented
from nanstats._dispatch import tables, wrappers
from nanstats._dispatch.library import NUMPY, Library
from nanstats._dispatch.operation import Arguments, Batch, Operation, Role, Sizes, Spec, declines
from nanstats._dispatch.wrappers import Unwrapped
from nanstats._rules.backend import Shortcut
from nanstats._rules.frames import stacked
from nanstats._rules.messages import refuse_no_values
from nanstats._rules.over import Over, Pairs, Reduce
from nanstats._rules.plan import Data, Outcome, Plan
from nanstats._rules.space import AnyArray
from nanstats._rules.statistics import Measure, Output, Statistic

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Call(NamedTuple):
    plan: Plan
    data: Data
    source: Unwrapped
    """What dresses the result."""
    second: Unwrapped | None = None
    """The other series of a covariance."""


def _masked_where(source: Unwrapped, center: Unwrapped) -> Unwrapped:
    """A masked center makes the result a masked array, as NumPy's arithmetic would."""
    if source.masked_like is not None or center.masked_like is None:
        return source
    mask = np.broadcast_to(False, source.values.shape) if source.mask is None else source.mask
    return source._replace(mask=mask, masked_like=np.ma.masked)


class Statistical(Operation):
    def __init__(
        self, statistic: Statistic, over: type[Over], skips_nan: bool, q_scale: int
    ) -> None:
        self.statistic, self.over = statistic, over
        self.skips_nan, self.q_scale = skips_nan, q_scale
        self.needs_shape = over is not Reduce
        self.is_by_series = over is not Pairs
        self.is_discrete = statistic.measures == (Measure.NUMBER,)
        self.needs_order = statistic.output is not Output.COUNT
        self.result_count = len(statistic.measures)

    def make_shortcut(self, kernels: Any) -> Shortcut:
        options = self.statistic, self.over, self.names, self.skips_nan, self.q_scale
        return kernels.shortcut_for(*options) or declines

    @property
    def differentiable(self) -> tuple[str, ...]:
        return self.data if _autodiff.has_gradient(self.statistic, self.over) else ()

    def measures(self, arguments: Arguments) -> tuple[Measure, ...]:
        cval = arguments["cval"] if shapes.has_constant(arguments) else None
        if cval is None and planning.given(arguments.get("initial")) is None:
            return self.statistic.measures
        return tuple(
            Measure.UNBOUNDED if one is Measure.LEVEL else one for one in self.statistic.measures
        )

    def _source(self, library: Library, arguments: Arguments) -> Unwrapped:
        a = arguments["a"]
        if not self.needs_order and tables.is_table(a):
            a = Unwrapped.of(tables.read(a, needs_order=False))
        if library is NUMPY and wrappers.are_frames(a):
            a = wrappers.unwrap_frames(a)
        source = wrappers.with_nulls(library.unwrap(a))
        if source.mask is None:
            return source
        scalars = (arguments[name] for name in self.with_role(Role.PARAMETER | Role.IN_UNIT))
        return wrappers.as_floats_for(source, *scalars, arguments["out"])

    def prepare(self, library: Library, arguments: Arguments) -> Call:
        """Validate a call. Only what depends on the values of an array is done afresh each time."""
        source = self._source(library, arguments)
        values, shape = source.values, tuple(source.values.shape)
        where = validate.where(library, arguments["where"], shape)
        labels = times = weights = center = second = beside = None
        if "labels" in arguments:
            labels, arguments = shapes.with_groups_counted(arguments, shape)
        if arguments.get("times") is not None:
            times, arguments, _ = shapes.with_times_read(arguments, shape)
        if "alpha" in arguments:
            alpha, beside = paired.alphas(library, arguments, shape)
            arguments = arguments | {"single_alpha": alpha}
        if "b" in arguments:
            second, where = paired.second_series(library, arguments, source, where)
            beside, source = second.values, _masked_where(source, second)
            arguments = arguments | {"paired_dtype": library.dtype_of(beside)}
        if (mean := planning.given(arguments.get("mean"))) is not None:
            given = library.unwrap(wrappers.magnitude(mean, source.unit))
            center, where = validate.center(library, given, where, shape)
            source = _masked_where(source, given)
        plan, scalars = planning.planned(self, library, arguments, source, where is not None)
        if arguments.get("weights") is not None:
            has_gaps = where is not None or source.mask is not None or scalars[0] is not None
            all_count = not (plan.quantiles.skips_nan or has_gaps)
            options = arguments["method"], shape, arguments["axis"], all_count
            weights = validate.weights(library, arguments["weights"], *options)
        arrays = values, where, source.mask, weights, center, beside, labels, times, None
        return Call(plan, Data(*arrays, *scalars), source, second)

    def _checked(self, library: Library, arguments: Arguments) -> Call:
        """Of a whole array. A block of one may have no values."""
        plan, data, *_ = call = self.prepare(library, arguments)
        if self.over is Reduce and 0 in map(data.values.shape.__getitem__, plan.over.axes):
            refuse_no_values(plan, data)
        return call

    def wrap(self, library: Library, arguments: Arguments, call: Call, outcome: Outcome) -> Any:
        plan, data, source, second = call
        measures = self.statistic.measures if source.unit is None else self.measures(arguments)
        if second is not None and measures == (Measure.COVARIANCE,):
            source, measures = wrappers.for_covariance(source, second), (Measure.LEVEL,)
        return wrap.results(library, plan, data, source, outcome, measures, arguments["out"])

    def run(self, library: Library, arguments: Arguments) -> Any:
        call = self._checked(library, arguments)
        plan, data, *_ = call
        outcome = library.compute(plan, data)
        is_counted = plan.statistic.accumulator is not None and outcome.is_empty is not None
        if plan.asked_count is not None and not is_counted:
            outcome = outcome._replace(is_empty=library.has_too_few(plan, data))
        return self.wrap(library, arguments, call, outcome)

    def _specs(self, call: Call, sizes: Sizes | None = None) -> list[Spec]:
        plan, shape = call.plan, sizes["a"] if sizes else call.data.values.shape
        if sizes and "q" in sizes:
            plan = plan._replace(quantiles=plan.quantiles._replace(shape=sizes["q"]))
        return [(plan.result_shape(shape), np.dtype(plan.stored_as))] * self.result_count

    def infer_results(self, arguments: Arguments, sizes: Sizes | None = None) -> list[Spec]:
        shapes.refuse_traced_labels(arguments)
        return self._specs(self._checked(NUMPY, arguments), sizes)

    def settle(self, arguments: Arguments) -> Arguments:
        plan, data, *_ = self._checked(NUMPY, arguments)
        settled = shapes.as_read(arguments, plan.over, data)
        if shapes.is_traced(arguments.get("labels")):
            settled = {"axis": validate.axes(arguments["axis"], data.values.ndim)}
        if shapes.is_traced(arguments.get("times")):
            del settled["times"]
        return settled | ({"scale": plan.scale} if "scale" in arguments else {})

    def build_graph(self, arguments: Arguments, stand_ins: Arguments) -> Any:
        from nanstats._dask import graphs, slices

        call = self._checked(NUMPY, stand_ins)
        read = shapes.as_read(stand_ins, call.plan.over, call.data)
        arguments = arguments | deepcopy(read) | {"is_block": True}
        empty = np.empty(0, call.data.values.dtype)
        scalars = Data(empty, nodata=call.data.nodata, initial=call.data.initial)
        return graphs.build(slices.LazyCall(self, arguments, call.plan, scalars, self._specs(call)))

    def batch(self, arguments: Arguments, batched: set[str]) -> Batch | None:
        if batched - {"where"} != {"a"} or arguments.get("weights") is not None:
            return None
        a, where = arguments["a"], arguments["where"]
        axes_of = {name: np.ndim(arguments[name]) for name in ("b", "alpha") if name in arguments}
        if max([np.ndim(where) - ("where" in batched), *axes_of.values()]) >= a.ndim:
            return None  # It does not fit, and a loop says so.
        if "where" in batched:
            where = where[(slice(None), *[None] * (a.ndim - where.ndim))]
        widened = shapes.with_batch_axis(self.over, arguments, a.ndim - 1)
        if widened is None:
            return None
        return widened | {"where": where}, np.ndim(arguments.get("q", 0))

    def vjp(
        self, library: Library, arguments: Arguments, name: str, cotangents: list[AnyArray]
    ) -> AnyArray:
        plan, data, source, _ = self._checked(library, arguments)
        if source.has_nulls and not plan.quantiles.skips_nan:
            data = data._replace(values=source.with_nan(), mask=None)
        if name == "a":
            return _autodiff.gradient(library, plan, stacked(data), cotangents)
        b = library.unwrap(arguments[name]).values
        shape = paired.shape_beside(tuple(b.shape), tuple(data.values.shape), arguments["axis"])
        found = _autodiff.gradient_of_second(library, plan, stacked(data), cotangents, shape)
        return library.xp.reshape(found, b.shape)


def computes(
    statistic: Statistic, over: type[Over], *, skips_nan: bool = True, q_scale: int = 1
) -> Callable[[_Function], _Function]:
    """Declare a public function. `q_scale` is the q of the maximum."""
    operation = Statistical(statistic, over, skips_nan, q_scale)
    return lambda function: operation.defines(documented(function))
