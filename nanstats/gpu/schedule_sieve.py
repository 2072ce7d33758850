"""Plans the rounds for long slices. `kernels/sieve.cu` explains the method."""

from nanstats.gpu.sources import Kernel, key_counts
from nanstats.gpu.steps import WARP, Schedule, Step, Task, ceil_div, ceil_log2
from nanstats.gpu.structs import Launch, Sieve

_THREADS = 256
_RESIDENT_BLOCKS = 3
_SPECIAL_BINS = 3


def _kernel(task: Task, name: str) -> Kernel:
    return Kernel(name, task.item_bytes, *key_counts(name, task.item_bytes))


def _bins(task: Task, digit_bits: int) -> int:
    return 2 * task.quantiles * ((1 << digit_bits) + _SPECIAL_BINS)


def _count_bytes(task: Task, columns: int, digit_bits: int) -> int:
    queue = _THREADS * task.key_bytes * _kernel(task, "count_intervals").keys
    cuts = 2 * task.quantiles * 3 * task.key_bytes
    return queue + columns * (cuts + 12 + 4 * (_bins(task, digit_bits) + 1))


def _columns_and_digit_bits(task: Task) -> tuple[int, int]:
    """Few bins need more rounds; many take shared memory, and time and space for each slice."""
    room, most_bits = min(task.limits.shared_bytes, 64 * 1024), task.tuning.most_digit_bits
    columns, digit_bits = task.wanted_spread(_THREADS), min(5, most_bits)
    affordable = task.tuning.histogram_share * task.shape.length * task.item_bytes
    while _count_bytes(task, columns, digit_bits) > room:
        columns //= 2
    while (
        digit_bits < min(most_bits, 8 * task.item_bytes)
        and _count_bytes(task, columns, digit_bits + 1) <= room
        and 8 * _bins(task, digit_bits + 1) <= affordable
    ):
        digit_bits += 1
    return columns, digit_bits


def _parts(task: Task, columns: int) -> int:
    """Blocks for each tile: two full waves in all, or so many that the last matters little."""
    wave = _RESIDENT_BLOCKS * task.limits.multiprocessors
    tiles = ceil_div(task.shape.slices, columns)
    parts = 2 * wave // tiles if 4 * tiles <= wave else ceil_div(4 * wave, tiles)
    parts = min(parts, task.shape.length * columns // task.tuning.shortest_part)
    return max(parts, ceil_div(task.shape.length, 2**31))  # A block counts in 32 bits.


def _lay_out_scratch(task: Task, sieve: Sieve, parts: int) -> tuple[int, int]:
    """Set the offsets. Returns how many slices are worked on at once, and their bytes."""
    shape, tuning, targets = task.shape, task.tuning, 2 * task.quantiles
    sizes = {
        "progress": 16,
        "intervals": targets * 2 * task.key_bytes,
        "targets": targets * 16,
        "histograms": sieve.bins * 8,
        "kept": parts * sieve.capacity * task.key_bytes,
        "kept_counts": parts * 4,
    }
    share = tuning.scratch_share * shape.slices * shape.length * task.item_bytes
    fitting = int(max(share, tuning.free_scratch_bytes) // sum(sizes.values()))
    batch, end = min(shape.slices, max(1, fitting)), 0
    for name, size in sizes.items():
        setattr(sieve, name, end)
        end += batch * size
    return batch, end


def _guess(task: Task, launch: Launch) -> Step:
    # A sampled item costs a sector or two, but a better guess often spares a pass.
    kernel = _kernel(task, "guess_intervals")
    sampled = int(task.tuning.sampled_share * task.shape.length)
    team = min(max(1 << ceil_log2(sampled // kernel.keys), 16), _THREADS)
    if task.sorted_tile_bytes(kernel.keys, team, team) > task.limits.shared_bytes:
        team //= 2
    threads = max(team, 128)
    shared = task.sorted_tile_bytes(kernel.keys, team, threads)
    return task.in_teams(kernel, team, threads, shared, launch)


def _narrow(task: Task, launch: Launch) -> Step:
    targets = 2 * task.quantiles
    threads = min(1 << ceil_log2(max(targets, launch.sieve.bins // 8, WARP)), _THREADS)
    shared = 8 * (threads + WARP) + 12 * targets
    return Step(_kernel(task, "narrow_intervals"), launch.slices, threads, shared, launch)


def schedule_sieve(task: Task) -> Schedule:
    shape, tuning = task.shape, task.tuning
    columns, digit_bits = _columns_and_digit_bits(task)
    sieve, parts = Sieve(margin=tuning.margin, bins=_bins(task, digit_bits)), _parts(task, columns)
    if task.item_bytes >= 4:  # Narrower items are mostly settled by the first histogram.
        unused = tuning.histogram_share - 8 * sieve.bins / (shape.length * task.item_bytes)
        sieve.capacity = int((tuning.kept_share + max(unused, 0)) * shape.length / parts)
    batch, scratch_bytes = _lay_out_scratch(task, sieve, parts)
    counter, shared = _kernel(task, "count_intervals"), _count_bytes(task, columns, digit_bits)

    steps = []
    for first in range(0, shape.slices, batch):
        slices = min(batch, shape.slices - first)
        steps.append(_guess(task, Launch(first, slices, sieve=sieve)))
        # After a wrong guess, each round still settles `digit_bits` of a key.
        for done in range(1 + ceil_div(8 * task.item_bytes, digit_bits)):
            launch = Launch(first, slices, parts=parts, round=done, sieve=sieve)
            count = task.in_teams(counter, _THREADS // columns, _THREADS, shared, launch)
            steps += [count._replace(blocks=count.blocks * parts), _narrow(task, launch)]
    return Schedule(steps, scratch_bytes)
