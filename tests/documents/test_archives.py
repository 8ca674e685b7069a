"""7z and RAR archives are read wherever a zip is, and under the same limits."""

import os
import random
import tempfile
from pathlib import Path

import pytest

from protocol.documents import limits
from protocol.documents.collection import is_collection, load_collection
from protocol.documents.containers import archives
from protocol.documents.extracted import UNOPENED
from protocol.documents.extraction import extract
from protocol.documents.gathering import Gathering
from protocol.errors import BadInput, NotSetUp
from protocol.sealing import Document

SAMPLES = Path(__file__).parents[1] / "inputs/archives"
FILES = {"a.txt": b"rye", "in/b.txt": b"oats"}


@pytest.fixture(params=["sevenzip", "rar4", "rar5"])
def pack(request, make):
    return getattr(make, request.param)


def contents(found):
    return {one.id: one.content for one in found.documents}


def causes(found):
    return " ".join(one.detail for one in found.notices if one.kind == UNOPENED)


def test_as_the_source_in_a_folder_nested_and_attached(pack, make, save, tmp_path):
    assert is_collection(path := save("backup", pack(FILES)))
    assert contents(load_collection(path)) == FILES
    save("m.eml", make.mail(attach=[("x.rar", pack({"y.7z": pack({"c.txt": b"barley"})}))]))
    save("n.zip", make.zip({"x.7z": pack({"y.rar": pack({"z.zip": make.zip({"d": "corn"})})})}))
    found = load_collection(tmp_path)
    assert [*contents(found)] == [
        "backup/a.txt",
        "backup/in/b.txt",
        "m.eml",
        "n.zip/x.7z/y.rar/z.zip/d",
    ]
    assert [text.split()[-1] for text in found.texts] == ["rye", "oats", "barley", "corn"]
    assert found.notices == []


def test_archives_that_the_usual_programs_wrote(monkeypatch, new_sandbox):
    monkeypatch.setenv("LC_ALL", "C")
    solid = load_collection(SAMPLES / "solid.7z")
    assert contents(solid) == {"a.txt": b"Wheat is dear.\n", "Zoë.txt": b"Oats are cheap.\n"}
    solid = load_collection(SAMPLES / "rar5_multiple_files_solid.rar")
    assert {id: len(one) for id, one in contents(solid).items()} == {
        f"test{number}.bin": 4096 for number in range(1, 5)
    }
    names = load_collection(SAMPLES / "rar_unicode.rar")
    assert contents(names)["表だよ/漢字長いファイル名long-filename-in-漢字.txt"] == b"kanji"
    assert causes(names) == ""


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*encrypted*")), ids=lambda one: one.name)
def test_an_encrypted_archive_is_unopened_alone_and_attached(path, make):
    assert "needs a password" in causes(load_collection(path))
    mail = make.mail(attach=[(path.name, path.read_bytes())])
    assert "needs a password" in dict(extract(Document("1", mail, "message")).notices)[UNOPENED]


def test_a_volume_and_a_solid_rar4_say_what_they_are(make, save):
    for content, cause in (
        (make.rar4(FILES, flags=1), "one volume"),
        (make.rar5(FILES, flags=1), "one volume"),
        (make.rar4(FILES, flags=8, member_flags=0x10), "solid"),
    ):
        assert cause in causes(load_collection(save("a.rar", content)))


def test_a_rar_that_is_cut_between_members_is_unopened(make, save):
    for pack, end in (make.rar4, 7), (make.rar5, 8):
        found = load_collection(save("a.rar", pack(FILES)[:-end]))
        assert "cut short" in causes(found)
        assert contents(found).items() > FILES.items()


def test_damage_loses_no_member_in_silence(pack, save):
    sample, chance = pack(FILES), random.Random(0)
    for at in chance.sample(range(len(sample)), 12):
        content = sample[:at] + bytes([sample[at] ^ 1]) + sample[at + 1 :]
        found = Gathering(save("in/a.rar", content).parent, ())
        assert causes(found) or [*contents(found)] == [f"a.rar/{name}" for name in FILES], at


def test_a_member_with_a_wrong_checksum_is_not_deposited(make, save):
    content = make.sevenzip(FILES, "7zip:compression=copy").replace(b"oats", b"oaks")
    found = load_collection(save("a.7z", content))
    assert [*contents(found)] == ["a.txt", "a.7z"]
    assert "1 of its files" in causes(found)


def test_the_limits_hold(pack, make, save, monkeypatch):
    path = save("big.7z", data := pack({"a.txt": b"a" * 3000, "b.txt": b"b"}))
    for _ in range(limits.MAX_NESTING):
        data = pack({"z": data})
    assert "nested past" in causes(load_collection(save("deep.7z", data)))
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 2000)
    mail = make.mail(attach=[("big.7z", path.read_bytes())])
    assert "too large" in dict(extract(Document("1", mail, "message")).notices)[UNOPENED]
    for limit, value in (("MAX_MEMBERS", 1), ("MAX_TOTAL_BYTES", 2900)):
        monkeypatch.setattr(limits, limit, value)
        with pytest.raises(BadInput, match=f"limit of {value:,}"):
            load_collection(path)


def test_a_bomb_is_refused_before_any_member_is_read(make, save, monkeypatch):
    monkeypatch.setattr(archives, "_pieces", None)
    bomb = make.rar4({str(number): b"0" for number in range(20)}, size=100 << 20)
    with pytest.raises(BadInput, match="unpacks, past the limit"):
        load_collection(save("bomb.rar", bomb))


def test_no_file_with_a_name_is_written(pack, save, tmp_path, monkeypatch):
    files = {"a.bin": random.Random(0).randbytes(1_200_000), "b.txt": b"oats"}
    path = save("a.7z", pack({"b.7z": pack(files)}))
    (scratch := tmp_path / "scratch").mkdir()
    os.utime(scratch, (0, 0))
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    for in_memory in limits.IN_MEMORY_BYTES, 1:
        monkeypatch.setattr(limits, "IN_MEMORY_BYTES", in_memory)
        assert [*contents(Gathering(path, ())).values()] == [*files.values()]
        assert scratch.stat().st_mtime == 0


CRASHING = """
import os
from collections.abc import Iterator
from protocol.documents.containers.archives import _Piece

def pieces(data: bytes, path: str, format: str) -> Iterator[_Piece]:
    yield _Piece(0, b"a", b"x")
    os._exit(1)
"""


def test_a_crash_of_the_library_costs_only_its_archive(
    make, save, tmp_path, monkeypatch, faulty_module
):
    monkeypatch.setattr(archives, "_pieces", faulty_module(CRASHING).pieces)
    save("in/a.7z", archive := make.sevenzip(FILES))
    save("in/b.txt", "rye")
    found = Gathering(tmp_path / "in", ())
    assert contents(found) == {"a.7z": archive, "b.txt": b"rye"}
    assert causes(found).count("crashed") == 2  # for the member, and for all that follow it


def test_a_missing_library_is_named(make, save, monkeypatch, new_sandbox):
    path = save("a.7z", make.sevenzip(FILES))
    monkeypatch.setenv("LIBARCHIVE", str(path.with_name("absent.so")))
    with pytest.raises(NotSetUp, match="apt install libarchive"):
        load_collection(path)
