from collections.abc import Callable

from nanstats._cy.mergeable import Part
from nanstats._rules.backend import Shortcut
from nanstats._rules.dtypes import DType
from nanstats._rules.plan import Plan
from nanstats._rules.space import Array
from nanstats._rules.statistics import Statistic

def reduce(
    plan: Plan, parts: list[Part], gives_state: bool
) -> tuple[Array, bool, Array | None]: ...
def move(plan: Plan, part: Part, result: Array) -> None: ...
def conclude(part: Part, states: Array, result: Array, is_empty: Array | None) -> None: ...
def reduction_shortcut(
    statistic: Statistic, names: tuple[str, ...], part_for: Callable[[DType], Part | None]
) -> Shortcut: ...
def moving_shortcut(
    names: tuple[str, ...], part_for: Callable[[DType], Part | None]
) -> Shortcut: ...
