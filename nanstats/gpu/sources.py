"""Which kernels exist, and the text and options that they are compiled from."""

from importlib.resources import files
from typing import NamedTuple

_COMMON = ["job", "load", "finish", "team"]
_FURTHER_FILES = {
    "sort_slices": ["sort"],
    "select_slices": [],
    "guess_intervals": ["sort", "sieve"],
    "count_intervals": ["sieve"],
    "narrow_intervals": ["sieve"],
}


def key_counts(name: str, item_bytes: int) -> range:
    """The numbers of keys for each thread that a kernel is built with."""
    most = {"count_intervals": 8 if item_bytes == 8 else 16, "narrow_intervals": 4}.get(name, 32)
    return range({"sort_slices": 4, "select_slices": 20}.get(name, most), most + 1, 4)


class Kernel(NamedTuple):
    name: str
    item_bytes: int
    keys: int

    @property
    def options(self) -> tuple[str, ...]:
        # A fused multiply-add would change the last bit.
        return "--std=c++17", "--fmad=false", "--device-int128"

    @property
    def code(self) -> str:
        """All in one text, because CuPy's cache does not look into included files."""
        paths = ["_rules/quantile.hpp", "_rules/comparators.hpp"]
        paths += [
            f"gpu/kernels/{part}.cu" for part in (*_COMMON, *_FURTHER_FILES[self.name], self.name)
        ]
        texts = (f'#line 1 "{path}"\n' + (files("nanstats") / path).read_text() for path in paths)
        return f"#define ITEM_BYTES {self.item_bytes}\n#define KEYS {self.keys}\n" + "".join(texts)


ALL_KERNELS = [
    Kernel(name, item_bytes, keys)
    for name in _FURTHER_FILES
    for item_bytes in (1, 2, 4, 8)
    for keys in key_counts(name, item_bytes)
]
