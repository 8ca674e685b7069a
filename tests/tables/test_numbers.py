"""Numbers are read under one decimal mark, which is never guessed."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protocol.errors import BadInput
from protocol.tables import read_table


def read(*cells, separator=";", decimal=None):
    text = f"n{separator}x\n" + "".join(f'0{separator}"{cell}"\n' for cell in cells)
    return read_table(text.encode(), "t.csv", decimal=decimal).numbers("x").tolist()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["+1", "-.5", "2.", "1E3", " 7 "], [1, -0.5, 2, 1000, 7]),
        (["1,5e-1", "\u22122"], [0.15, -2]),
        (["1,234", "0,500"], [1.234, 0.5]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1.234", "2.000,5"], [1234, 2000.5]),
        (["1.234", "1.000.000"], [1234, 1e6]),
        (["1\u00a0234,5", "1'000"], [1234.5, 1000]),
        (["1000000000000000", "-999999999999999"], [1e15, 1 - 1e15]),
    ],
)
def test_spellings(cells, values):
    assert read(*cells) == values


@pytest.mark.parametrize(
    "cell",
    ["nan", "-inf", "n/a", "1_0", "1 2", "1,23,4", "1,000 000.5.", "5%", "(5)", "5-", "10²", "e"],
)
def test_what_is_not_a_number(cell):
    with pytest.raises(BadInput, match=r"line 3, column 'x': .* is not a finite number"):
        read("1", cell)


@pytest.mark.parametrize("cell", ["1000000000000001", "-2e15", "1e999"])
def test_magnitude_is_limited(cell):
    with pytest.raises(BadInput, match=r"line 2, column 'x': .* is past the limit"):
        read(cell)


@pytest.mark.parametrize(
    ("cell", "separator", "with_point", "with_comma"),
    [("1,234", ";", 1234, 1.234), ("1,234", ",", 1234, 1.234), ("1.234", "\t", 1.234, 1234)],
)
def test_two_readings_need_the_option(cell, separator, with_point, with_comma):
    with pytest.raises(BadInput, match=rf"line 3, column 'x'.*`decimal='\.'` for {with_point},"):
        read("7", cell, separator=separator)
    assert read(cell, separator=separator, decimal=".") == [with_point]
    assert read(cell, separator=separator, decimal=",") == [with_comma]


def test_commas_between_cells_imply_decimal_points():
    assert read("1.234", separator=",") == [1.234]


def test_another_column_may_settle_the_mark():
    table = read_table(b"x;y\n1.234;0,5\n", "t.csv")
    assert table.matrix(["x", "y"]).tolist() == [[1234, 0.5]]


def test_a_cell_with_the_other_mark_is_refused():
    with pytest.raises(BadInput, match=r"line 3.*'2\.5' .* comma set by '1,5' on line 2"):
        read("1,5", "2.5")
    with pytest.raises(BadInput, match="point set by `decimal`"):
        read("1,5", decimal=".")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e15, 1e15), min_size=1), st.sampled_from(["{!r}", "{:,}"]))
def test_floats_come_back_exactly(values, form):
    cells = [form.format(value) for value in values]
    assert read(*cells, decimal=".") == values
    assert (
        read(*(cell.translate(str.maketrans(".,", ",.")) for cell in cells), decimal=",") == values
    )
