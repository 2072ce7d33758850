"""The compiled shortcuts. Each gives None unless the call is a plain one, on NumPy's arrays."""

import numpy as np

from nanstats import _cy

# A public function tries these itself. `torch.compile` cannot follow a tensor into a shortcut.
QUICK_TYPES = (np.ndarray, list)

quick_median = _cy.kernels.quick_median
quick_quantile = _cy.kernels.quick_quantile
quick_robust = _cy.kernels.quick_robust
quick_summary = _cy.kernels.quick_summary
quick_moving_median = _cy.kernels.quick_moving_median
quick_extremes = _cy.kernels.quick_extremes
quick_fill = _cy.kernels.quick_fill
quick_determinants = _cy.kernels.quick_determinants
