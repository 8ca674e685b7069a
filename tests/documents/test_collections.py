import csv
import gzip
import json
import os
import random
from collections import Counter
from contextlib import suppress

import openpyxl
import pytest

from protocol.documents import limits
from protocol.documents.collection import is_collection, load_collection
from protocol.documents.extracted import UNOPENED
from protocol.errors import BadInput

ENVELOPE = b"From zoe@example.com Mon Jan  5 10:00:00 2015\n"


def ids(collection):
    return [document.id for document in collection.documents]


def notices(collection):
    return {(notice.id, notice.kind) for notice in collection.notices}


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize(("name", "pack"), [("Inbox", bytes), ("in.mbox.gz", gzip.compress)])
def test_mbox(make, save, newline, name, pack):
    messages = [make.mail(body="Well.\n\nFrom now on\nNote: rye"), make.mail()]
    data = b"".join(ENVELOPE + message + b"\n" for message in messages).replace(b"\n", newline)
    path = save(name, pack(data))
    assert is_collection(path)
    found = load_collection(path)
    assert ids(found) == ["1", "2"]
    assert b"".join(document.content for document in found.documents) == data
    assert "From now on" in found.texts[0]
    assert notices(found) == {("1", "From line")}


def test_folder(make, save, tmp_path):
    files = {
        "a.eml": ENVELOPE + make.mail() + b"\n" + ENVELOPE + make.mail(),
        "b.docx": make.docx("oats"),
        "box.mbox": ENVELOPE + make.mail(),
        "c.xlsx": make.zip({"xl/workbook.xml": ""}),
        "hot/cur/1420.M1.host:2,S": make.mail(),
        "in.zip": make.zip({"x/d.txt": "rye"}),
    }
    for name, content in files.items():
        save(name, content)
    (tmp_path / "link").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    found = load_collection(tmp_path, skip=[save("labels.csv", "id,label\n")])
    assert {document.id: document.kind for document in found.documents} == {
        "a.eml": "message",
        "b.docx": "docx",
        "box.mbox#1": "message",
        "c.xlsx": "xlsx",
        "hot/cur/1420.M1.host:2,S": "message",
        "in.zip/x/d.txt": "text",
    }
    assert found.folders[-2:] == ["hot", "x"]
    assert notices(found) == {("link", "skipped"), ("pipe", "skipped"), ("a.eml", UNOPENED)} | {
        ("c.xlsx", kind) for kind in ("no text", "unreadable")
    }


def test_member_names_are_only_ids(make, save, tmp_path):
    names = ["../up.txt", "a.txt", "./a.txt", "b\n\udcff.txt", "c" * 2000]
    path = save("in/a.tgz", make.tar([*((name, b"rye") for name in names), ("ln", None)], "w:gz"))
    found = load_collection(path)
    assert ids(found)[:4] == ["../up.txt", "a.txt", "a.txt~2", "b\\n\\udcff.txt"]
    assert len(ids(found)[4]) <= 1000
    assert notices(found) == {("a.txt~2", "renamed"), ("ln", "skipped")}
    assert set(tmp_path.rglob("*")) == {path, path.parent}


@pytest.mark.parametrize("size", [100, 514, 1024, 1100])
def test_a_cut_archive_is_refused_or_reported(make, save, tmp_path, size):
    path = save("a.tar", make.tar([("a.txt", b"rye"), ("b.txt", b"oats")])[:size])
    with pytest.raises(BadInput, match="cut short"):
        load_collection(path)
    assert ("a.tar", UNOPENED) in notices(load_collection(tmp_path))


def test_a_mailbox_that_is_none_is_reported(save):
    assert ("1", "From line") in notices(load_collection(save("a.mbox", "Subject: a\n\nrye")))


def test_a_damaged_length_in_a_zips_directory_hides_no_member(make, save):
    content = bytearray(make.zip({"a.txt": b"rye", "b.txt": b"oats"}))
    content[content.index(b"PK\x01\x02") + 33] = 1  # the first entry's comment gains 256 bytes
    with pytest.raises(BadInput, match="damaged"):
        load_collection(save("a.zip", content))


