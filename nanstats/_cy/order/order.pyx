"""Order statistics: all that selects or sorts."""

cimport cython
cimport numpy as cnp
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongAndOverflow
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, NAN, cbrt, ceil, fabs, floor, sqrt
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from nanstats._cy.core.arguments cimport (
    Places, Sliding, dtypes_for, place_in, places_in, plain_array, plain_group_count, plain_integer,
    plain_or_masked, plain_real, plain_slices, run_plainly, set_chunks, set_plain_series,
    set_plain_slices, set_plain_windows,
)
from nanstats._cy.core.calls cimport SECONDS_WITH_GIL, conclude, run_tasks, run_tasks_on
from nanstats._cy.core.chunks cimport Chunk, chunk_at, nulls_in
from nanstats._cy.core.formats cimport (
    BFloat, Half, Precision, power_of_two, put, result_t, same_bits,
)
from nanstats._cy.core.integers cimport (
    Span, bit_length, ceil_div, clamp, index_t, item_t, key_t, label_t, part_of, round_up, wide_t,
)
from nanstats._cy.core.items cimport BFLOAT_INFINITY, FLOAT, SIGNED, TIME, UNSIGNED
from nanstats._cy.core.job cimport Job, as_array, plan_alike, set_data
from nanstats._cy.core.keys cimport (
    GATHER_BATCH, MASK, OPERANDS, POISONED, VALUES, WHERE, Block, Source, Sweep, convert,
    decode_doubles, decode_items, describe, encode_row, exact_key_bytes, fetch, flat_slices,
    gather_keys, may_be_missing, operand_count, top_is_ambiguous, unite_zeros, with_one_zero,
)
from nanstats._cy.core.layout cimport (
    MAX_AXES, Cursor, Layout, Operand, interleaved, last_stride, likely_cached, next_run, offset_of,
    run_length, seek,
)
from nanstats._cy.core.memory cimport (
    CACHE_LINE, SLACK, Pool, allocate, allocate_zeros, new_pool, odd_pitch, pool_with_reserve,
    release,
)
from nanstats._cy.core.objects cimport float64_type, table_type
from nanstats._cy.core.periods cimport Timing, find_bounds, timed_reach, timing_of
from nanstats._cy.core.prefetch cimport (
    STINT, Lookahead, idle_lookahead, prefetch_block, prefetch_more,
)
from nanstats._cy.core.results cimport (
    new_like, new_result, put_floats, report_empty, set_result, store_run, watch_empty_slices,
    with_axis_moved,
)
from nanstats._cy.core.tasks cimport TaskQueue, advance, new_task_queue, upcoming
from nanstats._cy.core.vectors cimport (
    MAX_WORDS, VEC_BYTES, Mask, Vec, bit_cast, count_ones, leading_zeros, mask_cast, prefetch,
    trailing_zeros, without_lowest,
)
from nanstats._cy.threads cimport (
    BAD_WEIGHTS, RUNNING, Call, Tasks, Worker, atomic_add, atomic_get, atomic_set, begin_call,
    claim, share_out, stopped,
)

cnp.import_array()

# Each file uses only those before it.
include "headers.pxi"
include "tuning.pxi"
include "select.pxi"
include "select_large.pxi"
include "job.pxi"
include "finish.pxi"
include "distances.pxi"
include "modes.pxi"
include "counted_set.pxi"
include "robust.pxi"
include "robust_lanes.pxi"
include "tiny_slice.pxi"
include "short_slices.pxi"
include "select_together.pxi"
include "medium_slices.pxi"
include "buckets.pxi"
include "ties.pxi"
include "prefilter.pxi"
include "scan.pxi"
include "long_slices.pxi"
include "argsort.pxi"
include "weighted.pxi"
include "entry.pxi"
include "ranks.pxi"
include "rank_set.pxi"
include "windows.pxi"
include "short_windows.pxi"
include "ranked_block.pxi"
include "counted_windows.pxi"
include "long_windows.pxi"
include "moving.pxi"
include "groups.pxi"
include "spread.pxi"
include "shortcuts.pxi"
