"""Chooses the kernels for a table of slices, and how their threads are dealt out.

The limits between kernels come from counting instructions and bytes, not from timings.
"""

from functools import lru_cache
from typing import NamedTuple

from nanstats.gpu.layout import Shape
from nanstats.gpu.sources import Kernel, key_counts
from nanstats.gpu.structs import Launch, Sieve

_WARP = 32
_SECTOR_BYTES = 32
_MOST_KEYS = 32
_SIEVE_THREADS = 256
_SPECIAL_BINS = 3


class Limits(NamedTuple):
    """Of a device."""

    multiprocessors: int
    shared_bytes: int


class Tuning(NamedTuple):
    """Tests move these, so that small arrays reach every path."""

    longest_in_block: int = 2**15
    least_team: int = 1
    select_cost: float = 1
    """A factor on the estimate for radix select."""
    margin: float = 3.2
    """Half the width of a guessed interval, in standard deviations."""
    kept_share: float = 0.06
    most_digit_bits: int = 10
    shortest_part: int = 2**14
    """The items that a block of the sieve must read to be worth its histogram."""
    scratch_share: float = 0.09
    free_scratch_bytes: int = 2**22


class Step(NamedTuple):
    """One launch."""

    kernel: Kernel
    blocks: int
    threads: int
    shared_bytes: int
    launch: Launch


class Plan(NamedTuple):
    steps: list[Step]
    scratch_bytes: int


def _ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def _bits(n: int) -> int:
    """Of the least power of two that is at least n."""
    return max(n - 1, 0).bit_length()


