"""One loader reads every format, for numbers, labels and bounds alike."""

import io
import json

import openpyxl
import pytest

from launch.cli.options import Source
from launch.cli.source import load_source
from protocol.errors import BadInput
from protocol.progress import silent
from protocol.tables import labelled_rows, read_bounds, read_table

ROWS = [["id", "x", "y", "label"], ["a", 1.234, -2, "yes"], ["b", 0.125, 3000, "no"]]


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets, 1):
        sheet = book.create_sheet(f"s{number}")
        for row in rows:
            sheet.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


def json_lines(rows):
    return "\n".join(json.dumps(dict(zip(rows[0], row, strict=True))) for row in rows[1:]).encode()


def load_file(rows):
    return "\r\n".join("\x14".join(f"þ{cell}þ" for cell in row) for row in rows).encode()


FORMATS = [workbook, json_lines, load_file]


@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize("save", FORMATS)
def test_numbers_and_labels(save, fixed):
    table = read_table(save(ROWS), "t", expect=["id", "label"], fixed=fixed)
    rows = labelled_rows(table, label="label", id="id")
    assert (rows.ids, rows.columns, rows.notes) == (["a", "b"], ["x", "y"], ())
    assert rows.features.tolist() == [[1.234, -2], [0.125, 3000]]
    assert rows.labels.tolist() == [True, False]


@pytest.mark.parametrize("save", FORMATS)
def test_bounds(save):
    assert read_bounds(save([["column", "low", "high"], ["x", 0, 2.5]]), "b") == {"x": (0, 2.5)}


@pytest.mark.parametrize("save", [workbook, json_lines])
def test_a_number_typed_as_text_never_changes_a_stored_one(save):
    data = save([["x", "y"], [1.234, 1], ["0,5", 2]])
    with pytest.raises(BadInput, match="'0,5' has a comma"):
        read_table(data, "t").numbers("x")
    assert read_table(data, "t", decimal=",").numbers("x").tolist() == [1.234, 0.5]


def test_another_sheet_is_noted_and_no_cell_chooses_a_fixed_one():
    data = workbook([["x", "z"], [7, 8]], ROWS)
    assert read_table(data, "t", expect=["label"]).notes == ("t: the sheet 's1' is not read",)
    with pytest.raises(BadInput, match="no header names 'label'"):
        read_table(data, "t", expect=["label"], fixed=True)


def test_no_row_sets_the_order_of_fixed_json_columns():
    rows = b'{"y":1,"x":2}\n', b'{"x":3,"y":4}\n'
    for data in (rows[0] + rows[1], rows[1]):
        assert read_table(data, "t", fixed=True).columns == ["x", "y"]


def test_a_workbook_of_numbers_runs_as_its_csv_does(disclose, tmp_path):
    rows = [["id", "x", "label"], *([f"d{x}", x + 0.5, int(x > 5)] for x in range(12))]
    (tmp_path / "t.xlsx").write_bytes(workbook(rows))
    (tmp_path / "t.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    options = "--id", "id", "--label", "label", "--engine", "plaintext", "--json"
    xlsx, csv = (disclose("run", tmp_path / name, *options) for name in ("t.xlsx", "t.csv"))
    assert (xlsx.status, csv.status) == (0, 0)
    assert json.loads(xlsx.out)["disclosed"] == json.loads(csv.out)["disclosed"]


def test_categories_load_with_and_without_labels(tmp_path, capsys):
    (bare := tmp_path / "bare.csv").write_text("sex,x\nM,1\nF,2\nM,3\n")
    (labelled := tmp_path / "labelled.csv").write_text("sex,x,label\nM,1,1\nF,2,0\nM,3,1\n")
    without = load_source(bare, Source(), silent).inputs.producer.corpus()
    with_ = load_source(labelled, Source("label"), silent).inputs.producer.corpus()
    assert with_.featuriser.columns == without.featuriser.columns == ("sex=F", "sex=M", "x")
    assert with_.features.tolist() == without.features.tolist()
    assert capsys.readouterr().err.count("each value of 'sex' is a feature") == 2


@pytest.mark.parametrize("label", [None, "label"])
def test_ids_are_never_taken_for_categories(label):
    table = read_table(b"name,x,label\na,1,1\nb,2,0\nc,3,1\n", "t")
    with pytest.raises(BadInput, match=r"column 'name'.*name it with `id`"):
        labelled_rows(table, label=label, categories=True)
