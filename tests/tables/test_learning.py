"""Features by name, classes from a threshold, and public bounds."""

import pytest

from protocol.errors import BadInput
from protocol.tables import class_labels, feature_names, feature_values, read_bounds, read_table


def table(text, name="a.csv"):
    return read_table(text.encode(), name, expect=["y"])


def owners(*texts):
    return [table(text, f"{name}.csv") for name, text in zip("abc", texts, strict=False)]


def words(start, stop):
    return "c,y\n" + "".join(f"w{n},1\n" for n in range(start, stop))


def test_owners_pool_their_categories_in_any_column_order():
    a, b = owners("sex,x,y\nM,1,1\nF,2,0\n", "y,id,X,sex\n1,k,3,I\n")
    names = feature_names([a, b], ["Y", None, "id"])
    assert names == ["sex=F", "sex=I", "sex=M", "x"]
    assert feature_values(a, names).tolist() == [[0, 0, 1, 1], [1, 0, 0, 2]]
    assert feature_values(b, ["sex=M", "x", "sex=I"]).tolist() == [[0, 3, 1]]


def test_names_and_values_may_hold_an_equals_sign():
    one = table("a=b,c,y\n<=low,x,1\nhigh,Z,0\n")
    names = feature_names([one], ["y"])
    assert names == ["a=b=<=low", "a=b=high", "c=Z", "c=x"]
    assert feature_values(one, names).tolist() == [[1, 0, 0, 1], [0, 1, 1, 0]]


def test_64_categories_are_allowed():
    assert len(feature_names(owners(words(0, 40), words(30, 64)), ["y"])) == 64


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["x,y\n1,1\nten,0\n"], "line 3, column 'x': 'ten' is not a finite"),
        (["x,y\nNaN,1\n2,0\n"], "line 2, column 'x': 'NaN' is not a finite"),
        (["x,y\n1,1\n", "x,y\nten,1\n"], "b.csv, line 2, column 'x': 'ten'"),
        (["x,y\nnan,1\n-inf,0\nN/A,1\nn-a,1\n"], "line 2, column 'x': 'nan' is not a finite"),
        (["x,y\n5%,1\n$6,0\n"], "line 2, column 'x': '5%' is not a finite"),
        (["c,y\nM,1\nF,0\n7,1\n"], "line 4, column 'c': '7' is a number among words"),
        (["c,y\nM,1\n,0\n"], "line 3, column 'c': the cell is empty"),
        (['c,y\n"M,1\nF",0\n'], "line 2, column 'c': .*spans lines"),
        ([words(0, 40), words(40, 65)], "b.csv, line 26, column 'c': .*`exclude`"),
        (
            ["x,y\n1,1\n", "z,y\n1,1\n", "x,w,y\n1,1,1\n"],
            "a.csv: b.csv lacks 'x' and adds 'z'; c.csv adds 'w'",
        ),
        (["x,z\n1,1\n"], "no column 'y'"),
        (["c,y\nMale,1\n", "c,y\nMALE.,1\n"], "b.csv, line 2, .*nearly the category 'Male'"),
        (["c,y\nM,1\nF,0\nTotal,1\n"], "line 4, column 'c': .*row of totals"),
        (["y\n1\n"], "no column is left"),
        ([",x,y\n0,1,1\n"], "`exclude` column1"),
        (["c,c=M,y\nM,1,1\n"], "'c=M' collides"),
        (["a,a=b,y\nb=c,c,1\n"], "'a=b=c' collides"),
        ([], "no table"),
    ],
)
def test_refused_features(texts, message):
    with pytest.raises(BadInput, match=message):
        feature_names(owners(*texts), ["y"])


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["z"], "line 1: there is no column 'z'"),
        (["z=M"], "line 1: there is no column 'z'"),
        (["c=M"], "line 3, column 'c': 'F' is not a known category"),
        (["c"], "line 2, column 'c': 'M' is not a finite number"),
        (["x", "X"], "name the same feature"),
    ],
)
def test_refused_values(names, message):
    with pytest.raises(BadInput, match=message):
        feature_values(table("c,x,y\nM,1,1\nF,2,0\n"), names)


def test_classes():
    one = table("x,y\n1,-1\n2,0\n3,2.5\n")
    assert class_labels(one, "y", positive_from=0).tolist() == [False, True, True]
    assert class_labels(one, "y", "0").tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positive": "1", "positive_from": 0}, "not both"),
        ({"positive_from": float("nan")}, "must be a finite number"),
        ({"positive_from": float("inf")}, "must be a finite number"),
        ({"positive_from": 1}, "line 3, column 'y': the label 'NaN'"),
    ],
)
def test_refused_classes(options, message):
    with pytest.raises(BadInput, match=message):
        class_labels(table("x,y\n1,1\n2,NaN\n"), "y", **options)


def test_bounds_keep_the_order_of_the_file():
    bounds = read_bounds(b"High;Column;Low\n1,5;low;-1\n1;1=M;0\n9;2;3\n8;total;0\n", "b.csv")
    assert list(bounds) == ["low", "1=M", "2", "total"]
    assert list(bounds.values()) == [(-1, 1.5), (0, 1), (3, 9), (0, 8)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (b"x,0,1\nx,0,2\n", "line 3, column 'column': 'x' is also on line 2"),
        (b"x,1,1\n", "line 2, column 'high': 'x' needs low < high"),
        (b"x,0,inf\n", "line 2, column 'high': 'inf' is not a finite"),
        (b",0,1\n", "line 2, column 'column': the name is empty"),
        (b"", "no rows"),
    ],
)
def test_refused_bounds(rows, message):
    with pytest.raises(BadInput, match=message):
        read_bounds(b"column,low,high\n" + rows, "b.csv")
