"""Refusals that need no network."""

import shutil
from pathlib import Path

import pytest

from launch.net.roster import new_identity
from launch.session.matter_file import Matter
from launch.session.state import State, StorageFailure

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def root(organisations, disclose, monkeypatch):
    monkeypatch.chdir(root := organisations().agree(disclose, "--policy", "strict").root)
    return root


def assert_refused(ended, message):
    assert ended.status == 2
    assert message in ended.err


def test_a_key_is_private_and_never_replaced(root, disclose):
    key = (root / "court/identity.key").read_bytes()
    assert (root / "court/identity.key").stat().st_mode & 0o077 == 0
    assert_refused(disclose("keygen", "--home", "court"), "exists")
    assert (root / "court/identity.key").read_bytes() == key
    assert "PRIVATE" not in (root / "matter.toml").read_text()


def test_a_swapped_unknown_or_missing_key(root, disclose):
    assert_refused(disclose("court", "matter.toml", "--home", "requester"), "to requester, not")
    disclose("keygen", "--home", "other")
    assert_refused(disclose("court", "matter.toml", "--home", "other"), "pins no certificate")
    assert_refused(disclose("court", "matter.toml"), "there is no key")


@pytest.mark.parametrize(
    ("certificate", "message"),
    [
        (lambda root: new_identity("old", days=-0.5).certificate, "of requester expired on"),
        (lambda root: (root / "party1/identity.crt").read_text(), "the same key"),
        (lambda root: "junk", "not a PEM certificate"),
    ],
)
def test_a_bad_certificate_in_the_matter_file(root, disclose, certificate, message):
    path, sound = root / "matter.toml", (root / "requester/identity.crt").read_text()
    path.write_text(path.read_text().replace(sound, certificate(root)))
    assert_refused(disclose("court", path, "--home", "court"), message)


def test_a_real_matter_takes_no_seed(root, disclose):
    path = root / "matter.toml"
    seeded = 'name = "audit"\nsample = 3\nrehearsal_seed = 1'
    path.write_text(path.read_text().replace('name = "strict"', seeded))
    assert_refused(disclose("court", path, "--home", "court"), "takes no seed")


def test_a_forfeit_is_met_before_the_deposit(organisations, disclose, monkeypatch):
    terms = "--policy", "strict", "--forfeit-all"
    monkeypatch.chdir(organisations().agree(disclose, *terms).root / "producer")
    Path("odd.csv").write_text(
        "id,label\n" + "".join(f"{n:02}.eml,{int(n % 5 == 0)}\n" for n in range(32))
    )
    ended = disclose("produce", "matter.toml", "mail", "--labels", "odd.csv", "--label", "label")
    assert "32 of 32 documents will be disclosed" in ended.err
    assert_refused(ended, "nothing was deposited")


def test_a_full_disk_is_named_and_loses_nothing(tmp_path):
    state = State(tmp_path)
    state.keep("decision", b"yes")
    state.execute("PRAGMA max_page_count = 4")
    with pytest.raises(StorageFailure, match="disk is full"):
        state.keep("large", bytes(1 << 20))
    assert (State(tmp_path).get("decision"), state.get("large")) == (b"yes", None)


def test_files_of_format_1_open(tmp_path, disclose):
    matter = Matter.load(STORED / "matter-1.toml")
    shutil.copy(STORED / "state-1.sqlite", tmp_path / "state.sqlite")
    status = disclose("matter", "status", "--home", tmp_path).out
    assert matter.digest in status
    assert "audited" in status
