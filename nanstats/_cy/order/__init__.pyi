from typing import Any

from nanstats._rules.request import Request, RobustRequest
from nanstats._rules.space import Array

def quantiles(
    values: Array, request: Request, nodata_bits: int | None
) -> tuple[Array, bool, Array | None]: ...
def robust(
    values: Array, request: RobustRequest, nodata_bits: int | None
) -> tuple[Array, bool, Array | None]: ...
def moving(
    values: Array,
    request: Request,
    nodata_bits: int | None,
    window: int,
    before: int,
    least_count: int,
    result: Array,
) -> None: ...
def grouped(
    values: Array, request: Request, nodata_bits: int | None, labels: Array, result: Array
) -> None: ...
def spread(
    values: Array,
    request: Request,
    nodata_bits: int | None,
    low: Array,
    high: Array,
    cotangents: Array,
    gradient: Array,
) -> None: ...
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
def quick_robust(
    a: object,
    axis: object,
    keepdims: object,
    where: object,
    nodata: object,
    clipping: tuple[float, float, float, int, bool] | None,
    /,
) -> Any: ...
def quick_moving_median(
    a: object, window: object, min_count: object, axis: object, center: object, /
) -> Array | None: ...
def retune(**changes: float) -> dict[str, float]: ...
