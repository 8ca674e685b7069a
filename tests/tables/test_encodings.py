"""Text is read as it was written, or with a note, or refused: never garbled in silence."""

import pytest

from launch.files import load_table
from protocol.documents.extraction import extract
from protocol.errors import BadInput
from protocol.sealing import Document
from protocol.tables import labelled_rows, read_table
from protocol.tables.decoding import to_utf8

WESTERN = [
    "Müller, Größe, „Gruß“, §§ 12",
    "«\u00a0café\u00a0» à l\u2019été, “CAFÉ”",
    "ação, São João, ¿Él? ¡Sí!",
    "päättää på ön",
    "£5 \u2013 €6, 20°C, 3 m², ½ … ™",
]
FOREIGN = [
    ("Иванов", "cp1251"),
    ("Иванов", "koi8-r"),
    ("Иванов", "cp866"),
    ("合同", "gbk"),
    ("男", "gbk"),
    ("契約のテスト", "shift_jis"),
    ("계약", "euc-kr"),
    ("σύμβαση", "cp1253"),
    ("да", "cp1251"),
    ("Wałęsa", "cp1250"),
]


def saved(cell: str, encoding: str) -> bytes:
    return f'id,x,label\na,1,0\n"{cell}",2,1\n'.encode(encoding)


@pytest.mark.parametrize("cell", WESTERN)
def test_western_text_is_read_with_a_note(cell):
    rows = labelled_rows(read_table(saved(cell, "cp1252"), "t.csv"), label="label", id="id")
    assert rows.ids == ["a", cell]
    (note,) = rows.notes
    assert note.startswith("t.csv, line 3: not UTF-8, so the file was read as Windows-1252")
    assert read_table(saved(cell, "cp1252"), "t.csv", encoding="cp1252").notes == ()
    assert read_table(saved(cell, "utf-8"), "t.csv").notes == ()


@pytest.mark.parametrize(("cell", "encoding"), [*FOREIGN, ("Müller", "utf-16-le")])
def test_other_encodings_are_refused_until_named(tmp_path, cell, encoding):
    (path := tmp_path / "t.csv").write_bytes(saved(cell, encoding))
    with pytest.raises(BadInput, match=r"line [13]: .*`encoding`"):
        load_table(path, True, None, ())
    assert load_table(path, True, None, (), encoding=encoding).text("id") == ["a", cell]


@pytest.mark.parametrize(("cell", "encoding"), [("Černý", "cp1250"), ("Doğan", "cp1254")])
def test_text_that_passes_for_western_gets_the_note(cell, encoding):
    (note,) = read_table(saved(cell, encoding), "t.csv").notes
    assert note.endswith("read as Windows-1252; if it is not, pass `encoding`")
    assert read_table(saved(cell, encoding), "t.csv", encoding=encoding).text("id") == ["a", cell]


@pytest.mark.parametrize(
    ("text", "encoding", "guess"),
    [
        *((text, "cp1252", "cp1252") for text in ["café", "£5", *WESTERN]),
        *(("Müller", marked, None) for marked in ["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
        ("\x1b[1mbold", "ascii", None),
        ("Цена пшеницы", "cp1251", "cp1251"),
        ("ราคาข้าวสูงขึ้น", "cp874", "cp874"),
        ("契約のテスト①", "cp932", "cp932"),
        ("契約の ﾃｽﾄ", "iso2022_jp_ext", None),
    ],
)
def test_a_document_is_read_in_any_encoding_and_a_guess_is_named(text, encoding, guess):
    found = extract(Document("1", text.encode(encoding), "text"))
    assert found.text == text
    assert [detail.split()[-1] for _, detail in found.notices] == ([guess] if guess else [])


@pytest.mark.parametrize("cell", ["Müller", "it\u2019s", "Иванов", "合", "Erdős", "5 €", "a😀"])
@pytest.mark.parametrize("encoding", [None, "utf-8"])
def test_a_stray_byte_in_utf8_is_refused_by_its_line(cell, encoding):
    with pytest.raises(BadInput, match=r"t.csv, line 4: .*`encoding`"):
        to_utf8(saved(cell, "utf-8") + b"caf\xe9,3,0\n", "t.csv", encoding=encoding)


@pytest.mark.parametrize("marked", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_outranks_the_option(marked):
    assert to_utf8("Müller".encode(marked), "t", encoding="cp1251")[0] == "Müller".encode()


@pytest.mark.parametrize("name", ["martian", "", "base64", "rot13", "undefined", "a\0"])
def test_an_unknown_encoding_is_named(name):
    with pytest.raises(BadInput, match=r"`encoding` .* is not a known encoding"):
        read_table(b"x\n1\n", "t.csv", encoding=name)
