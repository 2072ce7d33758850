"""What a case is: an input, our call on it, and the calls of other libraries."""

import math
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

Shape = tuple[int, ...]
Rng = np.random.Generator
Data = Callable[[Rng, Shape], np.ndarray]
Step = Callable[[Any, "Input"], Any]

ROTATED_ITEMS = 400_000
SMALLEST_SCALED_SIZE = 400


class UnavailableError(Exception):
    """A library lacks the function that a call needs."""


def unchanged(x: Any, p: "Input") -> Any:
    return x


@dataclass(frozen=True)
class Input:
    """How to make the data of a case, and the parameters that go with it. Calls name it `p`."""

    label: str
    data: Data
    shape: Shape
    dtype: str
    axis: int | Shape | None = None
    quantiles: int = 0
    """How many; 0 is the median."""
    method: str = "linear"
    nodata: int | None = None
    window: int = 0
    groups: int = 0
    is_periodic: bool = False
    """Whether the labels go round, as days of the year do."""
    view: Step = unchanged
    """From the array to what the user holds: a slice of it, a list of frames, a pair."""
    fixed_axes: int = 0
    """How many of the last axes keep their length at every size."""
    spread: float = 1.4
    """The largest factor between a listed length and a fresh one."""
    copies: int = 4000
    """Small inputs rotate among up to so many: a branch predictor would learn a single one."""
    seed: int = 0

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def name(self) -> str:
        words = [self.label, "x".join(map(str, self.shape)), self.dtype]
        for key in "axis", "quantiles", "window", "groups":
            if getattr(self, key) != getattr(Input, key):
                words.append(f"{key}={getattr(self, key)}")
        return " ".join(words).strip()

    @cached_property
    def q(self) -> Any:
        if self.quantiles < 2:
            return 0.9 if self.quantiles else None
        return np.arange(1, self.quantiles + 1) / (self.quantiles + 1)

    @cached_property
    def labels(self) -> np.ndarray:
        """Every group occurs, because libraries differ on those that do not."""
        labels = np.arange(self.shape[self.axis]) % self.groups
        if not self.is_periodic:
            labels[self.groups :] = self.rng().integers(self.groups, size=len(labels) - self.groups)
        return labels

    @cached_property
    def where(self) -> np.ndarray:
        return self.rng().random(self.shape, dtype=np.float32) > 0.1

    @cached_property
    def times(self) -> np.ndarray:
        """Irregular, and a minute apart on average."""
        gaps = 1 + self.rng().exponential(59_999, self.shape[self.axis]).astype(int)
        return np.cumsum(gaps).astype("M8[ms]")

    def rng(self) -> Rng:
        return np.random.default_rng(self.seed)

    def make(self) -> list[Any]:
        copies = max(1, min(self.copies, ROTATED_ITEMS // self.size))
        arrays = _arrays(self.data, self.shape, self.dtype, self.seed, copies)
        return [self.view(a, self) for a in arrays]

    def fresh(self, seed: int) -> "Input":
        """With lengths that nothing was tuned to. Equal ones stay equal, so matrices are square."""

        def redrawn(n: int) -> int:
            exponent = np.random.default_rng([seed, n, self.size]).uniform(-1, 1)
            return max(2, round(n * self.spread**exponent)) if n else 0

        free = len(self.shape) - self.fixed_axes
        shape = (*map(redrawn, self.shape[:free]), *self.shape[free:])
        window = redrawn(self.window) | self.window % 2  # A filter's box must stay odd.
        return replace(self, shape=shape, window=window, groups=redrawn(self.groups), seed=seed)

    def scaled(self, scale: float) -> "Input":
        """With about `scale` times the elements. Small inputs and short axes do not shrink."""
        if scale == 1:
            return replace(self)  # The copy, not the registry, keeps the cached arrays.
        factor = max(scale, min(1, SMALLEST_SCALED_SIZE / self.size))
        free = self.shape[: len(self.shape) - self.fixed_axes]
        lengths = {}
        for n in sorted(set(free)):
            axes_left = sum(other >= n for other in free)
            lengths[n] = max(min(n, 6), round(n * factor ** (1 / axes_left)))
            factor *= (n / lengths[n]) ** free.count(n)
        shape = (*(lengths[n] for n in free), *self.shape[len(free) :])
        limit = (shape[self.axis] if isinstance(self.axis, int) else min(shape)) // 2 | 1
        window, groups = min(self.window, limit), min(self.groups, limit)
        copies = int(scale * min(self.copies, ROTATED_ITEMS // self.size))
        return replace(self, shape=shape, window=window, groups=groups, copies=copies)


@lru_cache(maxsize=2)
def _arrays(data: Data, shape: Shape, dtype: str, seed: int, copies: int) -> list[np.ndarray]:
    """Neighbouring cases often share their data, which takes longer to draw than to time."""
    rng = np.random.default_rng([seed, *shape])
    return [data(rng, shape).astype(dtype, order="C", copy=False) for _ in range(copies)]


@dataclass(frozen=True)
class Call:
    """One library's way through a case. Only `run` is timed."""

    run: Step
    prepare: Step = unchanged
    """From the input to the library's own kind of array."""
    finish: Step = unchanged
    """From the library's result to the layout of ours."""
    same_as: Step | None = None
    """What the result must agree with, if not with our call."""
    differs: str = ""
    """Why no result of ours matches. Users take it for the same job, so it still counts."""


def arrays_in(x: Any) -> list[np.ndarray]:
    parts = x if isinstance(x, list | tuple) else [x]
    return [part for part in parts if isinstance(part, np.ndarray)]


def plain_read(x: Any, p: Input) -> Any:
    return [a.view(f"u{min(8, a.itemsize)}").max() for a in arrays_in(x)]


@dataclass(frozen=True)
class Case:
    family: str
    """Such as "others/fmax". A part after a slash has its own line in a summary."""
    function: str
    """The public name in nanstats."""
    input: Input
    ours: Call | Step
    peers: Mapping[str, Call | Step] = field(default_factory=dict)
    floor: Call | Step = plain_read
    context: Callable[[], AbstractContextManager[Any]] = nullcontext
    """Open while the case runs."""
    patience: float = math.inf
    """A peer that would take more seconds sits out."""

    @property
    def root(self) -> str:
        return self.family.partition("/")[0]

    @property
    def name(self) -> str:
        return f"{self.family}: {self.function} {self.input.name}"

    def sized(self, scale: float = 1, seed: int | None = None) -> "Case":
        p = self.input if seed is None else self.input.fresh(seed)
        return replace(self, input=p.scaled(scale))


def as_call(call: Call | Step) -> Call:
    return call if isinstance(call, Call) else Call(call)
