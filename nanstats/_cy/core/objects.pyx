"""Gives the variables of objects.pxd their values."""

import numpy as np

from nanstats._rules import dtypes, masks, messages, request

array_type = np.ndarray
float64_type = np.float64
masked_type = np.ma.MaskedArray
table_type = request.ChunkedTable
get_mask = np.ma.getmask
no_mask = np.ma.nomask
as_masked = masks.as_masked
result_dtypes = dtypes.QUICK_RESULT_DTYPES
bad_weights_message = messages.BAD_WEIGHTS_MESSAGE
