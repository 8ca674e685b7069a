"""Custodians, duplicates, families and scope, through the commands."""

import csv
import json

import pytest

from protocol.documents.collection import load_collection
from protocol.documents.intake import joined, take_in

PLAIN = "--engine", "plaintext", "--dimensions", 4


@pytest.fixture
def sources(make, save, tmp_path):
    """Ann has messages 0 to 19, and Bob 10 to 29. Every third is about a fire."""
    for name, numbers in (("ann", range(20)), ("bob", range(10, 30))):
        for at in numbers:
            words, label = ("fire smoke alarm", 1) if at % 3 == 0 else ("lunch soup menu", 0)
            headers = {"Date": f"{at + 1} Jan 2001 10:00 +0000", "Received": f"by {name}"}
            save(
                f"{name}/{at:02}.eml",
                make.mail("Note", f"{words} n{at}", **headers, Hot=str(label)),
            )
    return f"Ann={tmp_path / 'ann'}", f"Bob={tmp_path / 'bob'}", "--label", "Hot"


def test_a_duplicate_is_one_document_with_all_its_custodians(disclose, sources, tmp_path):
    ended = disclose("run", *sources, *PLAIN, "--out", out := tmp_path / "out", "--json")
    assert json.loads(ended.out)["documents"] == 30
    with (out / "index.csv").open(encoding="utf-8-sig") as file:
        lines = {line["DOCID"]: line for line in csv.DictReader(file)}
    assert [
        lines[name]["ALLCUSTODIANS"] for name in ("Ann/03.eml", "Ann/12.eml", "Bob/21.eml")
    ] == [
        "Ann",
        "Ann; Bob",
        "Bob",
    ]
    assert disclose("verify", out).status == 0


@pytest.mark.parametrize(
    "change", [{"body": "Rye is dear."}, {"Cc": "cy@example.com"}, {"attach": [("a.bin", b"\0")]}]
)
def test_messages_that_differ_in_content_stay_apart(make, save, tmp_path, change):
    save("mail/a.eml", make.mail())
    save("mail/b.eml", make.mail(X_Folder="Sent").replace(b"\n", b"\r\n"))
    save("mail/c.eml", make.mail(**change))
    assert take_in(load_collection(tmp_path / "mail")).groups == [[0, 1], [2]]


def test_labels_that_conflict_are_shown_and_count_as_responsive(disclose, sources, tmp_path):
    copy = tmp_path / "bob/10.eml"
    copy.write_bytes(copy.read_bytes().replace(b"Hot: 0", b"Hot: 1"))
    ended = disclose("run", *sources, *PLAIN, "--json")
    assert "'Bob/10.eml' say responsive and 'Ann/10.eml' not" in ended.err
    assert "Ann/10.eml" in json.loads(ended.out)["disclosed"]


def test_the_report_counts_what_the_scope_left_out(disclose, sources, tmp_path):
    scope = "--custodian", "ann", "--dates", "2001-01-03..", "--term", "smok*", "--term", "n4"
    ended = disclose("run", *sources, *PLAIN, *scope, "--out", out := tmp_path / "out")
    report = json.loads((out / "report.json").read_text())
    assert report["left_out"] == {"custodians": 10, "dates": 2, "terms": 11, "earlier": 0}
    assert report["documents"] == 7
    for text in (ended.out, disclose("verify", out).out, (out / "report.html").read_text()):
        assert "no guarantee covers them" in " ".join(text.split())


def test_what_cannot_be_tested_stays_in_scope(disclose, sources, save, make):
    save("ann/scan.eml", make.mail("Note", "See this.", [("a.bin", b"\0\1")], Hot="0"))
    scope = "--dates", "2001-01-01..2001-01-30", "--term", "fire"
    assert json.loads(disclose("plan", *sources, *scope, "--json").out)["documents"] == 11


def test_a_misspelt_custodian_is_refused(disclose, sources):
    ended = disclose("plan", *sources, "--custodian", "Anne")
    assert (ended.status, "they are 'Ann', 'Bob'" in ended.err) == (2, True)


def test_the_plan_says_what_was_read_and_what_was_not(disclose, sources, save):
    save("bob/broken.docx", b"PK\3\4 cut short")
    read = json.loads(disclose("plan", *sources, "--json").out)["read"]
    lines = [
        (one["custodian"], one["kind"], one["documents"], one["no_text"]) for one in read["lines"]
    ]
    assert lines == [("Ann", "message", 20, 0), ("Bob", "docx", 1, 1), ("Bob", "message", 20, 0)]
    assert {one["kind"]: one["ids"] for one in read["gaps"]}["unreadable"] == ["Bob/broken.docx"]
    assert read["merged"] == 10


def test_a_load_file_keeps_its_natives_families_and_custodians(make, save):
    save("volume/NATIVES/1.eml", make.mail())
    save("volume/NATIVES/2.docx", make.docx("Ninety days"))
    save("volume/TEXT/3.txt", "Lunch at noon")
    rows = [
        ["BEGDOC", "BEGATTACH", "CUSTODIAN", "NATIVEPATH", "TEXTPATH"],
        ["A1", "A1", "Ann; Bob", "NATIVES\\1.eml", ""],
        ["A2", "A1", "Ann", "natives\\2.DOCX", ""],
        ["A3", "", "Cy", "", "TEXT\\3.txt"],
    ]
    path = save("volume/DATA/load.dat", "\r\n".join("\x14".join(f"þ{c}þ" for c in r) for r in rows))
    taken = take_in(
        joined([("", load_collection(path, text=["TEXTPATH"], id="BEGDOC"))])
    ).collection
    assert [(one.id, one.about.custodians) for one in taken.documents] == [
        ("A1", ("Ann", "Bob")),
        ("A3", ("Cy",)),
    ]
    assert all(words in taken.texts[0] for words in ("Wheat is dear", "Ninety days"))
