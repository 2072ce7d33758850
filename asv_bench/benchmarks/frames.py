"""A list of frames, against `numpy.stack` and then another library."""

import itertools
import tempfile
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import nanstats

from . import order, summaries
from .case import Call, Case, Input, Step, as_call
from .data import frames
from .modules import along_axis


def mapped(frame: np.ndarray) -> np.ndarray:
    with tempfile.TemporaryFile() as file:  # The mapping outlives the file.
        frame.tofile(file)
        file.flush()
        return np.memmap(file, frame.dtype, "r", shape=frame.shape)


def mixed(a: np.ndarray, p: Input) -> list[np.ndarray]:
    pairs = zip(a, itertools.cycle(["f4", "u2", ">f4", "i2"]))
    return [(x if "f" in dtype else np.nan_to_num(x)).astype(dtype) for x, dtype in pairs]


VIEWS: dict[str, Step] = {
    "in memory": lambda a, p: [frame.copy() for frame in a],
    "memory-mapped": lambda a, p: [mapped(frame) for frame in a],
    "mixed dtypes": mixed,
}


def after_stacking(peer: Call | Step) -> Call:
    call = as_call(peer)
    return replace(call, run=lambda x, p: call.run(np.stack(x), p))


def cases() -> Iterator[Case]:
    for shape, (kind, view) in itertools.product([(7, 1300, 1400), (32, 600, 650)], VIEWS.items()):
        p = Input("list", frames, shape, "f4", 0, view=view)
        peers_of = {
            "nanmedian": order.peers(p),
            "nanmean": summaries.peers("nanmean"),
            "sigma_clipped_stats": summaries.ROBUST["sigma_clipped_stats"],
        }
        for name, peers in peers_of.items():
            stacking = {label: after_stacking(peer) for label, peer in peers.items()}
            yield Case(f"frames/{kind}", name, p, along_axis(nanstats, name), stacking)
