"""What the planners are given, and what they make."""

from typing import NamedTuple

from nanstats._rules.dtypes import DType
from nanstats.gpu.layout import Shape
from nanstats.gpu.sources import Kernel
from nanstats.gpu.structs import Launch

WARP = 32
_SECTOR_BYTES = 32


class Limits(NamedTuple):
    """Of a device."""

    multiprocessors: int
    shared_bytes: int


class Tuning(NamedTuple):
    """Fitted to an H100. Tests move these, so that small arrays reach every path."""

    longest_in_block: int = 2**15
    least_team: int = 1
    select_cost: float = 1
    """A factor on the estimate for radix select."""
    margin: float = 3.2
    """Half the width of a guessed interval, in standard deviations."""
    sampled_share: float = 1 / 32
    kept_share: float = 0.065
    """Of the input. Kept keys also get what the histograms leave of their share."""
    histogram_share: float = 0.02
    most_digit_bits: int = 10
    shortest_part: int = 2**14
    """The items that a block of the sieve must read to be worth its histogram."""
    scratch_share: float = 0.09
    free_scratch_bytes: float = 2**22


class Step(NamedTuple):
    """One launch."""

    kernel: Kernel
    blocks: int
    threads: int
    shared_bytes: int
    launch: Launch


class Schedule(NamedTuple):
    steps: list[Step]
    scratch_bytes: int


class Jobs(NamedTuple):
    """All that fills one result."""

    each: list[tuple[bytes, Schedule]]
    """A job without its addresses, and its launches."""
    leading_shape: tuple[int, ...]
    dtype: DType


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def ceil_log2(n: int) -> int:
    return max(n - 1, 0).bit_length()


class Task(NamedTuple):
    """All that a schedule depends on."""

    shape: Shape
    item_bytes: int
    quantiles: int
    limits: Limits
    tuning: Tuning

    @property
    def key_bytes(self) -> int:
        return max(self.item_bytes, 4)

    def wanted_spread(self, team: int) -> int:
        """How many adjacent slices the adjacent threads should read, to use whole sectors."""
        if not self.shape.is_across:
            return 1
        spread = max(_SECTOR_BYTES // self.item_bytes, WARP // team)
        return min(spread, 1 << ceil_log2(self.shape.slices))

    def sorted_tile_bytes(self, keys: int, team: int, threads: int) -> int:
        return threads * (keys + 1) * self.key_bytes + 4 * (threads // team)

    def in_teams(
        self, kernel: Kernel, team: int, threads: int, shared_bytes: int, launch: Launch
    ) -> Step:
        """A block for each tile of slices, with a team of threads for each slice."""
        columns = threads // team
        launch.size_bits = ceil_log2(team)
        launch.spread_bits = ceil_log2(min(self.wanted_spread(team), columns))
        return Step(kernel, ceil_div(launch.slices, columns), threads, shared_bytes, launch)
