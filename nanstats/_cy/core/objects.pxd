# The Python objects that the other headers use. A header cannot import or initialise them itself.

cdef object array_type, float64_type, frames_type, masked_type, table_type
cdef object as_masked, bits_of, get_mask, no_mask, nodata_in
cdef list result_dtypes
cdef tuple refusals  # The messages for BAD_WEIGHTS and the statuses after it.
