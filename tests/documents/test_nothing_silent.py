"""Odd but ordinary files lose no text in silence, and small hostile ones cost little."""

import io
import tarfile

import pytest
from PIL import Image

from protocol.documents.collection import load_collection
from protocol.documents.extracted import UNOPENED
from protocol.documents.extraction import extract
from protocol.documents.intake import take_in
from protocol.documents.scope import Scope
from protocol.errors import BadInput
from protocol.sealing import Document


@pytest.fixture
def load(tmp_path):
    def call(files, source="", **options):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_collection(tmp_path / source, **options)

    return call


def test_a_memo_keeps_its_heading_and_meets_a_term_through_a_soft_hyphen(load):
    memo = "TO: All\nFROM: Ken\nDATE: 1 May 2001\nRE: The Raptor files\n\nToday."
    found = load({"memo.txt": memo, "b.txt": "Rap\xadtor", "c.txt": "Lunch"})
    kept = take_in(found, Scope(terms=("raptor",))).collection
    assert [one.id for one in kept.documents] == ["b.txt", "memo.txt"]


def test_references_that_were_joined_or_retyped(load):
    ris = "TY  - JOUR\nTI\xa0 – One\nAB  - a\nAB  - b\nN2  - c\nER  - "
    ris += "TY  - JOUR\nTI  - Two\nER  - \n TY - JOUR\nTI - Three\nER - "
    found = load({"a.ris": ris}, "a.ris", text=("title", "abstract"))
    assert [text.split() for text in found.texts] == [["One", *"abc"], ["Two"], ["Three"]]


def test_what_is_not_read_is_noted(make):
    first, second = (Image.new("L", (100, 100), shade) for shade in (0, 255))
    first.save(gif := io.BytesIO(), "GIF", save_all=True, append_images=[second])
    drawing = make.zip({"word/document.xml": "<a/>", "word/media/a.svg": "<svg/>"})
    files = {"gif": gif.getvalue(), "docx": drawing, "rtf": rb"{\rtf1 Words {\pict\pngblip 00}}"}
    for kind, content in files.items():
        assert any(
            "read" in detail for _, detail in extract(Document("1", content, kind)).notices
        ), kind


def test_messages_that_link_elsewhere_are_no_duplicates(load):
    mail = "From: a@b.example\nSubject: s\nContent-Type: text/html\n\n<a href='{}'>Sheet</a>"
    assert take_in(load({f"{one}.eml": mail.format(one) for one in "ab"})).groups == [[0], [1]]


def test_a_load_file_with_no_parent_and_a_missing_native(load):
    table = "id,body,ParentID,NATIVEPATH\nA,cover,0,N/a.txt\nB,note,0,N/gone.xlsx\nC,more,A,\n"
    found = load({"l.csv": table, "N/a.txt": "lunch"}, "l.csv", text=("body",), id="id")
    assert take_in(found).groups == [[0, 2], [1]]
    assert take_in(found, Scope(terms=("raptor",))).groups == [[1]]


def test_a_folder_called_data_does_not_open_its_parent(load):
    files = {"data/l.csv": "body,NATIVEPATH\nhello,.private/notes\n", ".private/notes": "secret"}
    with pytest.raises(BadInput, match="leads outside"):
        load(files, "data/l.csv", text=("body",))


def test_a_mailbox_in_a_folder_called_new(load):
    mail = "From a Mon Jan  1 00:00:00 2001\nFrom: a@b.example\nSubject: s\n\nwords\n\n"
    assert len(load({"new/Inbox": mail * 2}).documents) == 2


@pytest.mark.timeout(60)
def test_small_hostile_files_cost_only_themselves(load):
    files = {"good.txt": "words", "deep.eml": f"From: a\nTo: {'(' * 600}\n\nwords"}
    files["wrapped.eml"] = (
        "From: a\nSubject: s\n" + "MIME-Version: 1.0\nContent-Type: text/rtf\n\n" * 30
    )
    for kind, size in ((b"Z", -512), (b"L", 1 << 50)):
        (entry := tarfile.TarInfo("x")).type, entry.size = kind, size
        files[f"{size}.tar"] = (
            tarfile.TarInfo("a").tobuf() + entry.tobuf(tarfile.GNU_FORMAT) + bytes(1024)
        )
    found = load(files)
    assert {"-512.tar", f"{1 << 50}.tar"} <= {
        one.id for one in found.notices if one.kind == UNOPENED
    }
    assert "words" in found.texts
