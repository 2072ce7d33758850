"""Which kernels exist, and the text and options that they are compiled from."""

from importlib.resources import files
from typing import NamedTuple

_SHARED_WITH_CPU = ("formats", "quantile", "accumulators", "comparators", "product")
_ORDER = ["job", "load", "finish", "team"]
_FILES_BEFORE = {
    "sort_slices": [*_ORDER, "sort"],
    "select_slices": _ORDER,
    "guess_intervals": [*_ORDER, "sort", "sieve"],
    "count_intervals": [*_ORDER, "sieve"],
    "narrow_intervals": [*_ORDER, "sieve"],
    "accumulate_slices": [*_ORDER, "take"],
    "compare_packs": ["numbers", "pairs"],
    "compare_items": ["numbers", "pairs"],
    "factor_matrices": ["numbers"],
}
MATRIX_ORDERS = (2, 4, 8, 16, 32)


def key_counts(name: str, item_bytes: int) -> range:
    """The numbers of keys for each thread that a reducing kernel is built with."""
    if name == "accumulate_slices":
        return range(4, 17, 4 if item_bytes == 8 else 12)[:2]
    most = {"count_intervals": 8 if item_bytes == 8 else 16, "narrow_intervals": 4}.get(name, 32)
    return range({"sort_slices": 4, "select_slices": 20}.get(name, most), most + 1, 4)


class Kernel(NamedTuple):
    name: str
    item_bytes: int = 0
    keys: int = 0
    """How many values a thread holds in its registers."""

    @property
    def options(self) -> tuple[str, ...]:
        # A fused multiply-add would change the last bit.
        return "--std=c++17", "--fmad=false", "--device-int128"

    @property
    def code(self) -> str:
        """All in one text, because CuPy's cache does not look into included files."""
        paths = [f"_rules/{part}.hpp" for part in _SHARED_WITH_CPU]
        paths += [
            f"gpu/kernels/{part}.cu" for part in ("base", *_FILES_BEFORE[self.name], self.name)
        ]
        texts = (f'#line 1 "{path}"\n' + (files("nanstats") / path).read_text() for path in paths)
        return f"#define ITEM_BYTES {self.item_bytes}\n#define KEYS {self.keys}\n" + "".join(texts)


ALL_KERNELS = [
    *(
        Kernel(name, item_bytes, keys)
        for name in _FILES_BEFORE
        if "job" in _FILES_BEFORE[name]
        for item_bytes in (1, 2, 4, 8)
        for keys in key_counts(name, item_bytes)
    ),
    *(Kernel("compare_packs", item_bytes) for item_bytes in (1, 2, 4, 8)),
    Kernel("compare_items"),
    *(Kernel("factor_matrices", keys=order) for order in MATRIX_ORDERS),
]
