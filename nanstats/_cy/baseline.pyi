from typing import Any

from nanstats._rules.dtypes import DType
from nanstats._rules.request import Request, RobustRequest, Summary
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
def extremes(
    x1: Array, x2: Array, out: Array | None, where: Array | None, dtype: DType, greater: bool, /
) -> Array: ...
def quick_extremes(x1: object, x2: object, greater: bool, /) -> Array | None: ...
def fill(target: Array, source: Array | None, index: Array, axis: int, value: Array, /) -> None: ...
def determinants(a: Array, dtype: DType, as_logarithms: bool, /) -> tuple[Array, ...]: ...
def quick_determinants(a: object, as_logarithms: bool, /) -> tuple[Any, ...] | None: ...
def robust(
    values: Array, request: RobustRequest, nodata_bits: int | None
) -> tuple[Array, bool, Array | None]: ...
def blank(operands: tuple[Array, ...], nodata: float, /) -> None: ...
def summarise(
    values: Array, request: Summary, nodata_bits: int | None
) -> tuple[Array, bool, Array | None]: ...
def quick_summary(
    a: object, statistic: str, axis: object, keepdims: object, where: object, ddof: object, /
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
def quick_fill(
    x: object, index: object, axis: object, value: object, in_place: bool, /
) -> Array | None: ...
def retune(**changes: float) -> dict[str, float]: ...
