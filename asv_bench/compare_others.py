"""Time fmax, index_fill, det and the gradients beside NumPy, SciPy and PyTorch."""

import argparse
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg
import torch
from benchmarks.cases import GRADIENT_CASES, Case, redrawn
from benchmarks.other_cases import calls
from harness import Ratios, begin, seconds_per_call

Timed = Callable[[], Any]
Contest = tuple[str, str, Timed, dict[str, Timed]]


def assign(x: np.ndarray, index: np.ndarray, axis: int, value: float) -> np.ndarray:
    x[(*[slice(None)] * axis, index)] = value
    return x


ON_ARRAYS = {
    "fmax": {"NumPy": np.fmax},
    "index_fill": {"NumPy": lambda x, *rest: assign(x.copy(), *rest)},
    "index_fill_": {"NumPy": assign},
    "det": {"NumPy": np.linalg.det, "SciPy": scipy.linalg.det},
    "slogdet": {"NumPy": np.linalg.slogdet},
}
ON_TENSORS = {
    "fmax": lambda x1, x2: torch.fmax(x1, torch.as_tensor(x2)),
    "index_fill": lambda x, index, axis, value: x.index_fill(axis, index, value),
    "index_fill_": lambda x, index, axis, value: x.index_fill_(axis, index, value),
    "det": torch.linalg.det,
    "slogdet": torch.linalg.slogdet,
}


def timed(call: Timed) -> float:
    return seconds_per_call(lambda _: call(), [None], 0.2)


def forward_contests(rng: np.random.Generator, scale: float, pattern: str) -> Iterator[Contest]:
    for family, name, function, make in calls(scale):
        if not re.search(pattern, name):
            continue
        arguments = make(rng)
        tensors = [torch.from_numpy(x) if isinstance(x, np.ndarray) else x for x in arguments]
        peers = {name: partial(f, *arguments) for name, f in ON_ARRAYS[function.__name__].items()}
        peers["PyTorch"] = partial(ON_TENSORS[function.__name__], *tensors)
        assert np.allclose(function(*arguments), peers["NumPy"](), 1e-5, 1e-5, equal_nan=True)
        yield family, name, partial(function, *arguments), peers


def torch_statistic(case: Case, x: torch.Tensor) -> torch.Tensor:
    """Its median is the lower of the middle two. That is the fastest it has, so it counts."""
    axis = case.axis
    if isinstance(axis, tuple):
        x, axis = x.movedim(axis, (-2, -1)).flatten(-2), -1
    if case.quantiles:
        x = x.float() if x.itemsize == 2 else x
        return x.nanquantile(torch.tensor(case.q, dtype=x.dtype), axis)
    return x.nanmedian() if axis is None else x.nanmedian(axis).values


def there_and_back(function: Callable[[torch.Tensor], torch.Tensor], x: torch.Tensor) -> None:
    result = function(x)
    torch.autograd.grad(result, x, torch.ones_like(result))


def gradient_contests(rng: np.random.Generator, fresh: bool, pattern: str) -> Iterator[Contest]:
    for case in GRADIENT_CASES:
        case = redrawn(case, rng) if fresh else case
        if re.search(pattern, name := f"gradient {case.name}"):
            x = torch.from_numpy(case.make(rng)).requires_grad_()
            theirs = partial(there_and_back, partial(torch_statistic, case), x)
            yield "gradients", name, partial(there_and_back, case.run(), x), {"PyTorch": theirs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    options, rng = begin(parser)
    fresh = options.fresh is not None
    ratios = Ratios()
    scale = 1.4 ** rng.uniform(-1, 1) if fresh else 1
    for contests in (
        forward_contests(rng, scale, options.pattern),
        gradient_contests(rng, fresh, options.pattern),
    ):
        for family, name, call, peers in contests:
            times = {peer: timed(peer_call) for peer, peer_call in peers.items()}
            ours, best = timed(call), min(times.values())
            ratios[family][name] = best / ours
            others = (f"{peer} {seconds / ours:.1f}x" for peer, seconds in times.items())
            print(f"{name:62}{ours * 1e3:9.4f} ms ", *others, flush=True)
    ratios.conclude()


if __name__ == "__main__":
    main()
