# The kernels, from the bottom up. Each instruction set compiles them into its own module.

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, NAN, cbrt, ceil, fabs, floor, hypot, sqrt
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport labs, qsort
from libc.string cimport memcpy, memset

from nanstats._cy.headers cimport *
from nanstats._cy.threads cimport *

cnp.import_array()

include "base.pxi"
include "calls.pxi"
include "layout.pxi"
include "lookahead.pxi"
include "fetch.pxi"
include "chunks.pxi"
include "keys.pxi"
include "select.pxi"
include "select_large.pxi"
include "job.pxi"
include "finish.pxi"
include "distances.pxi"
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
include "plain_arguments.pxi"
include "rank_set.pxi"
include "moving.pxi"
include "short_windows.pxi"
include "long_windows.pxi"
include "groups.pxi"
include "spread.pxi"
include "iteration.pxi"
include "extremes.pxi"
include "blanking.pxi"
include "fill.pxi"
include "determinant.pxi"
include "small_matrices.pxi"
include "large_matrices.pxi"
include "summary.pxi"
include "moments.pxi"
include "extrema.pxi"
include "bare_extrema.pxi"
include "summarise.pxi"
include "shortcut.pxi"
