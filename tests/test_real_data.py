"""The World Bank's fertility rates, as shipped with statsmodels. The table has real gaps."""

import numpy as np
import pytest
from statsmodels.datasets import fertility
from support import METHOD_NAMES, allow_empty_slices, assert_same, quietly

import nanstats

pytestmark = allow_empty_slices


@pytest.fixture(scope="module")
def rates():
    table = fertility.load_pandas().data.set_index("Country Name").loc[:, "1960":]
    assert table.isna().all(axis=0).any()
    assert table.isna().all(axis=1).any()
    return table


@pytest.mark.parametrize("axis", [0, 1])
def test_medians_match_numpy_and_pandas(kernels, rates, axis):
    ours = nanstats.nanmedian(rates, axis)
    assert_same(ours, quietly(np.nanmedian, rates, axis))
    assert_same(ours, quietly(rates.median, axis=axis).to_numpy())


@pytest.mark.parametrize("axis", [0, 1, None])
@pytest.mark.parametrize("method", METHOD_NAMES)
def test_percentiles_match_numpy(kernels, rates, axis, method):
    q = [2.5, 25, 50, 75, 97.5]
    ours = nanstats.nanpercentile(rates, q, axis, method=method)
    assert_same(ours, quietly(np.nanpercentile, rates, q, axis, method=method))
