"""The World Bank's fertility rates, and Keeling and Whorf's weekly CO2 at Mauna Loa.

statsmodels ships both, and both have real gaps.
"""

import numpy as np
import pytest
from statsmodels.datasets import co2, fertility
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
    if method == "closest_observation" and np.__version__ == "2.0.0":
        pytest.skip("this NumPy rounds a tie to the wrong side")
    q = [2.5, 25, 50, 75, 97.5]
    ours = nanstats.nanpercentile(rates, q, axis, method=method)
    assert_same(ours, quietly(np.nanpercentile, rates, q, axis, method=method))


@pytest.mark.parametrize("window", [4, 52, 521])
@pytest.mark.parametrize("center", [False, True])
def test_moving_quantiles_match_pandas(kernels, window, center):
    series = co2.load_pandas().data.co2
    assert series.isna().any()
    for min_count in (None, 1, 3):
        rolling, options = series.rolling(window, min_count, center), {"center": center}
        ours = nanstats.move_median(series, window, min_count, **options)
        assert_same(ours, rolling.median().to_numpy())
        for method in ("linear", "lower", "higher", "midpoint", "nearest"):
            ours = nanstats.move_quantile(series, 0.9, window, min_count, method=method, **options)
            np.testing.assert_allclose(ours, rolling.quantile(0.9, method), 1e-15)


def test_grouped_quantiles_match_pandas(kernels):
    series = co2.load_pandas().data.co2
    months = series.index.month - 1
    assert_same(
        nanstats.group_nanmedian(series, months), series.groupby(months).median().to_numpy()
    )
    theirs = series.groupby(months).quantile([0.1, 0.9]).unstack().T
    np.testing.assert_allclose(
        nanstats.group_nanquantile(series, months, [0.1, 0.9]), theirs, 1e-15
    )
