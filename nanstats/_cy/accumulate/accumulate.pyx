"""Statistics whose partial results merge: counts, sums, moments and extrema."""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, NAN, fabs
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from nanstats._cy.core.arguments cimport (
    Reduced, Run, plain_or_masked, run_plainly, set_plain_slices,
)
from nanstats._cy.core.calls cimport run_tasks
from nanstats._cy.core.doubles cimport make_doubles
from nanstats._cy.core.formats cimport power_of_two, root_of_variance, same_bits
from nanstats._cy.core.integers cimport (
    Span, ceil_div, clamp, index_t, item_t, lane_t, part_of, round_up, wide_t,
)
from nanstats._cy.core.job cimport Job, set_slices
from nanstats._cy.core.keys cimport (
    BOOL, FLOAT, OPERANDS, UNSIGNED, VALUES, WHERE, Block, Source, Sweep, convert, decode_doubles,
    decode_items, encode_row, exact_key_bytes, fetch, may_be_missing, operand_count,
)
from nanstats._cy.core.layout cimport (
    AxisOrder, Layout, Operand, interleaved, last_stride, offset_of,
)
from nanstats._cy.core.memory cimport (
    CACHE_LINE, Pool, allocate, allocate_zeros, odd_pitch, pool_with_reserve, release,
)
from nanstats._cy.core.prefetch cimport Lookahead, idle_lookahead, prefetch_block, prefetch_more
from nanstats._cy.core.results cimport (
    new_result, report_empty, set_result, store_floats, watch_empty_slices,
)
from nanstats._cy.core.tasks cimport TaskQueue, advance, new_task_queue, upcoming
from nanstats._cy.core.vectors cimport MAX_WORDS, VEC_BYTES, Vec, prefetch
from nanstats._cy.threads cimport Tasks, atomic_set, begin_call

cnp.import_array()

# Each file uses only those before it.
include "summary.pxi"
include "moments.pxi"
include "extrema.pxi"
include "bare_extrema.pxi"
include "summarise.pxi"
include "shortcuts.pxi"
