import numpy as np
import pytest
from scipy.spatial.distance import cdist

from protocol.features.table import fit_feature_map
from protocol.policies.proceedings import draw_sample

VALUES = np.random.default_rng(0).normal(size=(30, 3))


@pytest.mark.parametrize("degree", [1, 2, 5])
def test_monomials_give_the_polynomial_kernel(degree):
    monomials = fit_feature_map(f"poly:{degree}", VALUES)
    mapped, scaled = monomials.apply(VALUES), (VALUES - monomials.centres) / monomials.radii
    assert np.allclose(mapped @ mapped.T + 1, (1 + scaled @ scaled.T) ** degree, rtol=1e-12)


def test_random_features_approach_the_gaussian_kernel():
    mapped = fit_feature_map("rbf:0.3:1024", VALUES).apply(VALUES)
    error = mapped @ mapped.T - np.exp(-0.3 * cdist(VALUES, VALUES, "sqeuclidean"))
    assert np.abs(error).max() < 4 / np.sqrt(1024)


@pytest.mark.parametrize("kernel", ["poly:3", "rbf:2"])
def test_a_row_alone_maps_to_the_same_bits(kernel):
    feature_map = fit_feature_map(kernel, VALUES)
    singly = [feature_map.apply(row[None])[0] for row in VALUES]
    assert np.array_equal(singly, feature_map.apply(VALUES))


def test_samples_are_uniform():
    draws = [tuple(draw_sample(coin.to_bytes(32), 5, 2)) for coin in range(3000)]
    _, counts = np.unique(draws, axis=0, return_counts=True)
    assert len(counts) == 10
    assert ((counts - 300) ** 2 / 300).sum() < 27.9  # χ² with 9 degrees of freedom, at 0.1%
