import csv
import json

import pytest
from known_cases import load_case

from launch.production.verify import verify


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("name", ["lattice", "producer-hides-all"])
def test_it_holds_the_disclosed_rows_and_nothing_withheld(run_case, tmp_path, name):
    case, out = load_case(name), tmp_path / "new" / "production"
    ended = run_case(name, "--out", out, "--json", "--engine", "plaintext")
    table = dict(zip(case.ids, case.features.astype(str).tolist(), strict=True))
    assert rows(out / "documents.csv") == [
        ["id", "x1", "x2"],
        *([id_, *table[id_]] for id_ in case.disclosed),
    ]
    assert json.loads((out / "report.json").read_text()) == json.loads(ended.out)
    assert verify(out) == []
    everything = "".join(path.read_text(encoding="utf-8") for path in out.iterdir())
    assert [id_ for id_ in case.ids if id_ in everything] == case.disclosed


def test_formulas_stay_text_and_numbers_stay_numbers(run_text, tmp_path):
    ids = ["=1+1", "+1", "-1", "@SUM(A1)", "'quoted"]
    table = "id,=x,label\n" + "".join(f"{id_},-2.5,1\n" for id_ in ids)
    assert run_text(table, "--id", "id", "--out", tmp_path / "out").status == 0
    documents, review = (rows(tmp_path / "out" / name) for name in ("documents.csv", "review.csv"))
    assert documents == [["id", "'=x"], *([f"'{id_}", "-2.5"] for id_ in ids)]
    assert [row[0] for row in review[1:]] == [f"'{id_}" for id_ in ids]


def test_numbers_come_out_as_they_went_in(run_text, tmp_path):
    numbers = ["7", "0.1", "123456789012.5", "-1e-07"]
    run_text("x,label\n" + "".join(f"{x},1\n" for x in numbers), "--out", tmp_path / "out")
    assert [row[1] for row in rows(tmp_path / "out" / "documents.csv")[1:]] == numbers


def test_a_feature_named_id_keeps_its_name(run_text, tmp_path):
    run_text("ID,label\n7,1\n", "--out", tmp_path / "out")
    assert rows(tmp_path / "out" / "documents.csv") == [["document id", "ID"], ["1", "7"]]


@pytest.mark.parametrize(("name", "complaint"), [(".", "not empty"), ("old.csv", "as a folder")])
def test_earlier_files_are_never_touched(run_case, tmp_path, name, complaint):
    (tmp_path / "old.csv").write_text("earlier")
    ended = run_case("lattice", "--out", tmp_path / name)
    assert ended.status == 2
    assert complaint in ended.err
    assert "Starting the roles" not in ended.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
