"""Work on each element: fmax and fmin, blanking, and index_fill."""

cimport cython
cimport numpy as cnp
from libc.math cimport NAN
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from nanstats._cy.core.arguments cimport (
    axis_bit, dtypes_for, is_full_mask, plain_integer, plain_or_masked,
)
from nanstats._cy.core.calls cimport run_tasks
from nanstats._cy.core.integers cimport Span, ceil_div, index_t, item_t, lane_t, part_of, round_up
from nanstats._cy.core.items cimport infinity_bits
from nanstats._cy.core.layout cimport (
    AxisOrder, Cursor, Layout, last_stride, offset_of, order_axes, plan_layout, run_length, seek,
    spacing,
)
from nanstats._cy.core.objects cimport as_masked, masked_type
from nanstats._cy.core.results cimport new_like
from nanstats._cy.core.vectors cimport VEC_BYTES, Vec, trailing_zeros
from nanstats._cy.threads cimport (
    NO_MEMORY, Call, Tasks, atomic_add, atomic_set, begin_call, claim, defer_signals,
)

cnp.import_array()

# Each file uses only those before it.
include "iteration.pxi"
include "pairwise.pxi"
include "blanking.pxi"
include "fill.pxi"
include "shortcuts.pxi"