@pytest.mark.slow
def test_damaged_archives_lose_nothing_in_silence(make, save):
    files, chance = {"a.txt": b"rye", "é.eml": make.mail()}, random.Random(0)
    samples = {"a.zip": make.zip(files), "a.tar.xz": make.tar(files.items(), "w:xz")}
    loaded = Counter()
    for name, sample in list(samples.items()) * 400:
        content = bytearray(sample)
        content[chance.randrange(len(content))] = chance.randrange(256)
        with suppress(BadInput):
            is_collection(path := save(name, content))
            found = load_collection(path)
            loaded[name] += 1
            if found.documents[0].content != content and not found.notices:
                assert {one.content for one in found.documents} == set(files.values())
    assert all(0 < loaded[name] < 400 for name in samples)


def test_archive_limits(make, save, monkeypatch):
    data = make.zip({"a.txt": "a" * 100_000, "b.txt": "b"})
    path = save("big.zip", data)
    for _ in range(limits.MAX_NESTING):
        data = make.zip({"z.zip": data})
    deep = load_collection(save("deep.zip", data))
    assert ("z.zip/z.zip/z.zip/z.zip", UNOPENED) in notices(deep)
    for limit, value in (("MAX_MEMBERS", 1), ("MAX_TOTAL_BYTES", 50_000)):
        monkeypatch.setattr(limits, limit, value)
        with pytest.raises(BadInput, match=f"limit of {value:,}"):
            load_collection(path)


ROWS = [["id", "body", "label"], ["A1", 'Café, "dear"\nÞór', "yes"], ["A2", "", ""]]


@pytest.mark.parametrize("form", ["csv", "tsv", "jsonl", "xlsx", "utf-8", "utf-16", "cp1252"])
def test_records_are_alike_in_every_format(save, tmp_path, form):
    path = tmp_path / f"a.{form}"
    if form in ("csv", "tsv"):
        with path.open("w", encoding="utf-8") as file:
            csv.writer(file, delimiter="," if form == "csv" else "\t").writerows(ROWS)
    elif form == "jsonl":
        lines = (json.dumps(dict(zip(ROWS[0], row, strict=True))) for row in ROWS[1:])
        path = save("a.jsonl.gz", gzip.compress("\n".join(lines).encode()))
    elif form == "xlsx":
        book = openpyxl.Workbook()
        for row in ROWS:
            book.active.append(row)
        book.save(path)
    else:
        lines = ("\x14".join(f"þ{cell}þ" for cell in row).replace("\n", "®") for row in ROWS)
        path = save("a.dat", "\r\n".join(lines).encode(form))
    assert not is_collection(path)
    found = load_collection(path, text=["Body"], id="id")
    assert ids(found) == ["A1", "A2"]
    assert json.loads(found.documents[0].content) == {"body": ROWS[1][1]}
    assert found.texts == [ROWS[1][1], ""]
    guessed = {("a.dat", "guessed charset")} if form == "cp1252" else set()
    assert notices(found) == {("A2", "no text"), *guessed}


def test_long_cells_leave_the_limit_for_other_tables_alone(save):
    usual, text = csv.field_size_limit(), "rye " * 500_000 + "oats"
    assert load_collection(save("a.csv", f'n,body\n1,"{text}"'), text=["body"]).texts == [text]
    assert csv.field_size_limit() == usual


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"id":1,"body":"a"}\n\n{"id":', "line 3: this is not a JSON object"),
        ("a.jsonl", '{"id":1,"body":"a","body":""}', "line 1: the key 'body' occurs twice"),
        ("a.csv", "id,body\n1,a\n1,b", "line 3, column 'id': the id '1' is also"),
        ("a.csv", "id,text\n1,a", "there is no column 'body'"),
        ("a.dat", "þidþ\x14þbodyþ\nþ1þ\x14þa\nþ2þ\x14þbþ", "line 2"),
        ("a.xlsx", "PK\x03\x04", "no XLSX workbook"),
        ("a.eml", "Subject: a", "leave out `text`"),
    ],
)
def test_refusals(save, name, content, message):
    with pytest.raises(BadInput, match=message):
        load_collection(save(name, content), text=["body"], id="id")


def test_nothing_to_read(tmp_path):
    with pytest.raises(BadInput, match="no documents"):
        load_collection(tmp_path)
    with pytest.raises(BadInput, match="cannot be read"):
        load_collection(tmp_path / "absent")
