"""The time and memory of one call."""

import itertools
import time
import tracemalloc
from typing import Any

import nanstats

from .case import Call, Case, Input, Step, UnavailableError, as_call
from .modules import require

ABSENT = (ModuleNotFoundError, UnavailableError)
SHORTEST_BATCH_SECONDS = 1e-3


class Bound:
    """A call with its inputs prepared. Each use takes the next of them."""

    def __init__(self, call: Call | Step, inputs: list[Any], p: Input) -> None:
        self.call, self.p, self.batch_size = as_call(call), p, 1
        self.inputs = itertools.cycle([self.call.prepare(x, p) for x in inputs])

    def __call__(self) -> Any:
        return self.call.run(next(self.inputs), self.p)

    def result(self) -> Any:
        return self.call.finish(self(), self.p)

    def times(self, seconds: float) -> list[float]:
        """The seconds per call of each batch, for `seconds` and at least one batch."""
        run, p, times, total = self.call.run, self.p, [], 0.0
        while total < seconds or not times:
            batch = list(itertools.islice(self.inputs, self.batch_size))
            start = time.perf_counter()
            for x in batch:
                run(x, p)
            elapsed = time.perf_counter() - start
            total += elapsed
            if elapsed < min(seconds, SHORTEST_BATCH_SECONDS):
                self.batch_size *= 2
            else:
                times.append(elapsed / len(batch))
        return times

    def memory(self) -> tuple[int, int]:
        """The peak bytes of a call, and those that its result keeps."""
        tracemalloc.start()
        try:
            _result = self()
            kept, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        return peak, kept


def bind_ours(case: Case) -> tuple[Bound, list[Any]]:
    """Our call and the inputs. Raises one of ABSENT if this nanstats cannot run the case."""
    require(nanstats, case.function)
    inputs = case.input.make()
    return Bound(case.ours, inputs, case.input), inputs
