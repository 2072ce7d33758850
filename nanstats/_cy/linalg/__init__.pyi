from typing import Any

from nanstats._rules.dtypes import DType
from nanstats._rules.space import Array

def determinants(a: Array, dtype: DType, as_logarithms: bool, /) -> tuple[Array, ...]: ...
def quick_determinants(a: object, as_logarithms: bool, /) -> tuple[Any, ...] | None: ...
