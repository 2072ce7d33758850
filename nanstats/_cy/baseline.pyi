from typing import Any

from nanstats._rules.request import Request
from nanstats._rules.space import Array

def quantiles(
    values: Array, request: Request, nodata_bits: int | None
) -> tuple[Array, bool, Array | None]: ...
def quick_median(
    a: object, axis: object, keepdims: object, where: object, nodata: object, skips_nan: bool, /
) -> Any: ...
def quick_quantile(
    a: object,
    q: object,
    whole: float,
    axis: object,
    method: object,
    keepdims: object,
    where: object,
    nodata: object,
    skips_nan: bool,
    /,
) -> Any: ...
def retune(**changes: float) -> dict[str, float]: ...