class _Planner:
    def __init__(
        self, shape: Shape, item_bytes: int, quantiles: int, limits: Limits, tuning: Tuning
    ) -> None:
        self.shape, self.item_bytes, self.quantiles = shape, item_bytes, quantiles
        self.limits, self.tuning = limits, tuning
        self.key_bytes = max(item_bytes, 4)
        self.most_threads = 4096 // self.key_bytes  # Their keys fill the register file by half.

    def wanted_spread(self, team: int) -> int:
        """How many adjacent slices the adjacent threads read, to use whole sectors."""
        if not self.shape.is_across:
            return 1
        return min(
            max(_SECTOR_BYTES // self.item_bytes, _WARP // team), 1 << _bits(self.shape.slices)
        )

    def step(
        self,
        name: str,
        keys: int,
        team: int,
        spread: int,
        threads: int,
        shared_bytes: int,
        launch: Launch,
    ) -> Step:
        launch.size_bits, launch.spread_bits = _bits(team), _bits(spread)
        tiles = _ceil_div(launch.slices, threads // team)
        return Step(Kernel(name, self.item_bytes, keys), tiles, threads, shared_bytes, launch)

    def sorted_tile_bytes(self, keys: int, team: int, threads: int) -> int:
        return threads * (keys + 1) * self.key_bytes + 4 * (threads // team)

    def selects(self, team: int) -> bool:
        """Whether radix select takes fewer instructions for each key than merging does."""
        levels, is_wide = _bits(team), self.key_bytes == 8
        merging = (12 + 5 * levels + 1.25 * levels * (levels + 1)) * (2.6 if is_wide else 1)
        selecting = self.quantiles * (26 + 40 / (levels + 1)) * (1.6 if is_wide else 1)
        return team >= 4 and selecting * self.tuning.select_cost < merging

    def in_one_block(self) -> Step | None:
        shape = self.shape
        team = max(1 << _bits(_ceil_div(shape.length, _MOST_KEYS)), self.tuning.least_team)
        if shape.length > self.tuning.longest_in_block or team > self.most_threads:
            return None
        selects = self.selects(team)
        name = "select_slices" if selects else "sort_slices"
        # With up to 16 keys, the kernel is built for teams of one.
        least_keys = max(_ceil_div(shape.length, team), 17 if team > 1 else 1)
        keys = next(keys for keys in key_counts(name, self.item_bytes) if keys >= least_keys)
        is_staged = (
            not (selects or shape.is_across)
            and shape.is_flat
            and team <= 4
            and shape.length * self.item_bytes > 16
        )
        wanted = self.wanted_spread(team)
        threads = min(max(team * wanted, 128), self.most_threads)
        while threads >= max(team, _WARP):
            columns = threads // team
            if selects:
                search_bytes = 5 * self.key_bytes
                shared = columns * (self.quantiles * search_bytes + 2 * self.key_bytes + 4)
                shared += 4 * (columns * (9 * team + 1) + _WARP)
            else:
                shared = self.sorted_tile_bytes(keys, team, threads) + 8 * threads * is_staged
            if shared <= self.limits.shared_bytes:
                # Reading scraps of sectors would take longer than the sieve's two passes.
                if selects and columns < min(wanted, 4):
                    return None
                launch = Launch(slices=shape.slices, staged=is_staged)
                return self.step(name, keys, team, min(wanted, columns), threads, shared, launch)
            threads //= 2
        return None

    def count_bytes(self, columns: int, digit_bits: int) -> int:
        targets = 2 * self.quantiles
        bins = targets * (2**digit_bits + _SPECIAL_BINS)
        queue = _SIEVE_THREADS * self.key_bytes * key_counts("count_intervals", self.item_bytes)[0]
        return queue + columns * (targets * 3 * self.key_bytes + 12 + 4 * (bins + 1))

    def sieve(self) -> Plan:
        shape, tuning, targets = self.shape, self.tuning, 2 * self.quantiles
        slice_bytes = shape.length * self.item_bytes
        # Few bins need more rounds; many take shared memory, and time and space for each slice.
        room = min(self.limits.shared_bytes, 64 * 1024)
        digit_bits = min(5, tuning.most_digit_bits)
        columns = self.wanted_spread(_SIEVE_THREADS)
        while self.count_bytes(columns, digit_bits) > room:
            columns //= 2
        while (
            digit_bits < min(tuning.most_digit_bits, 8 * self.item_bytes)
            and self.count_bytes(columns, digit_bits + 1) <= room
            and 8 * targets * 2 ** (digit_bits + 1) <= 0.02 * slice_bytes
        ):
            digit_bits += 1
        bins = targets * (2**digit_bits + _SPECIAL_BINS)

        team, (keys,) = _SIEVE_THREADS // columns, key_counts("count_intervals", self.item_bytes)
        parts = min(
            6 * self.limits.multiprocessors // _ceil_div(shape.slices, columns),
            shape.length * columns // tuning.shortest_part,
        )
        parts = max(parts, _ceil_div(shape.length, 2**31))  # A block counts in 32 bits.
        # Narrow items are mostly resolved by the first histogram.
        capacity = int(tuning.kept_share * shape.length / parts) if self.item_bytes >= 4 else 0

        sizes = {
            "progress": 16,
            "intervals": targets * 2 * self.key_bytes,
            "targets": targets * 16,
            "histograms": bins * 8,
            "kept": parts * capacity * self.key_bytes,
            "kept_counts": parts * 4,
        }
        budget = max(tuning.scratch_share * shape.slices * slice_bytes, tuning.free_scratch_bytes)
        batch = min(shape.slices, max(1, int(budget // sum(sizes.values()))))
        sieve = Sieve(margin=tuning.margin, bins=bins, parts=parts, capacity=capacity)
        scratch_bytes = 0
        for name, size in sizes.items():
            setattr(sieve, name, scratch_bytes)
            scratch_bytes += batch * size

        steps = []
        for first in range(0, shape.slices, batch):
            slices = min(batch, shape.slices - first)
            steps.append(self.guess(Launch(first, slices, sieve=sieve)))
            # After a wrong guess, each round still settles `digit_bits` of a key.
            for sieve.round in range(1 + _ceil_div(8 * self.item_bytes, digit_bits)):
                launch = Launch(first, slices, sieve=sieve)
                shared = self.count_bytes(columns, digit_bits)
                count = self.step(
                    "count_intervals", keys, team, columns, _SIEVE_THREADS, shared, launch
                )
                steps += [count._replace(blocks=count.blocks * parts), self.narrow(launch)]
        return Plan(steps, scratch_bytes)

    def guess(self, launch: Launch) -> Step:
        # A sampled item costs a whole sector or two, so one in 64 is a fraction of a pass.
        (keys,) = key_counts("guess_intervals", self.item_bytes)
        team = min(max(1 << _bits(self.shape.length // (128 * keys)), 16), _SIEVE_THREADS)
        threads = max(team, 128)
        if self.sorted_tile_bytes(keys, team, threads) > self.limits.shared_bytes:
            team = threads = 128
        spread = min(self.wanted_spread(team), threads // team)
        shared = self.sorted_tile_bytes(keys, team, threads)
        return self.step("guess_intervals", keys, team, spread, threads, shared, launch)

    def narrow(self, launch: Launch) -> Step:
        targets = 2 * self.quantiles
        threads = min(1 << _bits(max(targets, launch.sieve.bins // 8, _WARP)), _SIEVE_THREADS)
        kernel = Kernel(
            "narrow_intervals", self.item_bytes, *key_counts("narrow_intervals", self.item_bytes)
        )
        return Step(kernel, launch.slices, threads, 8 * (threads + _WARP) + 12 * targets, launch)


@lru_cache(256)
def plan(shape: Shape, item_bytes: int, quantiles: int, limits: Limits, tuning: Tuning) -> Plan:
    planner = _Planner(shape, item_bytes, quantiles, limits, tuning)
    step = planner.in_one_block()
    return planner.sieve() if step is None else Plan([step], 0)
