import math

import numpy as np
import pytest

from plaintext_ref.rados.crafting import rados, reconstruct, recover_signs, uniform_masks


@pytest.mark.parametrize("count", [40, 100, 150, 200, 260])
def test_the_error_is_the_root_of_the_share_of_missing_equations(count):
    random = np.random.default_rng(count)
    table, masks = random.normal(size=(200, 40)), uniform_masks(count, 200, random)
    error = np.linalg.norm(reconstruct(masks, rados(table, masks)) - table) / np.linalg.norm(table)
    assert error == pytest.approx(math.sqrt(max(0, 1 - count / 200)), rel=0.05, abs=1e-8)


@pytest.mark.parametrize(
    ("count", "deviation", "falls"), [(30, 0, False), (95, 0, True), (300, 1, True)]
)
def test_a_binary_column_falls_once_there_are_enough_rados(count, deviation, falls):
    random = np.random.default_rng(count)
    signs, masks = random.choice([-1, 1], 150), uniform_masks(count, 150, random)
    recovered = recover_signs(masks, masks @ signs + random.normal(0, deviation, count))
    assert set(recovered) == {-1, 1}
    assert (recovered == signs).all() == falls


def test_refusals():
    masks = np.eye(2, dtype=bool)
    with pytest.raises(ValueError, match="2 masks for 1 rados"):
        reconstruct(masks, [[1.0]])
    with pytest.raises(ValueError, match="NaN"):
        recover_signs(masks, [1, np.nan])
