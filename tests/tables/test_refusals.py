"""A table that cannot be read for certain gets one message, with the place and the cause."""

import gzip

import pytest

from protocol.errors import BadInput
from protocol.tables import labelled_rows, limits, read_table

TOP = b"id,x,label\na,1,1\n"
REFUSALS = {
    "empty file": (b" \n", "t.csv: the file is empty"),
    "no rows": (b"id,x,label\n,,\n", "line 1: there are no rows"),
    "no features": (b"id,label\na,1\n", "line 1: no column is left"),
    "missing column": (b"id,x,y\na,1,1\n", "no column 'label'; the columns are 'id', 'x', 'y'"),
    "unknown separator": (b"id:x:label\na:1:1\n", "commas, semicolons or tabs"),
    "repeated name": (b"id,x,x,label\na,1,2,1\n", "line 1, column 'x': columns 2 and 3"),
    "unnamed feature": (b",id,x,label\n0,a,1,1\n", "pass `id='column1'`"),
    "short row": (TOP + b"\nb,0\n", "line 4: the row ('b', '0') ends at column 2, but line 1"),
    "long row": (TOP + b"b,1,000,0\n", "line 3: the row ('b', '1', '000' and 1 more) ends"),
    "shifted row with a blank label": (TOP + b"b,1,000,\n", "line 3: the row"),
    "value past the header": (b"id,x,label,\na,1,1,\nb,1,0,1\n", "line 3, column 'column4': '1'"),
    "unclosed quote": (TOP + b'"b,2,1\nc,3,0\n', "line 3: a quote"),
    "unclosed quote in the header": (b'id,"x,label\na,1,1\n', "line 1: a quote"),
    "unclosed quote in a long file": (TOP + b'"' + b"b,2,1\n" * 30_000, "line 3: a quote"),
    "two stray quotes": (TOP + b'"b,2,1\nc",3,0\n', "line 3, column 'id': 'b,2,1\\nc' spans"),
    "row above the header": (b"z,9,1\n" + TOP, "line 1: this row ('z', '9', '1') looks like data"),
    "repeated header": (TOP + TOP.replace(b"a,", b"b,"), "line 3, column 'label'"),
    "totals": (TOP + b"Total,1,1\n", "line 3, column 'id': 'Total' looks like a row of totals"),
    "empty id": (TOP + b",2,0\n", "line 3, column 'id': the id is empty"),
    "repeated id": (TOP + b"a ,2,0\n", "line 3, column 'id': the id 'a' is also on line 2"),
    "empty feature": (b"sep=,\rTitle\r\n\n" + TOP + b"b,,0\n", "line 6, column 'x': the cell is"),
    "workbook": (b"PK\x03\x04\x14\0", "no XLSX workbook, or a damaged one"),
    "binary": (b"\x89PNG\r\n\x1a\n\0\0", "binary data"),
    "nul": (TOP + b"b,2\0,0\n", "line 3: this is binary data"),
    "undefined byte": (TOP + b"\x81,2,0\n", "line 3: this is binary data or damaged text"),
    "cut utf-16": (TOP.decode().encode("utf-16")[:-1], "line 2: this is binary data or damaged"),
    "cut gzip": (gzip.compress(TOP)[:-5], "cut short or damaged"),
    "damaged gzip": (gzip.compress(TOP)[:10] + b"\xff" * 20, "cut short or damaged"),
}


def load(data):
    return labelled_rows(read_table(data, "t.csv", expect=["id", "label"]), label="label", id="id")


@pytest.mark.parametrize("case", REFUSALS)
def test_refusal_names_place_and_cause(case):
    data, expected = REFUSALS[case]
    with pytest.raises(BadInput, match=r"^t\.csv[,:] [^\n]+$") as refusal:
        load(data)
    assert expected in str(refusal.value)


@pytest.mark.parametrize(
    ("data", "label"),
    [
        (b"5,6,1\n7,8,0\n", "3"),
        (b"5,6,1\n7,3,0\n9,9,1\n", "3"),
        (b"5,6,g\n7,8,h\n9,9,g\n", "3"),
        (b"5,6,g\n7,8,h\n9,9,g\n", "g"),
    ],
)
def test_a_document_is_never_taken_for_the_header(data, label):
    with pytest.raises(BadInput, match=r"line 1: .*`header=False`"):
        read_table(data, "t.csv", expect=[label])


def test_lines_are_physical_when_cells_span_several():
    table = read_table(b'body,x\n"a\r\nb",1\n"c\nd\ne",oops\n', "t.csv")
    with pytest.raises(BadInput, match="line 6, column 'x'"):
        table.numbers("x")


def test_one_column_cannot_be_id_and_label():
    with pytest.raises(BadInput, match="both ids and labels"):
        labelled_rows(read_table(TOP, "t.csv"), label="label", id="LABEL")


@pytest.mark.parametrize(
    ("limit", "size"),
    [
        ("MAX_BYTES", 26),
        ("MAX_ROWS", 2),
        ("MAX_BLANK_ROWS", 3),
        ("MAX_CELLS", 6),
        ("MAX_ROW_CHARACTERS", 11),
    ],
)
def test_limits_are_exact(monkeypatch, limit, size):
    data = TOP + b"\n\n\nb,2,0\n"
    monkeypatch.setattr(limits, limit, size)
    assert load(data).ids == ["a", "b"]
    monkeypatch.setattr(limits, limit, size - 1)
    with pytest.raises(BadInput, match=f"(limit of|more than) {size - 1} "):
        load(data)


def test_the_feature_limit_is_exact():
    def wide(features):
        names = ",".join(f"x{position}" for position in range(features))
        return f"id,label,{names}\na,1{',0' * features}\n".encode()

    assert load(wide(1024)).features.shape == (1, 1024)
    for features in (1025, 5000):
        with pytest.raises(BadInput, match="limit of 1,024 features"):
            load(wide(features))


def test_a_gzip_bomb_is_not_read_to_its_end(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 2**20)
    with pytest.raises(BadInput, match="larger than the limit"):
        load(gzip.compress(b"0" * 2**23) + b"damage that is never reached")
