from typing import Any

from nanstats._rules.request import Summary
from nanstats._rules.space import Array

def summarise(
    values: Array, request: Summary, nodata_bits: int | None
) -> tuple[Array, bool, Array | None]: ...
def quick_summary(
    a: object, statistic: str, axis: object, keepdims: object, where: object, ddof: object, /
) -> Any: ...
