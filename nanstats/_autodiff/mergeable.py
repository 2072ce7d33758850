"""The gradients of sums, products, moments and extremes, in any shape."""

import numpy as np

from nanstats._autodiff.over import adjoint
from nanstats._dispatch.library import Library
from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.missing import missing
from nanstats._rules.over import Group
from nanstats._rules.plan import Data, Plan
from nanstats._rules.space import AnyArray, Array
from nanstats._rules.statistics import COUNT, MEAN, PRODUCT, Output, Statistic


class Gradient:
    def __init__(self, library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> None:
        self.library, self.plan, self.data = library, plan, data
        self.given = library.dtype_of(data.values)
        self.wide = library.holdable(np.promote_types(self.given, np.float32))
        self.real = dtypes.real_dtype(self.wide)
        self.cotangent = library.cast_gradient(cotangent, self.wide)
        self.has_share = ~missing(library, data)  # type: ignore[operator]
        if isinstance(plan.over, Group):
            self.has_share = self.has_share & self.along_axes(np.asarray(data.labels) >= 0)

    def along_axes(self, x: Array) -> AnyArray:
        """An array over the axes of the plan, as one that broadcasts to the values."""
        shape, axes = self.data.values.shape, self.plan.over.axes
        lengths = [n if axis in axes else 1 for axis, n in enumerate(shape)]
        return self.library.from_numpy(x.reshape(lengths))

    def of(self, statistic: Statistic, x: AnyArray, where: AnyArray | None = None) -> AnyArray:
        """Another statistic in the same shape, of values that may differ."""
        data = Data(x, where, labels=self.data.labels, times=self.data.times)
        return self.computed(Plan(statistic, self.plan.over, self.library.dtype_of(x)), data)

    def computed(self, plan: Plan, data: Data) -> AnyArray:
        """In the shape of the cotangent."""
        return self.library.xp.reshape(
            self.library.compute(plan, data).result, self.cotangent.shape
        )

    def result(self, dtype: DType) -> AnyArray:
        return self.computed(self.plan._replace(dtype=dtype), self.data)

    def counts(self, data: Data) -> AnyArray:
        counts = self.computed(
            Plan(COUNT, self.plan.over, self.library.holdable(np.dtype(float))),
            data._replace(initial=None),
        )
        return self.library.cast(counts, self.real)

    def per_value(self) -> AnyArray:
        """The cotangent over the divisor of a mean or a variance."""
        counts = self.counts(self.data)
        has_result = counts >= self.plan.min_count
        return self.library.xp.where(has_result, self.cotangent / (counts - self.plan.ddof), 0)

    def at_values(self, x: AnyArray) -> AnyArray:
        return adjoint(self.library, self.plan.over, self.data, x)

    def finished(self, share: AnyArray) -> AnyArray:
        shares = self.library.xp.where(self.has_share, share, 0)
        return self.library.cast_gradient(shares, self.given)


@np.errstate(all="ignore")
def of_sum(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    gradient = Gradient(library, plan, data, cotangent)
    shares = gradient.cotangent
    if plan.fills_empty:
        shares = library.xp.where(gradient.counts(data) >= plan.min_count, shares, 0)
    return gradient.finished(gradient.at_values(shares))


@np.errstate(all="ignore")
def of_mean(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    gradient = Gradient(library, plan, data, cotangent)
    return gradient.finished(gradient.at_values(gradient.per_value()))


@np.errstate(all="ignore")
def of_variance(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    """Or of its root."""
    gradient, center = Gradient(library, plan, data, cotangent), data.center
    if center is None:
        exact = library.holdable(np.promote_types(gradient.wide, np.float64))
        center = gradient.at_values(gradient.computed(Plan(MEAN, plan.over, exact), data))
    gaps, shares = library.xp.asarray(data.values - center), gradient.per_value()
    if data.center is None and gradient.wide == library.dtype_of(gaps):  # The mean was rounded.
        gaps = gaps - gradient.at_values(gradient.of(MEAN, gaps, gradient.has_share))
    gaps = library.cast(gaps, gradient.wide)
    has_result = shares != 0  # Or else an infinite value would make it NaN.
    if plan.statistic.output is Output.DEVIATION:
        deviation = gradient.result(gradient.real)
        gaps = gaps / gradient.at_values(deviation) / 2
        has_result = has_result & (deviation != 0)  # At this corner, the gradient is taken as 0.
    gradient.has_share = gradient.has_share & gradient.at_values(has_result)
    return gradient.finished(2 * gradient.at_values(shares) * gaps)


@np.errstate(all="ignore")
def of_extreme(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    """Equal values share."""
    gradient = Gradient(library, plan, data, cotangent)
    is_extreme = data.values == gradient.at_values(gradient.result(plan.dtype))
    gradient.has_share = gradient.has_share & is_extreme
    ties = gradient.counts(Data(data.values, gradient.has_share, labels=data.labels))
    return gradient.finished(gradient.at_values(gradient.cotangent / ties))


def of_extremes(library: Library, plan: Plan, data: Data, *cotangents: AnyArray) -> AnyArray:
    least, greatest = (
        of_extreme(library, plan._replace(statistic=statistic), data, cotangent)
        for statistic, cotangent in zip(plan.statistic.parts, cotangents, strict=True)
    )
    return least + greatest


@np.errstate(all="ignore")
def of_product(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    """A value gets the product of the others. Zeros are left out, so that it can be divided for."""
    xp, gradient = library.xp, Gradient(library, plan, data, cotangent)
    x = library.cast(data.values, np.promote_types(gradient.wide, np.float64))
    is_zero = gradient.has_share & (x == 0)
    zeros = gradient.at_values(gradient.counts(Data(x, is_zero, labels=data.labels)))
    product = gradient.of(PRODUCT, x, gradient.has_share & ~is_zero)
    if data.initial is not None:
        product = product * library.cast(library.from_numpy(data.initial), library.dtype_of(x))
    others = gradient.at_values(product) / xp.where(is_zero, 1, x)
    gradient.has_share = gradient.has_share & (zeros == library.cast(is_zero, gradient.real))
    return gradient.finished(gradient.at_values(gradient.cotangent) * xp.conj(others))


def of_end(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    """Of the first value or the last, which is where the first or the last position is."""
    gradient, shape = Gradient(library, plan, data, cotangent), data.values.shape
    positions = gradient.along_axes(np.arange(np.size(data.labels)))  # type: ignore[arg-type]
    at = Data(library.xp.broadcast_to(positions, shape), gradient.has_share, labels=data.labels)
    found = gradient.computed(plan._replace(dtype=library.dtype_of(positions)), at)
    gradient.has_share = gradient.has_share & (gradient.at_values(found) == positions)
    return gradient.finished(gradient.at_values(gradient.cotangent))
