import errno
import hashlib
import os

import pytest
from productions import lines

from launch.files import replace_file
from launch.production.contents import as_dat
from launch.production.verify import verify
from launch.production.writing import stamps_for, write_production
from launch.result import DiscoveryResult
from protocol.documents.collection import read_records
from protocol.errors import BadInput
from protocol.tables.delimited import load_file_rows


def dat_cells(data):
    return [row.cells for row in load_file_rows(data.removeprefix(b"\xef\xbb\xbf"), "index.dat")]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_indexes_hold_the_mail_fields(made):
    original = made.result.deliveries[0].document.content
    expected = {
        "BEGBATES": "DOC0000001",
        "ENDBATES": "DOC0000001",
        "DOCID": "../../mail",
        "FROM": "ann@example.com",
        "TO": "bob@example.com",
        "CC": "cy@example.com",
        "BCC": "di@example.com",
        "DATE": "2015-01-05 10:00:00",
        "SUBJECT": "=Verð á þorski þ",
        "MESSAGEID": "<1@example.com>",
        "ATTACHNAMES": "prices.txt",
        "ATTACHCOUNT": "1",
        "NATIVEPATH": "originals/DOC0000001.eml",
        "TEXTPATH": "text/DOC0000001.txt",
        "MD5": hashlib.md5(original).hexdigest(),
        "SHA256": hashlib.sha256(original).hexdigest(),
        "RESPONSIVE": "1",
        **dict.fromkeys(("CUSTODIAN", "ALLCUSTODIANS", "FOLDER", "DUPLICATES", "PARENTBATES"), ""),
        **dict.fromkeys(("PRIVILEGE", "CONFIDENTIALITY", "REQUESTS"), ""),
        "BEGATTACH": "DOC0000001",
        "ENDATTACH": "DOC0000002",
        "FILENAME": "mail.eml",
        "FILETYPE": "e-mail",
        "TIMEZONE": "UTC",
    }
    dat = (made.folder / "index.dat").read_bytes()
    assert dat.startswith("\ufeffþBEGBATESþ\x14".encode())
    header, first, _, second, _ = dat_cells(dat)
    assert dict(zip(header, first, strict=True)) == expected
    assert second[2] == "þ\nnote (R)"
    read_records(made.folder / "index.dat", ["DOCID"])
    index = lines(made.folder / "index.csv")
    assert index[0] == expected | {"SUBJECT": "'=Verð á þorski þ"}
    assert [line["RESPONSIVE"] for line in index] == ["1", "1", "0", ""]
    assert (made.folder / expected["NATIVEPATH"]).read_bytes() == original
    attached = [index[1][name] for name in ("BEGBATES", "PARENTBATES", "BEGATTACH", "FILENAME")]
    assert attached == ["DOC0000002", "DOC0000001", "DOC0000001", "prices.txt"]
    assert (made.folder / index[1]["NATIVEPATH"]).read_bytes() == b"Nine a kilo.\n"
    assert (made.folder / index[1]["TEXTPATH"]).read_bytes() == b"\xef\xbb\xbfNine a kilo."
    assert list(made.folder.parent.iterdir()) == [made.folder]


@pytest.mark.parametrize("cell", ["", "þ", "þþ", "aþ ", "þ\nþ", " a ", 'a,"b"'])
def test_awkward_cells_are_read_back(cell):
    assert dat_cells(as_dat("ABC", [{"A": cell, "B": "x", "C": cell}]))[1] == [cell, "x", cell]


def test_the_privilege_log_of_a_record_of_format_1(untouched):
    [line] = lines(untouched.folder / "privilege_log.csv")
    assert list(line.values()) == ["4", "1", "1", "Monday", "ann", "counsel", "", "Advice"]


@pytest.mark.parametrize("prefix", ["", "../x", "a/b", "a b", "-a", "DOC\n", "Þ", "A" * 33])
def test_bad_prefixes_are_refused_before_anything_is_written(untouched, tmp_path, prefix):
    with pytest.raises(BadInput, match="Bates prefix"):
        write_production(untouched.result, tmp_path / "other", bates=stamps_for(None, prefix))
    assert not (tmp_path / "other").exists()


def test_another_prefix_leaves_nothing_of_the_first(made):
    write_production(made.result, made.folder, bates=stamps_for(None, "ACME_1-"), key=made.key)
    assert (made.folder / "originals/ACME_1-0000001.eml").exists()
    assert verify(made.folder) == []


def test_a_half_written_folder_is_completed(made, tmp_path):
    whole = contents(made.folder)
    for path, data in whole.items():
        path.write_bytes(data[: len(data) // 2])
    (made.folder / "manifest.json").rename(made.folder / "manifest.json.part")
    (made.folder / "review.csv").unlink()
    (made.folder / "review.csv").symlink_to(tmp_path / "elsewhere")
    write_production(made.result, made.folder, key=made.key)
    assert contents(made.folder) == whole
    assert not (tmp_path / "elsewhere").exists()


def test_everything_is_flushed(produce, monkeypatch):
    flushed = set()
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.add(os.fstat(descriptor).st_ino))
    folder = produce().folder
    assert {path.stat().st_ino for path in [folder.parent, folder, *folder.rglob("*")]} <= flushed


def test_a_replaced_file_is_flushed_under_its_own_name(tmp_path, monkeypatch):
    listings = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: listings.append(os.listdir(tmp_path)))
    replace_file(tmp_path / "mark", b"begun")
    assert listings[-1] == ["mark"]


def test_a_full_disk_is_named_and_leaves_no_manifest(made, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(BadInput, match="incomplete: the disk is full"):
        write_production(made.result, made.folder)
    assert not (made.folder / "manifest.json").exists()


def test_a_single_party_leaves_no_record(made, tmp_path):
    alone = vars(made.result) | {"record": None, "matter": None}
    result = DiscoveryResult(**alone, sample_size=3, sample=[], produced=[], classifier=None)
    write_production(result, tmp_path / "single")
    left_out = set(os.listdir(made.folder)) - set(os.listdir(tmp_path / "single"))
    assert left_out == {"record.json", "matter.toml", "seals.json"}
    with pytest.raises(BadInput, match="no record"):
        verify(tmp_path / "single")
