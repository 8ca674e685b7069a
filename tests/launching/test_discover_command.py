import json

from known_cases import FOLDER
from real_data import real

MATTER = (FOLDER / "producer-hides-some.csv", "--id", "id", "--label", "label", "--truth", "truth")


def test_the_requesters_folder_names_no_withheld_document(disclose, tmp_path):
    ended = disclose(
        "discover", *MATTER[:-2], "--sample", 60, "--seed", 1, "--json", "--out", tmp_path
    )
    report = json.loads(ended.out)
    assert len(report["sample"]) == 60
    assert set(report.pop("sample")) - set(report["disclosed"])
    assert set(report["produced"]) <= set(report["disclosed"])
    assert json.loads((tmp_path / "report.json").read_text()) == report


def test_a_sample_of_one_class_is_explained(disclose):
    ended = disclose("discover", *MATTER, "--sample", 1, "--engine", "plaintext")
    assert ended.status == 0
    assert "one class only" in ended.out
    assert "WAS NOT SEARCHED" in " ".join(ended.out.split())


def test_banknotes_with_a_quadratic_kernel(disclose):
    table = real("tabular/banknote_authentication.csv"), "--no-header", "--label", 5
    options = "--sample", 400, "--seed", 1, "--kernel", "poly:2", "--json"
    joint, alone = (
        json.loads(disclose("discover", *table, *options, *how).out)
        for how in (["--security", "passive"], ["--single-party"])
    )
    assert joint["outcome"] == "verified"
    assert joint["produced"] == alone["produced"]
