"""The gradients of covariance and correlation matrices."""

import numpy as np

from nanstats._autodiff.mergeable import Gradient
from nanstats._autodiff.windows import near_zero
from nanstats._dispatch.library import Library
from nanstats._generic import pairs
from nanstats._rules.plan import Data, Plan
from nanstats._rules.space import AnyArray


@np.errstate(all="ignore")
def of_matrix(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    """A value gets the gaps of the other series from their means over each pair."""
    xp, gradient, (axis,) = library.xp, Gradient(library, plan, data, cotangent), plan.over.axes
    x = xp.moveaxis(near_zero(gradient, data.values), axis, -1)
    moments, exact = pairs.moments_of(library, plan, Data(x)), library.dtype_of(x)
    result = pairs.finished(library, plan._replace(dtype=exact), moments)
    shares = library.cast(gradient.cotangent + gradient.cotangent.mT, exact)
    is_there, means = result == result, moments.centers + moments.drifts
    x, ones = xp.where(x == x, x, 0), library.cast(x == x, exact)

    def where_there(terms: AnyArray) -> AnyArray:
        return xp.where(is_there, terms, 0)

    if moments.squares is None:
        across, of_own = shares / (moments.counts - plan.ddof), 0
    else:
        across = shares / xp.sqrt(moments.squares) / xp.sqrt(moments.squares.mT)
        own = shares * result / moments.squares
        of_own = x * (where_there(own) @ ones) - where_there(own * means) @ ones
    found = where_there(across) @ x - where_there(across * means.mT) @ ones - of_own
    return gradient.finished(xp.moveaxis(found, -1, axis))
