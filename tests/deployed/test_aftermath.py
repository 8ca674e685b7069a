"""What follows a finished matter: writing it again, clawback, a later matter, and the end."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from organisations import ROLES, Organisations

from launch.production.verify import verify
from launch.reporting.words import percent
from launch.session.state import State

PRODUCTION = Path("requester/production")
_finished = []


@pytest.fixture
def root(fork_server, disclose, tmp_path_factory, tmp_path, monkeypatch):
    """A copy of one matter, in which the producer screened each batch and had 03.eml redacted."""
    if not _finished:
        everyone = Organisations(tmp_path_factory.mktemp("finished"), fork_server)
        everyone.agree(disclose, "--recall", 0.5, "--name", "Ames v. Bell")
        everyone.more = {"producer": ["--screen"], "requester": ["--bates", "AB"]}
        try:
            for role in ROLES:
                everyone.start(role)
            everyone.finish()
        finally:
            everyone.close()
        _finished.append(everyone.root)
    monkeypatch.chdir(root := shutil.copytree(_finished[0], tmp_path / "all"))
    State(root / "requester").put("out", bytes(root / PRODUCTION))
    return root


def held(folder):
    return b"".join(path.read_bytes() for path in Path(folder).rglob("*.*") if path.is_file())


def lines(name, folder=PRODUCTION):
    return list(csv.DictReader((folder / name).read_text("utf-8-sig").splitlines()))


def contents():
    return {path: path.read_bytes() for path in PRODUCTION.rglob("*.*")}


def test_a_claim_made_in_screening(root):
    report = json.loads((PRODUCTION / "report.json").read_text())
    assert (report["privileged"], report["redacted"], report["headline"]["delivered"]) == (2, 1, 6)
    assert report["audit"]["recall_at_least"] == 6 / (6 + report["audit"]["missed_at_most"])
    treatments = {line["description"]: line["treatment"] for line in lines("privilege_log.csv")}
    assert treatments == {
        "Notes": "withheld",
        "More notes": "claim denied",
        "On the fire": "redacted",
    }
    assert b"fire smoke alarm [REDACTED]" in held(PRODUCTION)
    for role in ("requester", "court", "party1", "party2"):
        assert b"floor1 n3" not in held(role)
        assert b"floor1 n1<" not in held(role)
    for role in ("producer", "court"):
        own = Path(role, "report.html").read_text()
        assert all(part in own for part in (f"The {role}&#39;s report", "Ames v. Bell", "03.eml"))


def test_he_writes_the_production_again_alone(root, disclose, monkeypatch):
    before, again = contents(), ("request", "matter.toml", "--home", "requester")
    PRODUCTION.rename("elsewhere")
    with monkeypatch.context() as patch:
        full = Path("/dev/full")
        patch.setattr("launch.production.writing._create", lambda *_: full.write_bytes(b"x"))
        ended = disclose(*again)
    assert (ended.status, ended.out) == (2, "")
    assert "the disk is full. The matter has ended and nothing is lost" in ended.err
    assert "The production is in" in disclose(*again).out
    assert contents() == before


def clawback(disclose, step, *more):
    role = {"request": "producer", "rule": "court", "apply": "requester"}[step]
    return disclose("clawback", step, "matter.toml", *more, "--home", role)


ASKED, RULED = Path("clawback-request.json"), Path("clawback-ruling.json")
GROUNDS = "--basis", "Advice", "--description", "Sent by mistake"


def test_a_clawback(root, disclose):
    numbers = {line["DOCID"]: line["BEGBATES"] for line in lines("index.csv")}
    bound = json.loads((PRODUCTION / "report.json").read_text())["audit"]
    assert clawback(disclose, "request", "05.eml", *GROUNDS).status == 0
    assert numbers["05.eml"] in clawback(disclose, "rule", ASKED, PRODUCTION).out
    assert clawback(disclose, "rule", ASKED, PRODUCTION, "--uphold").status == 0
    assert b"floor1 n5" in held("requester")
    for _ in range(2):
        assert clawback(disclose, "apply", RULED, PRODUCTION).status == 0
    assert b"floor1 n5" not in held("requester")
    assert verify(PRODUCTION, Path("matter.toml")) == []
    after = {line["DOCID"]: line["BEGBATES"] for line in lines("index.csv")}
    numbers["clawed back"] = numbers.pop("05.eml")
    assert after == numbers
    assert lines("privilege_log.csv")[-1]["treatment"] == "clawed back"
    left = json.loads((PRODUCTION / "report.json").read_text())["audit"]
    assert (left["responsive"], left["privileged"]) == (5, 3)
    assert left["withheld_at_most"] == bound["withheld_at_most"] == bound["missed_at_most"]
    foreseen = f"a recall of at least {percent(left['recall_at_least'])} is left"
    assert foreseen in Path("producer/report.html").read_text()

    before = contents()
    shutil.rmtree(PRODUCTION)
    assert disclose("request", "matter.toml", "--home", "requester").status == 0
    assert contents() == before
    (PRODUCTION / "clawbacks.json").unlink()
    assert "was disclosed but is left out" in "".join(verify(PRODUCTION))


def test_nobody_claws_back_alone(root, disclose):
    before = contents()
    assert "no document that was shown" in clawback(disclose, "request", "01.eml", *GROUNDS).err
    clawback(disclose, "request", "05.eml", *GROUNDS)
    assert "the court has not ruled" in clawback(disclose, "apply", ASKED, PRODUCTION).err
    clawback(disclose, "rule", ASKED, PRODUCTION, "--deny")
    assert "the court has denied it" in clawback(disclose, "apply", RULED, PRODUCTION).err
    RULED.write_text(RULED.read_text().replace("false", "true"))
    assert "not as the court signed" in clawback(disclose, "apply", RULED, PRODUCTION).err
    ASKED.write_text(ASKED.read_text().replace("Advice", "Gossip"))
    assert "not as the producer signed" in clawback(disclose, "rule", ASKED, PRODUCTION).err
    assert contents() == before


@pytest.mark.slow
def test_a_later_matter_shows_nothing_twice(root, disclose, organisations):
    later = organisations("later").agree(disclose, "--recall", 0.5, "--after", PRODUCTION)
    home = later.root / "producer"
    for name in ("05.eml", "20.eml"):
        (home / "mail" / name).write_text((home / "mail" / name).read_text() + " late")
    later.start("producer")
    later.until(lambda: later.ended)
    assert "Give --after once for each" in later.log("producer")
    later.more["producer"] = ["--after", str(root / PRODUCTION)]
    later.start("producer")
    later.until(lambda: later.ended)
    assert "cannot show which documents were privileged" in later.log("producer")
    forward = "Subject: Fwd\nContent-Type: message/rfc822\n\n" + (home / "mail/03.eml").read_text()
    (home / "mail/04.eml").write_text(f"From: al@firm.example\n{forward}")
    later.more["producer"] = ["--after", str(root / "producer")]
    for role in ROLES:
        later.start(role)
    report, earlier = later.finish(), json.loads((PRODUCTION / "report.json").read_text())
    assert (
        {"05.eml"} <= set(report["disclosed"]) & set(earlier["disclosed"]) <= {"05.eml", "20.eml"}
    )
    assert (report["privileged"], "04.eml" in report["disclosed"]) == (1, False)
    following = lines("index.csv", later.root / PRODUCTION)[0]["BEGBATES"]
    assert following == f"AB{len(lines('index.csv')) + 1:07}"


def test_ending_deletes_every_secret(root, disclose):
    PRODUCTION.rename("elsewhere")
    assert "never be written again" in disclose("matter", "end", "--home", "requester", "--yes").err
    Path("elsewhere").rename(PRODUCTION)
    for role in ROLES:
        state = State(root / role)
        names = [name for name in state.names("") if name.startswith(("seed", "journal", "sealed"))]
        secrets = [state.get(name)[-40:] for name in names if "checkpoint" not in name]
        secrets = [one for one in secrets if len(set(one)) > 28]
        assert disclose("matter", "end", "--home", role).status == 2
        assert "there remain" in disclose("matter", "end", "--home", role, "--yes").out
        left = state.path.read_bytes()
        assert not any(one in left for one in [*secrets, b"smoke alarm", b"floor1"])
        assert not set(names) & set(state.names(""))
        assert "audited" in disclose("matter", "status", "--home", role).out
    assert clawback(disclose, "request", "05.eml", *GROUNDS).status == 0
    assert clawback(disclose, "rule", ASKED, PRODUCTION, "--uphold").status == 0
    assert clawback(disclose, "apply", RULED, PRODUCTION).status == 0
