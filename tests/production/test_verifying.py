import os
import random
from dataclasses import replace

import pytest
from productions import STORED, edit, sign_again, swap

from launch.production.verify import verify
from launch.production.writing import write_production
from protocol.sealing import Document

MAIL = "originals/DOC0000001.eml"


def faults(made):
    return "\n".join(verify(made.folder, made.result.matter))


def names(made):
    files = (path for path in made.folder.rglob("*") if path.is_file())
    return sorted(path.relative_to(made.folder).as_posix() for path in files)


@pytest.mark.parametrize("kind", ["mail", "table"])
@pytest.mark.parametrize("options", [{}, {"rehearsal": True}, {"days": -0.5}, {"empty": True}])
def test_an_untouched_production_is_sound(produce, kind, options):
    made = produce(kind, **options)
    for litter in (".DS_Store", "Thumbs.db", "desktop.ini"):
        (made.folder / litter).write_text("x")
    assert verify(made.folder) == verify(made.folder, made.result.matter) == []


def test_format_1_always_verifies():
    assert verify(STORED / "production-1") == []


@pytest.mark.parametrize("kind", ["mail", "table"])
def test_each_altered_or_missing_file_is_named_alone(produce, kind):
    made = produce(kind)
    for name in names(made):
        path = made.folder / name
        data = path.read_bytes()
        path.write_bytes(data + b"x")
        assert {fault.partition(": ")[0] for fault in faults(made).splitlines()} == {name}
        path.unlink()
        assert faults(made) == f"{name}: missing"
        path.write_bytes(data)


@pytest.mark.parametrize("kind", ["mail", "table"])
def test_random_damage_is_found(produce, kind):
    made, chance = produce(kind), random.Random(1)
    for name in ("matter.toml", "record.json", "seals.json", "featuriser.json", "manifest.json"):
        path = made.folder / name
        data = path.read_bytes()
        places = [chance.randrange(len(data) - 2) for _ in range(40)]
        flipped = [data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :] for at in places]
        for damaged in [b"", b"null", b"[" * 100_000, data[: len(data) // 2], *flipped]:
            path.write_bytes(damaged)
            assert verify(made.folder), (name, damaged)
        path.write_bytes(data)
    assert verify(made.folder) == []


def test_an_added_file_is_named(made):
    (made.folder / "text/extra.txt").write_text("x")
    assert faults(made) == "text/extra.txt: added: the manifest does not list it"


def first_seal(**changes):
    return lambda made: edit(
        made.folder / "seals.json", lambda all_: all_["seals"][0].update(changes)
    )


def seals(change):
    return lambda made: edit(made.folder / "seals.json", lambda all_: change(all_["seals"]))


def steps(change):
    return lambda made: edit(made.folder / "record.json", lambda all_: change(all_["steps"]))


def swapping(name, old, new):
    return lambda made: swap(made.folder / name, old, new)


def drop_a_step(made):
    def drop(record):
        for entries in (record["steps"], *record["signatures"]):
            entries.pop(1)

    edit(made.folder / "record.json", drop)


def replace_a_document(made):
    first, *rest = made.result.deliveries
    forged = replace(first, document=Document(first.document.id, b"Subject: x\n\n", "message"))
    write_production(replace(made.result, deliveries=[forged, *rest]), made.folder)


@pytest.mark.parametrize(
    ("kind", "alter", "named"),
    [
        ("mail", swapping(MAIL, b"cod", b"eel"), f"{MAIL}: not the document that was deposited"),
        ("mail", lambda made: (made.folder / MAIL).unlink(), f"{MAIL}: missing"),
        ("mail", lambda made: (made.folder / "originals/x").touch(), "originals/x: added"),
        ("mail", first_seal(id="other"), f"{MAIL}: not the document"),
        ("mail", first_seal(key="00"), "seals.json: damaged"),
        ("mail", first_seal(row=8), "seals.json: row 8 was added"),
        ("mail", seals(list.pop), "seals.json: row 7 was disclosed but is left out"),
        ("mail", seals(lambda all_: all_.append(all_[0])), "row 5 is listed more than once"),
        ("mail", replace_a_document, "seals.json: its hashes are not the signed ones"),
        ("mail", swapping("documents.csv", b"scan", b"scam"), "documents.csv: differs"),
        ("mail", swapping("privilege_log.csv", b"4,1", b"4,0"), "privilege_log.csv: its upheld"),
        ("mail", steps(lambda all_: all_[-1]["facts"].update(documents=3)), "step 4 (verdict)"),
        ("mail", steps(lambda all_: all_[2]["facts"].update(decisions=[])), "step 3 (review)"),
        ("mail", steps(list.clear), "record.json: the record does not run"),
        ("mail", drop_a_step, "step 2 (review) does not follow"),
        ("mail", swapping("matter.toml", b'"Cod"', b'"Eel"'), "matter.toml: not the matter file"),
        ("table", swapping("documents.csv", b"3,4", b"3,9"), "sealed rows, first at line 3"),
        (
            "table",
            swapping("review.csv", b"b,0,1,0", b"b,0,1,1"),
            "signed decisions, first at line 3",
        ),
        ("table", first_seal(content="00" * 16), "seals.json: row 5 (a) is not as it was"),
        ("table", swapping("featuriser.json", b'"x"', b'"z"'), "featuriser.json: not the one"),
    ],
)
def test_signing_the_manifest_again_hides_nothing(produce, kind, alter, named):
    made = produce(kind)
    alter(made)
    sign_again(made.folder, made.key)
    assert named in faults(made)


def test_the_manifest_needs_the_requesters_signature(made, untouched):
    sign_again(made.folder)
    assert faults(made).startswith("manifest.json: not signed")
    sign_again(made.folder, untouched.key)
    assert faults(made) == "manifest.json: not as signed by the requester"


def test_only_ones_own_matter_exposes_other_signers(made, untouched):
    assert verify(untouched.folder) == []
    faults = verify(untouched.folder, made.result.matter)
    assert "the record is of another matter" in "".join(faults)


def test_no_path_leads_out_of_the_folder(made, tmp_path):
    (made.folder / MAIL).rename(outside := tmp_path / "outside.eml")
    (made.folder / MAIL).symlink_to(outside)
    os.mkfifo(made.folder / "pipe")
    assert f"{MAIL}: a link" in faults(made)
    assert "pipe: a link or a special file" in faults(made)
    for name in ("../outside.eml", str(outside)):
        first_seal(file=name)(made)
        assert f"{name}: missing" in faults(made)
