"""The compiled shortcuts. Each gives None unless the call is a plain one, on NumPy's arrays."""

import numpy as np

from nanstats import _cy

# A public function tries these itself. `torch.compile` cannot follow a tensor into a shortcut.
QUICK_TYPES = (np.ndarray, list)

quick_median = _cy.order.quick_median
quick_quantile = _cy.order.quick_quantile
quick_robust = _cy.order.quick_robust
quick_summary = _cy.accumulate.quick_summary
quick_moving_median = _cy.order.quick_moving_median
quick_extremes = _cy.elementwise.quick_extremes
quick_fill = _cy.elementwise.quick_fill
quick_determinants = _cy.linalg.quick_determinants
