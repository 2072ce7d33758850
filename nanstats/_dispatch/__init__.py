"""Picks the backend of an array."""

from nanstats import _cy, _generic
from nanstats._rules.request import Array, Backend, Request

quick_median = _cy.kernels.quick_median
quick_quantile = _cy.kernels.quick_quantile


def backend_for(values: Array, request: Request) -> Backend:
    return _cy if _cy.supports(values, request) else _generic


def describe_backends() -> dict[str, str]:
    return {**_cy.describe(), "GPU": "no (this version runs on the CPU only)"}
