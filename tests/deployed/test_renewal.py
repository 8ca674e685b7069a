"""Renewal: matters of earlier releases, lost parties, clawbacks, and what each carries on."""

import csv
import json
import shutil
import tarfile
from pathlib import Path

import pytest
from organisations import PARTIES, PORTS, ROLES, is_responsive, write_late_mail

from launch.net.simulated import free_ports
from launch.review.decisions import Change
from launch.session.matter_file import Matter
from launch.session.state import State
from protocol.documents.privilege.redaction import PrivilegeClaim

STORED = Path(__file__).parents[1] / "stored"
FIRE = {f"{at:02}.eml" for at in range(8)}
CLIENTS = ROLES[:3]


def stored(organisations, name):
    everyone = organisations()
    with tarfile.open(STORED / f"matter-{name}.tar.xz") as files:
        files.extractall(everyone.root, filter="data")
    return everyone


def renew(everyone, disclose, *more, old="matter.toml"):
    """On free ports. Each folder's usual command then finds the new file."""
    root = everyone.root
    (root / old).rename(earlier := root / "earlier.toml")
    parties = [
        f"--party={root / role}/identity.crt@127.0.0.1:{port}"
        for role, port in zip(PARTIES, free_ports(3, PORTS), strict=True)
    ]
    ended = disclose("matter", "renew", earlier, "--out", root / "matter.toml", *parties, *more)
    assert ended.status == 0, ended.err
    for role in ROLES:
        shutil.copy(root / "matter.toml", root / role)
    return Matter.load(earlier).digest


def decided(everyone, role):
    """By task and id: what was said, and in which batches a person was asked."""
    desk, found = everyone.desk(role), {}
    for batch in desk.batches():
        if batch.task != "privilege":
            for id_, answer in zip(desk.ids(batch.key), desk.answers(batch.key), strict=False):
                found.setdefault((batch.task, id_), []).append((batch.submitted, answer))
    return found


def play(everyone, disclose, production="production"):
    for role in ROLES:
        everyone.start(role)
    everyone.until(lambda: not everyone.running or any(everyone.ended.values()), CLIENTS)
    assert everyone.ended == dict.fromkeys(ROLES, 0), {r: everyone.log(r)[-900:] for r in ROLES}
    folder = everyone.root / "requester" / production
    checked = disclose("verify", folder, "--matter", everyone.root / "matter.toml")
    assert checked.status == 0, checked.out
    steps = json.loads((folder / "record.json").read_text())["steps"]
    renewal, carried = (one["facts"] for one in steps if one["kind"] in ("renewal", "carried"))
    return json.loads((folder / "report.json").read_text()), renewal | carried


def assert_nobody_reviewed_twice(everyone, but=None):
    for role in CLIENTS:
        for place, asked in decided(everyone, role).items():
            assert sum(submitted for submitted, _ in asked) <= 1 + (place == but), (role, place)


def rulings(everyone):
    batches = everyone.desk("court").batches()
    return sum(batch.total for batch in batches if batch.task == "privilege")


