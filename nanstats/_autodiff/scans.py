"""The gradients of running products, of fills, and of statistics with decaying weights."""

import dataclasses
import math

import numpy as np

from nanstats._autodiff import windows
from nanstats._autodiff.mergeable import Gradient
from nanstats._dispatch.library import Library
from nanstats._rules.over import Decay, Over, Scan
from nanstats._rules.plan import Data, Plan
from nanstats._rules.space import AnyArray
from nanstats._rules.statistics import COUNT, LAST, MEAN, PRODUCT, SUM, Statistic


def _scanned(library: Library, statistic: Statistic, over: Over, data: Data) -> AnyArray:
    return library.compute(Plan(statistic, over, library.dtype_of(data.values)), data).result


@np.errstate(all="ignore")
def of_product(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    """A value gets the later products without it. After the first zero, those are all 0."""
    xp, gradient = library.xp, Gradient(library, plan, data, cotangent)
    x = library.cast(data.values, np.promote_types(gradient.wide, np.float64))
    cotangent, is_zero = xp.reshape(gradient.cotangent, x.shape), gradient.has_share & (x == 0)
    zeros = _scanned(library, SUM, plan.over, Data(library.cast(is_zero, np.dtype(np.float64))))
    is_first_zero = is_zero & (zeros == 1)
    products = _scanned(library, PRODUCT, plan.over, Data(x, gradient.has_share & ~is_first_zero))
    terms = cotangent * xp.conj(products)
    before = gradient.at_values(xp.where(zeros == 0, terms, 0)) / xp.conj(x)
    gradient.has_share = gradient.has_share & ((zeros == 0) | is_first_zero)
    return gradient.finished(xp.where(is_first_zero, gradient.at_values(terms), before))


def _to_last_values(gradient: Gradient, over: Over, x: AnyArray) -> AnyArray:
    """Each entry of `x` goes to the value that a fill would put in its place."""
    library, xp, shape = gradient.library, gradient.library.xp, gradient.data.values.shape
    own = xp.reshape(xp.arange(math.prod(shape), device=library.device), shape)
    none = np.array(-1, library.dtype_of(own))
    sources = _scanned(library, LAST, over, Data(own, gradient.has_share, nodata=none))
    parts = [xp.real(x), xp.imag(x)] if library.dtype_of(x).kind == "c" else [x]
    real, *imaginary = (
        library.scatter_sums(xp.where(sources < 0, 0, part), xp.where(sources < 0, own, sources))
        for part in parts
    )
    return real + 1j * library.cast(imaginary[0], library.dtype_of(x)) if imaginary else real


def of_fill(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    gradient = Gradient(library, plan, data, cotangent)
    return gradient.finished(_to_last_values(gradient, plan.over, gradient.cotangent))


class _Decaying(Gradient):
    def __init__(self, library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> None:
        super().__init__(library, plan, data, cotangent)
        assert isinstance(plan.over, Decay)
        self.over = dataclasses.replace(plan.over, min_weight=0)
        self.exact = library.holdable(np.dtype(np.float64))
        result = self.result(self.real)
        self.cotangent = library.xp.where(result == result, self.cotangent, 0)

    def weights(self, power: int = 1) -> AnyArray:
        """The sum of the weights to this power."""
        over, data = self.over, self.data
        if power > 1 and over.alpha is not None:
            over = dataclasses.replace(over, alpha=1 - (1 - over.alpha) ** power)
        elif power > 1:
            data = data._replace(
                paired=1 - (1 - self.library.cast(data.paired, self.exact)) ** power
            )
        return self.computed(Plan(COUNT, over, self.exact), data)

    def over_weights(self, shares: AnyArray, weights: AnyArray) -> AnyArray:
        """In a gap the weights vanish, but the result stays that of the last value."""
        shares = _to_last_values(self, Scan(self.over.axes), self.library.cast(shares, self.exact))
        return self.library.xp.where(shares != 0, shares / weights, 0)


def of_sum(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    gradient = _Decaying(library, plan, data, cotangent)
    return gradient.finished(gradient.at_values(gradient.cotangent))


@np.errstate(all="ignore")
def of_mean(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    gradient = _Decaying(library, plan, data, cotangent)
    shares = gradient.over_weights(gradient.cotangent, gradient.weights())
    return gradient.finished(gradient.at_values(shares))


@np.errstate(all="ignore")
def of_variance(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    """Or of its root."""
    gradient = _Decaying(library, plan, data, cotangent)
    x, weights = windows.near_zero(gradient, data.values), gradient.weights()
    means = _scanned(library, MEAN, gradient.over, Data(x, paired=data.paired))
    shares = windows.through_root(gradient, gradient.cotangent)
    shares = gradient.over_weights(shares, weights - gradient.weights(2) / weights)
    return gradient.finished(2 * windows.summed_gaps(gradient, x, means, shares))
