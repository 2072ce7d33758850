"""The 13 quantile methods, as rows of one formula."""

from typing import NamedTuple

FRACTION = -1


class Method(NamedTuple):
    """How a quantile ``q`` of ``n`` values picks its two neighbours.

    The 0-based rank is ``(n - shrink) * q + (alpha + q * slope) - lag``. The weight of
    the upper neighbour depends on the rank's fractional part: 0 below `threshold`,
    `tie_even` or `tie_odd` at it (by the parity of the whole part), and `beyond` above
    it, where `FRACTION` stands for the fractional part itself.

    A `splitter` of ``2**k + 1`` rounds the last k bits off the product with ``q`` (Veltkamp's
    method), as NumPy's arithmetic does for a float32 or float16 ``q``. So ``10 * float32(0.1)``
    is 1. A product is left alone if the remaining bits could not hold an eighth of a rank.
    """

    shrink: float = 0
    alpha: float = 0
    slope: float = 0
    lag: float = 0
    threshold: float = 0
    tie_even: float = 0
    tie_odd: float = 0
    beyond: float = FRACTION
    splitter: float = 1

    @property
    def interpolates(self) -> bool:
        """Whether a result can lie between two of the values."""
        return not {self.tie_even, self.tie_odd, self.beyond} <= {0, 1}

    def rounded_to(self, side: int) -> "Method":
        """The method that picks this one's lower neighbour, for 0, or its upper, for 1."""
        weights = {name: getattr(self, name) for name in ("tie_even", "tie_odd", "beyond")}
        return self._replace(**{name: x if x in (0, 1) else side for name, x in weights.items()})

    def in_precision(self, bits: int) -> "Method":
        """For a q that has so many significant bits, which are fewer than a double's."""
        return self._replace(splitter=2.0 ** (53 - bits) + 1)


def _plotting_position(alpha: float, beta: float) -> Method:
    return Method(alpha=alpha, slope=1 - alpha - beta, lag=1)


METHODS = {
    "inverted_cdf": Method(lag=1, beyond=1),
    "averaged_inverted_cdf": Method(lag=1, tie_even=0.5, tie_odd=0.5, beyond=1),
    "closest_observation": Method(lag=1.5, tie_even=1, beyond=1),
    "interpolated_inverted_cdf": _plotting_position(0, 1),
    "hazen": _plotting_position(0.5, 0.5),
    "weibull": _plotting_position(0, 0),
    "linear": Method(shrink=1),
    "median_unbiased": _plotting_position(1 / 3, 1 / 3),
    "normal_unbiased": _plotting_position(3 / 8, 3 / 8),
    "lower": Method(shrink=1, beyond=0),
    "higher": Method(shrink=1, beyond=1),
    "midpoint": Method(shrink=1, beyond=0.5),
    "nearest": Method(shrink=1, threshold=0.5, tie_odd=1, beyond=1),
}

# The median has these ranks, but is (a + b) / 2, which can differ in the last bit.
MEDIAN = METHODS["midpoint"]
