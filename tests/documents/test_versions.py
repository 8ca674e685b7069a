"""Version 1 of extraction is frozen, and a new kind is one module and one line."""

import base64

import pytest

from launch.production.numbering import native_path
from protocol.documents import version2
from protocol.documents.collection import is_collection, load_collection
from protocol.documents.extracted import DocumentKind
from protocol.documents.extraction import EXTRACTORS, extract, extractor_versions
from protocol.sealing import Document, seal, unseal


def memo_text(data, charset, reading):
    return base64.b64decode(data).decode()


MEMO = DocumentKind(".memo", memo_text, named=("memo",), libraries=("msgspec",))
WORDS = ["wheat barley", "barley oats", "oats rye", "rye wheat"]


@pytest.fixture
def with_memos(monkeypatch):
    monkeypatch.setitem(EXTRACTORS, 3, {**version2.KINDS, "memo": MEMO})


@pytest.fixture
def folder(make, save, tmp_path):
    for at in range(24):
        save(f"{at:02}.txt", f"{WORDS[at % 4]} {at}")
    save("a.memo", memo := base64.b64encode(b"oats wheat"))
    save("b.eml", make.mail(body="rye", attach=[("c.memo", memo)]))
    return tmp_path


def test_a_new_kind_is_detected_read_sealed_and_named(with_memos, folder):
    found = load_collection(folder)
    memo = found.documents[-2]
    assert is_collection(folder / "a.memo")
    assert (memo.kind, found.texts[-2]) == ("memo", "oats wheat")
    assert found.texts[-1].endswith("rye\n\noats wheat")
    assert unseal(seal(memo, bytes(32)), bytes(32)) == memo
    assert native_path("A1", memo.kind) == "originals/A1.memo"


@pytest.mark.parametrize("kind", ["", "../x", "pdf\n", "a" * 17])
def test_a_sealed_kind_is_a_short_word(kind):
    with pytest.raises(ValueError, match="no document"):
        unseal(seal(Document("1", b"", kind), bytes(32)), bytes(32))


def test_version_1_names_its_libraries_in_the_order_of_saved_digests():
    assert list(extractor_versions(1)) == ["python", "lxml", "libxml2", "pypdf"]


@pytest.mark.parametrize(
    ("kind", "content", "text"),
    [
        ("text", b"caf\xe9\r\n\0x ", "café\nx"),
        ("fields", b'{"a":"x","b":"","c":"y"}', "x\n\ny"),
        ("html", b"<p>r<b>y</b>e<img alt=oats><style>p{}</style>", "rye\noats"),
        ("message", b"To: b\nSubject: =?latin-1?q?=80?= \xe9\n\nrye", "€ é\nb\n\nrye"),
        ("other", b"rye", ""),
        ("memo", b"cnll", ""),
    ],
)
def test_the_text_of_version_1(with_memos, kind, content, text):
    assert extract(Document("1", content, kind), 1).text == text
