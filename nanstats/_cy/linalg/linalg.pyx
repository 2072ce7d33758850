"""Determinants."""

cimport numpy as cnp
from libc.math cimport NAN, fabs, hypot
from libc.stdint cimport int64_t, uint64_t

from nanstats._cy.core.calls cimport run_tasks
from nanstats._cy.core.fetch cimport fetch_operand
from nanstats._cy.core.formats cimport NO_EXPONENT, TAME_EXPONENT, exponent_of, logarithm, scaled
from nanstats._cy.core.integers cimport Span, ceil_div, clamp, index_t, round_up
from nanstats._cy.core.items cimport make_doubles, make_native
from nanstats._cy.core.keys cimport VALUES, Source, describe, flat_slices
from nanstats._cy.core.layout cimport AxisOrder, Operand, offset_of, order_axes, plan_operand
from nanstats._cy.core.memory cimport Pool, allocate, pool_with_reserve, release
from nanstats._cy.core.tasks cimport TaskQueue, advance, new_task_queue
from nanstats._cy.core.vectors cimport MAX_WORDS, VEC_BYTES, Mask, Vec, bit_cast
from nanstats._cy.threads cimport Call, Tasks, Worker, begin_call, run_on_large_stack

cnp.import_array()

# Each file uses only those before it.
include "determinant.pxi"
include "small_matrices.pxi"
include "large_matrices.pxi"
include "shortcuts.pxi"
