"""Arrays like those that users bring."""

from collections.abc import Callable

import numpy as np

from .case import Data, Input, Rng, Shape


def noise(rng: Rng, shape: Shape, missing: float = 0.1) -> np.ndarray:
    values = rng.standard_normal(shape, dtype=np.float32).astype(np.float64)
    values[rng.random(shape, dtype=np.float32) < missing] = np.nan
    return values


def few_holes(rng: Rng, shape: Shape) -> np.ndarray:
    return noise(rng, shape, 0.001)


def frames(rng: Rng, shape: Shape) -> np.ndarray:
    """Sky with bad pixels, and the blank borders that aligning frames leaves."""
    values = 1000 + 30 * noise(rng, shape, 0.01)
    for frame in values:
        frame[: rng.integers(8)] = frame[:, : rng.integers(8)] = np.nan
    return values


def _blank_sea(rng: Rng, values: np.ndarray) -> np.ndarray:
    cells = values.reshape(len(values), -1)
    cells[:, np.sin(np.arange(cells.shape[1]) / 23 + rng.random()) > 0] = np.nan
    return values


def temperature(rng: Rng, shape: Shape) -> np.ndarray:
    season = 10 * np.sin(np.arange(shape[0]) / 58).reshape(-1, *[1] * (len(shape) - 1))
    return _blank_sea(rng, 285 + season + 4 * noise(rng, shape, 0))


def rain(rng: Rng, shape: Shape) -> np.ndarray:
    return _blank_sea(rng, np.round(np.maximum(noise(rng, shape, 0) - 0.5, 0) ** 2 * 9, 1))


def scenes(rng: Rng, shape: Shape) -> np.ndarray:
    """Reflectances from 1 to 250, and 0 under patches of cloud."""
    values = np.clip(120 + 30 * noise(rng, shape, 0), 1, 250)
    cloud = rng.random((shape[0], shape[1] // 16 + 1, shape[2] // 16 + 1)) < 0.5
    values[cloud.repeat(16, 1).repeat(16, 2)[:, : shape[1], : shape[2]]] = 0
    return values


def deep_scenes(rng: Rng, shape: Shape) -> np.ndarray:
    return 40 * scenes(rng, shape)


def table(rng: Rng, shape: Shape) -> np.ndarray:
    """Columns that start at different rows."""
    values = rng.standard_normal(shape)
    values[np.arange(shape[0])[:, None] < rng.integers(shape[0] // 5 + 1, size=shape[1])] = np.nan
    return values


def durations(rng: Rng, shape: Shape) -> np.ndarray:
    return 1e9 * table(rng, shape)


def _pattern(make: Callable[[np.ndarray], np.ndarray]) -> Data:
    return lambda rng, shape: make(np.broadcast_to(np.arange(float(shape[-1])), shape))


PATTERNS = {
    "sorted": _pattern(lambda i: i),
    "reversed": _pattern(lambda i: -i),
    "constant": _pattern(lambda i: 0 * i + 1),
    "organ pipe": _pattern(lambda i: np.minimum(i, i[..., ::-1])),
    "periodic": _pattern(lambda i: i % 64),
    "tied": lambda rng, shape: np.round(noise(rng, shape) * 2),
}


def whole(rng: Rng, shape: Shape) -> np.ndarray:
    """For the peers that cannot skip anything."""
    return rng.standard_normal(shape)


def walk(rng: Rng, shape: Shape) -> np.ndarray:
    """Prices, with a few gaps."""
    return rng.standard_normal(shape).cumsum(-1) + 0 * few_holes(rng, shape)


def counts(rng: Rng, shape: Shape) -> np.ndarray:
    """From 0 to 9, so that `nodata=0` takes a tenth."""
    return rng.integers(10, size=shape)


def growth(rng: Rng, shape: Shape) -> np.ndarray:
    """Factors near 1, whose products stay in range."""
    return 1 + noise(rng, shape) / 1000


def ratings(rng: Rng, shape: Shape) -> np.ndarray:
    """Some dozens of distinct values."""
    return np.round(5 * noise(rng, shape))


def dates(rng: Rng, shape: Shape) -> np.ndarray:
    """Nanoseconds since 1970, over a few years."""
    return 1.7e18 + 3e16 * noise(rng, shape)


def waves(rng: Rng, shape: Shape) -> np.ndarray:
    return noise(rng, shape) + 1j * whole(rng, shape)


def matrices(rng: Rng, shape: Shape) -> np.ndarray:
    """Scaled so that their determinants neither overflow nor vanish."""
    return rng.standard_normal(shape) * (2.7 / shape[-1]) ** 0.5


def without_empty_slices(a: np.ndarray, p: Input) -> np.ndarray:
    """An empty slice has no position of an extreme."""
    return np.where(np.isnan(a).all(p.axis, keepdims=True), a.dtype.type(0), a).astype(a.dtype)
