"""Gives the variables of objects.pxd their values."""

import numpy as np

from nanstats._rules import chunks, dtypes, frames, masks, messages

array_type = np.ndarray
float64_type = np.float64
frames_type = frames.Frames
masked_type = np.ma.MaskedArray
table_type = chunks.ChunkedTable
as_masked = masks.as_masked
bits_of = dtypes.bits
get_mask = np.ma.getmask
no_mask = np.ma.nomask
nodata_in = frames.nodata_in
result_dtypes = dtypes.QUICK_RESULT_DTYPES
refusals = messages.BAD_WEIGHTS_MESSAGE, messages.UNFIT_MESSAGE, messages.UNMARKED_MESSAGE
