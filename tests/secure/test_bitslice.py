"""Bit planes, against shifts and masks."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mpc.circuits.compare import LANES, into_lanes, out_of_lanes, transpose


@pytest.mark.parametrize(("count", "columns"), [(1, 1), (64, 1), (65, 2)])
def test_lanes_are_padded_with_zeros_to_whole_columns(words, count, columns):
    values = words(count)
    lanes = into_lanes(values)
    assert lanes.shape == (LANES, columns)
    assert lanes.reshape(-1).tolist() == [*values, *[0] * (LANES * columns - count)]


@pytest.mark.parametrize("count", [1, 63, 64, 65, 512 * LANES, 512 * LANES + 1])
def test_plane_k_holds_bit_k_of_every_value(words, count):
    values = words(count)
    planes = transpose(into_lanes(values))
    for bit in range(LANES):
        assert_array_equal(out_of_lanes(planes[bit], count), (values >> bit) & 1)


@pytest.mark.parametrize("order", ["C", "F"])
def test_transposing_is_its_own_inverse_and_leaves_its_input_alone(words, order):
    original = words(LANES, 5)
    lanes = np.array(original, order=order)
    planes = transpose(lanes)
    assert_array_equal(lanes, original)
    assert_array_equal(transpose(planes), original)
