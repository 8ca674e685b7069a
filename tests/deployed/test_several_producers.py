"""A real matter in which two producers each hold a part of the mail."""

import json

import pytest
from organisations import ROLES, is_responsive

from launch.session.state import State

PRODUCERS = "producer", "producer2"


def keep_only(home, numbers):
    header, *rows = (home / "labels.csv").read_text().split("\n")
    for at in set(range(len(rows))) - set(numbers):
        (home / f"mail/{at:02}.eml").unlink()
    (home / "labels.csv").write_text("\n".join([header, *(rows[at] for at in numbers)]))


@pytest.mark.slow
def test_each_producer_is_told_only_of_her_own_documents(organisations, disclose):
    everyone = organisations().agree(disclose, "--policy", "strict", more_producers=PRODUCERS[1:])
    holdings = dict(zip(PRODUCERS, ([0, 2, 4, 6, 8, 9], [1, 3, 5, 7, 10, 11]), strict=True))
    for folder, numbers in holdings.items():
        keep_only(everyone.root / folder, numbers)
    # Both have a 04.eml, and the two differ.
    second = everyone.root / "producer2"
    (second / "mail/05.eml").rename(second / "mail/04.eml")
    (second / "labels.csv").write_text((second / "labels.csv").read_text().replace("05.", "04."))
    for folder in (*ROLES, "producer2"):
        everyone.start(folder)
    report = everyone.finish([*ROLES[:3], "producer2"])
    assert everyone.ended["producer2"] == 0
    assert (report["disclosed"].count("04.eml"), report["privileged"]) == (2, 2)

    production = everyone.root / "requester/production"
    assert disclose("verify", production, "--matter", everyone.root / "matter.toml").status == 0
    received = {path.read_bytes() for path in (production / "originals").iterdir()}
    assert len(received) == len(list(filter(is_responsive, report["disclosed"])))
    for folder in PRODUCERS:
        mail = {path.name: path.read_bytes() for path in (everyone.root / folder).glob("mail/*")}
        told = json.loads(State(everyone.root / folder).get("disclosed"))
        assert set(told) == set(mail).intersection(report["disclosed"])
        assert set(filter(is_responsive, told)) == {name for name in mail if mail[name] in received}
        assert set(filter(is_responsive, mail)) - set(told) <= {"01.eml", "03.eml"}
    assert "desk1@firm.example" in (production / "privilege_log.csv").read_text()


@pytest.mark.long
def test_a_discovery_among_two_producers(organisations, disclose):
    terms = "--policy", "discover", "--sample", 12
    everyone = organisations().agree(disclose, *terms, more_producers=PRODUCERS[1:])
    for folder, numbers in zip(PRODUCERS, (range(0, 16, 2), range(3, 16, 2)), strict=True):
        keep_only(everyone.root / folder, numbers)
    for folder in (*ROLES, "producer2"):
        everyone.start(folder)
    report = everyone.finish([*ROLES[:3], "producer2"])
    assert (everyone.ended["producer2"], report["sample_size"]) == (0, 12)
    assert report["outcome"] in ("verified", "corrected")
    assert all(map(is_responsive, report["produced"]))
    assert {int(name[:2]) % 2 for name in report["produced"]} == {0, 1}
    production = everyone.root / "requester/production"
    assert disclose("verify", production, "--matter", everyone.root / "matter.toml").status == 0
