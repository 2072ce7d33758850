# The limits between the selection kernels.

# Where one method gives way to the next. Tests move these to reach every path on small data.
cdef struct Tuning:
    double short_scale  # Scales the longest slice that is sorted in a lane.
    index_t longest_medium  # The longest slice that is selected from in cache, for few quantiles.
    index_t most_brackets  # With more quantiles, a long slice is counted into buckets.
    index_t largest_copy  # Longer arrays of keys are partitioned in place.
    double window_scale  # Scales the longest window that is sorted in a lane.
    double free_window_bytes  # Scratch memory that long windows may take, however small the input.
    int patience  # Poor pivots that selection accepts before it bisects the range of keys.
    double margin  # Half the width of a long slice's bracket, in standard deviations.

cdef Tuning tuning = Tuning(
    short_scale=1,
    longest_medium=1 << 15,
    most_brackets=8,
    largest_copy=1 << 16,
    window_scale=1,
    free_window_bytes=16e6,
    patience=6,
    margin=3.3,
)


def retune(**changes):
    """For tests: change fields of `Tuning` and return all earlier values."""
    global tuning
    before = <dict>tuning
    tuning = before | changes
    return before
