"""Chooses the kernel for a table of slices, and plans those that fit in a block's registers."""

from functools import lru_cache

from nanstats.gpu.schedule_sieve import schedule_sieve
from nanstats.gpu.sources import Kernel, key_counts
from nanstats.gpu.steps import WARP, Schedule, Step, Task, ceil_div, ceil_log2
from nanstats.gpu.structs import Launch

_MAX_KEYS = 32
_MAX_SOLO_KEYS = 16  # Up to here, the kernel is built for teams of one.
_FEW_THREADS = 128


def _selects(task: Task, team: int) -> bool:
    """Whether radix select takes fewer instructions for each key than merging does."""
    levels, is_wide = ceil_log2(team), task.key_bytes == 8
    merging = (12 + 5 * levels + 1.25 * levels * (levels + 1)) * (2.6 if is_wide else 1)
    selecting = task.quantiles * (26 + 40 / (levels + 1)) * (1.6 if is_wide else 1)
    return team >= 4 and selecting * task.tuning.select_cost < merging


def _select_bytes(task: Task, team: int, threads: int) -> int:
    searches, extremes = task.quantiles * 5 * task.key_bytes, 2 * task.key_bytes
    return threads // team * (searches + extremes + 4 + 4 * (9 * team + 1)) + 4 * WARP


def _in_one_block(task: Task) -> Step | None:
    shape, most_threads = task.shape, 4096 // task.key_bytes
    team = max(1 << ceil_log2(ceil_div(shape.length, _MAX_KEYS)), task.tuning.least_team)
    if shape.length > task.tuning.longest_in_block or team > most_threads:
        return None
    selects = _selects(task, team)
    name = "select_slices" if selects else "sort_slices"
    least_keys = max(ceil_div(shape.length, team), _MAX_SOLO_KEYS + 1 if team > 1 else 1)
    keys = next(keys for keys in key_counts(name, task.item_bytes) if keys >= least_keys)
    is_staged = not (selects or shape.is_across) and shape.is_flat and team <= 4
    is_staged &= shape.length * task.item_bytes > 16  # Shorter slices share their sectors anyway.

    spread = task.wanted_spread(team)
    threads = min(max(team * spread, _FEW_THREADS), most_threads)
    # Reading scraps of sectors would take longer than the sieve's two passes.
    while threads >= team * (min(spread, 4) if selects else 1):
        if selects:
            shared = _select_bytes(task, team, threads)
        else:
            shared = task.sorted_tile_bytes(keys, team, threads) + 8 * threads * is_staged
        if shared <= task.limits.shared_bytes:
            launch = Launch(slices=shape.slices, staged=is_staged)
            return task.in_teams(Kernel(name, task.item_bytes, keys), team, threads, shared, launch)
        threads //= 2
    return None


@lru_cache(256)
def schedule(task: Task) -> Schedule:
    step = _in_one_block(task)
    return schedule_sieve(task) if step is None else Schedule([step], 0)
