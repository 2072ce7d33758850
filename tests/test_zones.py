"""Labels of several dimensions, and the robust statistics and products of groups."""

import numpy as np
import pytest
from support import assert_same, modest, quietly, rearranged

import nanstats

REDUCTIONS = {
    "group_sigma_clipped_stats": nanstats.sigma_clipped_stats,
    **{
        f"group_nan{name}": getattr(nanstats, f"nan{name}")
        for name in ("count", "prod", "std", "max", "argmin", "median", "mad")
    },
}


def check(rng, name, shape, axes, groups, dtype):
    a, labels = modest(rng, shape, dtype), rng.integers(-1, groups, [shape[i] for i in axes])
    a = 1 + np.tanh(a) / 9 if name.endswith("prod") and dtype[0] == "f" else a
    options = {"sigma": 1.5} if "sigma" in name else {} if "count" in name else {"fill_value": 1}
    ours = np.array(
        getattr(nanstats, name)(rearranged(rng, a), labels, axes, num_labels=groups, **options)
    )
    aligned = np.expand_dims(
        labels.transpose(np.argsort(axes)), [i for i in range(a.ndim) if i not in axes]
    )
    for group in np.unique(rng.integers(groups, size=3)):
        expected = np.array(
            quietly(REDUCTIONS[name], a, axis=axes, where=aligned == group, **options)
        )
        found = ours.take(group, min(axes) + ("sigma" in name))
        np.testing.assert_allclose(found, expected, 1e-6 if dtype == "f4" else 1e-12)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_each_group_is_a_reduction(backend, rng, name):
    for axes in (1,), (1, 2), (2, 0), (0, 1, 2):
        check(rng, name, (4, 9, 5), axes, 3, rng.choice(["f4", "f8", "i2"]))


@pytest.mark.parametrize("name", REDUCTIONS)
def test_in_every_layout(kernels, force_threads, rng, name):
    force_threads(3)
    for shape, axes in ((300, 500), (0, 1)), ((9, 40, 50), (1, 2)), ((20, 9, 60), (1, 0)):
        for groups in 2, 90:
            check(rng, name, shape, axes, groups, rng.choice(["f4", "f8", "i8"]))


def test_all_axes_and_the_wrong_ones():
    image, zones = np.arange(6).reshape(2, 3), np.array([[0, 1, 1], [0, 0, 2]])
    assert_same(nanstats.group_nansum(image, zones, None), np.array([7, 3, 5]))
    assert_same(nanstats.group_nanlast(image, zones.T, (1, 0)), np.array([4.0, 2, 5]))
    with pytest.raises(ValueError, match="one axis for each"):
        nanstats.group_nansum(image, zones)
    with pytest.raises(ValueError, match=r"shape \(3, 2\)"):
        nanstats.group_nansum(image, zones, (1, 0))
