"""Statistics whose states merge: counts, sums, products, moments and extremes; and searches."""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from nanstats._cy.core.arguments cimport (
    Places, Sliding, dtypes_for, place_in, places_in, plain_array, plain_group_count, plain_integer,
    plain_or_masked, plain_real, run_plainly, set_plain_series, set_plain_slices, set_plain_windows,
)
from nanstats._cy.core.calls cimport run_tasks
from nanstats._cy.core.fetch cimport fetch_operand
from nanstats._cy.core.formats cimport same_bits
from nanstats._cy.core.integers cimport (
    Span, ceil_div, clamp, index_t, item_t, lane_t, part_of, round_up, wide_t,
)
from nanstats._cy.core.items cimport (
    BOOL, FLOAT, TIME, UNSIGNED, Format, integers_to_doubles, make_doubles, make_integers,
    make_native, set_format,
)
from nanstats._cy.core.job cimport Job, as_array, plan_alike, set_data
from nanstats._cy.core.keys cimport (
    MASK, VALUES, WHERE, Block, Source, Sweep, convert, describe, encode_row, exact_key_bytes,
    fetch, gather_keys, is_one_array, may_be_missing, operand_count, top_is_ambiguous,
    with_one_zero,
)
from nanstats._cy.core.layout cimport Layout, Operand, interleaved, last_stride, offset_of
from nanstats._cy.core.memory cimport (
    CACHE_LINE, Pool, allocate, allocate_zeros, odd_pitch, pool_with_reserve, release,
)
from nanstats._cy.core.objects cimport bits_of, result_dtypes
from nanstats._cy.core.periods cimport Timing, find_bounds, timed_reach, timing_of
from nanstats._cy.core.prefetch cimport (
    STINT, Lookahead, idle_lookahead, prefetch_block, prefetch_more,
)
from nanstats._cy.core.results cimport (
    new_like, new_result, put_floats, set_result, watch_empty_slices, with_axis_moved,
)
from nanstats._cy.core.tasks cimport TaskQueue, advance, new_task_queue, upcoming
from nanstats._cy.core.vectors cimport (
    MAX_WORDS, VEC_BYTES, Mask, Vec, bit_cast, mask_cast, prefetch, trailing_zeros,
)
from nanstats._cy.threads cimport (
    Call, Tasks, Worker, atomic_get, atomic_set, begin_call, claim, stopped,
)

cnp.import_array()

cdef cnp.dtype state_dtype = cnp.PyArray_DescrFromType(cnp.NPY_INT64)

# Each file uses only those before it.
include "states.pxi"
include "loops.pxi"
include "series_loops.pxi"
include "tables.pxi"
include "job.pxi"
include "samples.pxi"
include "reader.pxi"
include "moments.pxi"
include "products.pxi"
include "extrema.pxi"
include "bare_extrema.pxi"
include "slices.pxi"
include "groups.pxi"
include "search.pxi"
include "pairs.pxi"
include "stretches.pxi"
include "windows.pxi"
include "periods.pxi"
include "scans.pxi"
include "entry.pxi"
include "shortcuts.pxi"