def lines(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@pytest.mark.parametrize(("name", "samples"), [("1-audit", 1), ("2-recall", 1), ("2-strict", 0)])
@pytest.mark.slow_but("2-strict-*")
def test_a_matter_that_an_earlier_release_left_half_reviewed(
    organisations, disclose, name, samples
):
    everyone = stored(organisations, name)
    everyone.more = {"producer": ["--screen"]} if name == "2-recall" else {}
    refused = disclose("court", everyone.root / "matter.toml", "--home", everyone.root / "court")
    assert (refused.status, "disclose matter renew" in refused.err) == (2, True)
    before, ruled = decided(everyone, "requester"), rulings(everyone)
    earlier = renew(everyone, disclose)

    report, renewal = play(everyone, disclose)
    assert (renewal["matters"], renewal["samples"]) == ([earlier], samples)
    # 03.eml comes close to a claim, so the producer is asked, and claims part of what was seen.
    lost = {"03.eml"} if name == "2-strict" else set()
    assert renewal["lost"] == len(lost)
    assert report["security"] == "active"
    assert {id_ for _, id_ in before} - set(report["disclosed"]) == lost
    assert set(filter(is_responsive, report["disclosed"])) == FIRE - {
        "01.eml",
        *["03.eml"] * (name != "1-audit"),
    }
    assert_nobody_reviewed_twice(everyone)
    assert rulings(everyone) == ruled + (name != "2-recall")  # on 03.eml
    if name == "1-audit":  # that release kept no document of a submitted batch
        assert not any(is_responsive(id_) for _, id_ in decided(everyone, "requester"))
        assert not decided(everyone, "court")
    after = decided(everyone, "requester")
    for place, [(_, answer)] in before.items():
        if answer.note and place[1] in report["disclosed"]:
            assert after[place][-1][1].note == answer.note
    featuriser = json.loads((everyone.root / "requester/production/featuriser.json").read_text())
    assert featuriser["featuriser"].keys() == {"type", "dimensions"}
    old_again = disclose("court", everyone.root / "earlier.toml", "--home", everyone.root / "court")
    assert "has been renewed" in old_again.err


@pytest.mark.long
def test_a_stored_matter_of_format_3_is_renewed(organisations, disclose):
    renew(everyone := stored(organisations, "3-recall"), disclose)
    assert play(everyone, disclose)[0]["audit"]["reached"]
    assert_nobody_reviewed_twice(everyone)


def until_sampled(everyone):
    for role in ROLES:
        everyone.start(role)

    def is_drawn():
        steps = State(everyone.root / "party1").names("step ")
        kinds = [json.loads(State(everyone.root / "party1").get(f"step {n}"))[0] for n in steps]
        return any(one["kind"] == "sample" for one in kinds)

    desk = everyone.desk("requester")
    while everyone.until(desk.pending, ["producer", "court"]) and not is_drawn():
        batch = desk.open_batch()
        ids = enumerate(desk.ids(batch.key), 1)
        desk.save(batch.key, {number: Change(is_responsive(one)) for number, one in ids})
        desk.submit(batch.key)
    everyone.close()


@pytest.mark.slow
@pytest.mark.parametrize("lost", [["party2"], ["party1", "party3"]])
@pytest.mark.long_for("lost1")
def test_another_party_takes_a_lost_one_s_seat_and_the_sample_is_charged(
    organisations, disclose, lost
):
    everyone = organisations().agree(disclose, "--recall", 0.5)
    until_sampled(everyone)
    shown = {id_ for _, id_ in decided(everyone, "requester")}
    for role in lost:
        shutil.rmtree(everyone.root / role)
        disclose("keygen", "--home", everyone.root / role)
    renew(everyone, disclose)
    report, renewal = play(everyone, disclose)
    assert renewal["samples"] == report["audit"]["earlier_samples"] == 1
    assert report["audit"]["reached"]
    assert shown <= set(report["disclosed"])
    assert_nobody_reviewed_twice(everyone)
    assert rulings(everyone) == len(lines(everyone.root / "requester/production/privilege_log.csv"))


@pytest.mark.slow
def test_a_claim_from_a_half_done_screening_holds_its_quotations(organisations, disclose):
    everyone = organisations().agree(disclose, "--recall", 0.5)
    advice = "Counsel thinks that the inspection report exposes us to punitive damages."
    for name, quoting in (("04.eml", ""), ("05.eml", "&gt; ")):
        path = everyone.root / "producer/mail" / name
        path.write_text(f"{path.read_text()}<p>{quoting}{advice}</p>")
    everyone.more = {"producer": ["--screen"]}
    for role in ROLES:
        everyone.start(role)
    desk = everyone.desk("producer")
    batch = everyone.until(desk.open_batch)
    claim = Change(upheld=True, claim=PrivilegeClaim("Advice", "On the fire"))
    desk.save(batch.key, {desk.ids(batch.key).index("04.eml") + 1: claim})
    everyone.close()
    labels = everyone.root / "producer/labels.csv"  # so that nothing need call for it again
    labels.write_text(labels.read_text().replace("04.eml,1", "04.eml,0"))
    renew(everyone, disclose)
    everyone.more = {"producer": ["--no-screen"]}
    report, _ = play(everyone, disclose)
    assert {"04.eml", "05.eml"}.isdisjoint(report["disclosed"])


@pytest.mark.slow_but("earlier")
@pytest.mark.parametrize("release", ["earlier", "this"])
def test_a_recall_is_topped_up_after_a_clawback(organisations, disclose, monkeypatch, release):
    if release == "earlier":
        everyone = stored(organisations, "2-clawback")
    else:
        everyone = organisations().agree(disclose, "--recall", 0.6)
        for role in ROLES:
            everyone.start(role)
        assert everyone.finish()["audit"]["reached"]
    monkeypatch.chdir(everyone.root)
    production = Path("requester/production")
    if release == "this":
        for role, *step in (
            ("producer", "request", "05.eml", "--basis", "Advice", "--description", "A slip"),
            ("court", "rule", "clawback-request.json", production, "--uphold"),
            ("requester", "apply", "clawback-ruling.json", production),
        ):
            assert (
                disclose("clawback", step[0], "matter.toml", *step[1:], "--home", role).status == 0
            )
        assert "60% is proved" not in Path("producer/report.html").read_text()
        assert "asked to claw back 1 document" in Path("producer/report.html").read_text()
        assert b"clawed back" in b" ".join(State(Path("requester")).get("summary").split())
    ruled = rulings(everyone)
    renew(everyone, disclose)
    report, _ = play(everyone, disclose, "production-2")
    assert "05.eml" not in report["disclosed"]
    held = b"".join(one.read_bytes() for one in Path("requester").rglob("*.*") if one.is_file())
    assert b"floor1 n5" not in held
    assert report["privileged"] == len(
        [one for one in lines(production / "privilege_log.csv") if one["upheld"] == "1"]
    )
    # The earlier release's folders kept neither the claim of a clawback nor the ruling on it.
    assert_nobody_reviewed_twice(everyone, ("screen", "05.eml") if release == "earlier" else None)
    assert rulings(everyone) == ruled + (release == "earlier")
    old, new = (
        {line["BEGBATES"]: line["SHA256"] for line in lines(folder / "index.csv")}
        for folder in (production, Path("requester/production-2"))
    )
    kept = old.keys() & new.keys()
    assert len(kept) >= 4
    assert all(old[number] == new[number] for number in kept)
    assert all(number > max(old) for number in new.keys() - kept)


@pytest.mark.slow
def test_a_committee_takes_a_later_wave_with_a_further_request(organisations, disclose):
    everyone = organisations().agree(disclose, "--recall", 0.6)
    for role in ROLES:
        everyone.start(role)
    first, root = everyone.finish(), everyone.root
    write_late_mail(root / "producer")
    everyone.produce.insert(0, "late")
    (root / "matter.toml").rename(root / "first.toml")
    more = "--request", "The odd floor", "--out", root / "matter.toml"
    assert disclose("matter", "wave", root / "first.toml", *more).status == 0
    for role in ROLES:
        shutil.copy(root / "matter.toml", root / role)
    report, renewal = play(everyone, disclose, "production-2")
    assert (report["documents"], renewal["lost"], report["audit"]["reached"]) == (43, 0, True)
    assert set(report["disclosed"]) >= {
        *filter(is_responsive, first["disclosed"]),
        "late/05.eml",
        "late/06.eml",
    }
    tags = {
        line["DOCID"]: line["REQUESTS"] for line in lines(root / "requester/production-2/index.csv")
    }
    assert (tags["late/05.eml"], tags["late/06.eml"], tags["05.eml"]) == ("1; 2", "1", "1; 2")
    assert [one["delivered"] for one in report["requests"]] == [report["audit"]["responsive"], 4]


def test_a_renewal_names_each_party_that_it_replaces(organisations, disclose):
    root = stored(organisations, "2-recall").root
    disclose("keygen", "--home", root / "other")
    given, asked = (
        f"{root}/other/identity.crt@127.0.0.1:7000",
        ("matter", "renew", root / "matter.toml"),
    )
    for party, said in ((given, "say which party"), (f"4={given}", "and no party 4")):
        assert said in disclose(*asked, "--party", party, "--out", root / "new.toml").err
    assert disclose(*asked, "--party", f"2={given}", "--out", root / "new.toml").status == 0
    old, new = (Matter.load(root / name) for name in ("matter.toml", "new.toml"))
    assert [one.role for one in new.roles if one not in old.roles] == ["party 2"]
    assert new.agreement.policy.request_features is None
