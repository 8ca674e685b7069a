import json

import pytest

from launch.cli.options import Source
from launch.cli.source import load_source
from protocol.documents.collection import load_collection
from protocol.errors import BadInput
from protocol.progress import silent

FORMS = {
    "a.csv": "id,body\n1,Müller\n2,{}\n",
    "a.jsonl": '{{"body":"Müller"}}\n\n{{"body":"{}"}}\n',
    "a.dat": "þidþ\x14þbodyþ\nþ1þ\x14þMüllerþ\nþ2þ\x14þ{}þ\n",
}


def bodies(documents):
    return [json.loads(document.content)["body"] for document in documents]


@pytest.mark.parametrize("name", FORMS)
def test_one_stray_byte_is_refused_by_its_line(save, name):
    path = save(name, FORMS[name].format("caf?").encode().replace(b"?", b"\xe9"))
    with pytest.raises(BadInput, match=f"{name}, line 3.*`encoding`"):
        load_collection(path, text=["body"])


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
@pytest.mark.parametrize(("text", "encoding"), [("Цена пшеницы", "cp1251"), ("小麦价格", "gbk")])
def test_another_script_needs_its_encoding(save, name, text, encoding):
    path = save(name, FORMS[name].replace("ü", "u").format(text).encode(encoding))
    with pytest.raises(BadInput, match=r"line 3.*`encoding`"):
        load_collection(path, text=["body"])
    found = load_collection(path, text=["body"], encoding=encoding)
    assert (bodies(found.documents), found.notices) == (["Muller", text], [])


@pytest.mark.parametrize("name", FORMS)
def test_a_guess_of_windows_1252_is_reported(save, name):
    found = load_collection(save(name, FORMS[name].format("café").encode("cp1252")), text=["body"])
    assert bodies(found.documents) == ["Müller", "café"]
    assert [notice[:2] for notice in found.notices] == [(name, "guessed charset")]


@pytest.mark.parametrize("name", FORMS)
def test_an_encoding_that_is_meant_for_another_file_does_not_garble_utf_8(save, name):
    path = save(name, FORMS[name].format("Цена"))
    found = load_collection(path, text=["body"], encoding="cp1251")
    assert bodies(found.documents) == ["Müller", "Цена"]
    assert [notice[:2] for notice in found.notices] == [(name, "guessed charset")]


def test_the_delimiters_of_an_old_load_file_are_no_sign_of_its_encoding(save):
    def load(cell, **options):
        path = save("a.dat", b"\xfeid\xfe\x14\xfebody\xfe\n\xfe\xfe\x14\xfe" + cell + b"\xfe")
        return load_collection(path, text=["body"], **options)

    assert load("Café®®®®Ärger".encode("cp1252")).texts == ["Café\n\n\n\nÄrger"]
    assert load(b"rye").notices == []
    for cell in ("Müller".encode(), "Цена".encode("cp1251")):
        with pytest.raises(BadInput, match="`encoding`"):
            load(cell)
    with pytest.raises(BadInput, match="cp1251 has no þ"):
        load("Цена".encode("cp1251"), encoding="cp1251")


def test_the_option_reaches_records_labels_and_tables(save):
    records = save("a.csv", "id,body\nПервый,Цена\nВторой,Обед".encode("cp1251"))
    labels = save("labels.csv", "id,label\nВторой,0\nПервый,1".encode("cp1251"))
    source = Source("label", id_column="id", labels=labels, text=["body"], encoding="cp1251")
    held = load_source(records, source, silent).inputs.producer
    assert bodies(map(held.corpus().document, range(2))) == ["Цена", "Обед"]
    assert held.labels.tolist() == [1, 0]
    table = save("b.csv", "Цена,label\n1,0\n2,1".encode("cp1251"))
    held = load_source(table, Source("label", encoding="cp1251"), silent).inputs.producer
    assert list(held.corpus().featuriser.columns) == ["Цена"]


def test_a_text_file_is_delivered_as_it_is_and_its_guess_is_reported(save, tmp_path):
    save("a.txt", data := "Цена".encode("cp1251"))
    found = load_collection(tmp_path)
    assert found.documents[0].content == data
    assert [notice[:2] for notice in found.notices] == [("a.txt", "guessed charset")]
    with pytest.raises(BadInput, match="--encoding is for tables"):
        load_source(tmp_path, Source(encoding="cp1251"), silent)
