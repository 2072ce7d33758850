"""asv's benchmark classes, one for each family of the registry."""

import warnings
from contextlib import ExitStack

from .measure import ABSENT, bind_ours
from .registry import ON_REQUEST, all_cases

CASES = {case.name: case for case in all_cases() if case.root not in ON_REQUEST}


def suite(root: str) -> type:
    class Suite:
        params = ([name for name, case in CASES.items() if case.root == root],)
        param_names = ("case",)
        timeout = 300

        def setup(self, name: str) -> None:
            warnings.simplefilter("ignore")
            self.stack = ExitStack()
            try:
                self.stack.enter_context(CASES[name].context())
                self.call, _ = bind_ours(CASES[name].sized())
            except ABSENT as error:
                raise NotImplementedError(error) from error  # asv skips the case.
            self.call()

        def teardown(self, name: str) -> None:
            self.stack.close()

        def time_call(self, name: str) -> None:
            self.call()

        def track_peak_memory(self, name: str) -> int:
            """Of the call, result included. The process's own peak is that of making the data."""
            return self.call.memory()[0]

        track_peak_memory.unit = "bytes"

    Suite.__name__ = root.capitalize()
    return Suite


globals().update({root.capitalize(): suite(root) for root in {c.root for c in CASES.values()}})
