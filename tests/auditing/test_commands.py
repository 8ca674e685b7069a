"""`disclose run` and `disclose plan` on documents."""

import csv
import json
from pathlib import Path

import pytest
from known_cases import EXPECTED, FOLDER

MAILBOX = Path(__file__).parents[2] / "launch/mailbox"
MAIL = (MAILBOX / "mailbox.mbox", "--labels", MAILBOX / "labels.csv", "--label", "label")
HOSTILE = "=1+1 <script>alert(1)</script> <img src=//x.example/y>"


@pytest.fixture
def stories(tmp_path):
    """Ten about a fire, thirty about lunch, and the given rows of id, text, label and truth."""

    def write(*rows):
        fires = [(f"f{at}", f"fire smoke alarm floor{at % 2} n{at}", 1, 1) for at in range(10)]
        lunches = [(f"l{at}", f"lunch soup menu day{at % 3} n{at}", 0, 0) for at in range(30)]
        with (path := tmp_path / "stories.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("id", "text", "label", "truth"), *fires, *lunches, *rows])
        columns = "--text", "text", "--id", "id", "--label", "label", "--truth", "truth"
        return path, *columns, "--engine", "plaintext"

    return write


def test_the_report_keeps_text_as_text_and_names_nothing_withheld(disclose, stories, tmp_path):
    matter = stories(
        (HOSTILE, f"{HOSTILE} fire smoke alarm floor0", 0, 1),
        ("blank-scan", "", 0, 0),
        *[(f"e{at}", "", 0, 0) for at in range(3)],
    )
    ended = disclose(
        "run", *matter, "--sample", 0, "--depth", 0.06, "--json", "--out", tmp_path / "out"
    )
    report = json.loads(ended.out)
    assert (report["outcome"], report["overturned"]) == ("audited", [HOSTILE])
    assert (report["textless"], report["textless_withheld"]) == (4, 4)
    assert "blank-scan" in ended.err
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "<img" not in page
    assert f"'{HOSTILE}" in (tmp_path / "out/review.csv").read_text()
    for file in (tmp_path / "out").rglob("*.*"):
        assert b"blank-scan" not in file.read_bytes()


def test_a_blank_label_is_never_a_no(disclose, stories):
    matter = stories(
        ("unread", "fire smoke alarm floor0", "", 1), ("unknown", "fire smoke alarm floor1", "", "")
    )
    report = json.loads(disclose("run", *matter, "--json", "--depth", 0.1).out)
    assert {"unread", "unknown"} <= set(report["disclosed"])
    assert (report["disputed"], report["audit"]["unlabelled"]) == (["unread"], 2)
    assert report["audit"]["responsive"] == 11
    refused = disclose("run", *matter, "--policy", "strict")
    assert refused.status == 2
    assert "'unread'" in refused.err


def test_a_strict_matter_hands_over_her_textless_positives(disclose, stories):
    matter = stories(("scan", "", 1, 1), ("photo", "", 0, 0))
    report = json.loads(disclose("run", *matter, "--policy", "strict", "--json").out)
    assert (report["outcome"], report["textless_withheld"]) == ("verified", 1)
    assert "scan" in report["disclosed"]
    assert "No proof covers them" in " ".join(
        disclose("run", *matter, "--policy", "strict").out.split()
    )


@pytest.mark.parametrize("engine", [("--security", "passive"), ("--engine", "plaintext")])
@pytest.mark.slow_but("engine1")
def test_the_request_audits_a_producer_who_claims_nothing(disclose, tmp_path, engine):
    labels = tmp_path / "labels.csv"
    labels.write_text((MAILBOX / "labels.csv").read_text().replace(",1,", ",0,"))
    matter = MAIL[0], "--labels", labels, "--label", "label", "--truth", "truth", "--sample", 0
    asked = "--request", (MAILBOX / "request.txt").read_text()
    without, with_it = (
        json.loads(disclose("run", *matter, *more, "--json", *engine).out)["audit"]
        for more in ((), asked)
    )
    assert (without["rankings"], without["recall_at_least"]) == (0, 0)
    assert with_it["found_by_ranking"] >= 18


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--request", "zzyzx"), "no word of the request"),
        (("--confidence", 1), "confidence"),
        (("--depth", "nan"), "depth"),
        (("--dimensions", 0), "features"),
        (("--kernel", "poly:2"), "table of numbers"),
        (("--policy", "strict", "--sample", 3), "--policy audit"),
    ],
)
def test_refusals(disclose, options, message):
    ended = disclose("run", *MAIL, *options)
    assert ended.status == 2
    assert message in ended.err


@pytest.mark.slow
def test_the_plan_foretells_an_honest_audit(disclose, tmp_path):
    saved = tmp_path / "featuriser.json"
    plan = json.loads(disclose("plan", *MAIL, "--json", "--save-featuriser", saved).out)
    run = json.loads(disclose("run", *MAIL, "--json", "--sample", 0, "--featuriser", saved).out)
    assert plan["audit"] == run["disclosed"]
    assert 0.5 < plan["widths"][-1]["audit_megabytes"] * 1e6 / run["cost"]["bytes"] < 2
    assert [width["dimensions"] for width in plan["widths"]] == [8, 16, 30]


@pytest.mark.parametrize("name", ["duplicates", "lattice", "all-responsive", "one-document"])
def test_the_plan_foretells_a_strict_matter(disclose, name):
    columns = "--id", "id", "--label", "label", "--truth", "truth"
    plan = json.loads(disclose("plan", FOLDER / f"{name}.csv", *columns, "--json").out)
    assert (plan["separable"], plan["strict"]) == (True, EXPECTED[name]["disclosed"])


def test_the_plan_names_the_label_in_the_way_and_recommends(disclose, tmp_path):
    def plan(odd):
        rows = "".join(f"{x},{int(x > 30 or x == odd)}\n" for x in range(1, 41))
        (tmp_path / "t.csv").write_text("x,label\n" + rows)
        said = json.loads(disclose("plan", tmp_path / "t.csv", "--label", "label", "--json").out)
        return said["in_the_way"], said["proof"], said["recommended"]

    assert plan(None) == ([], "strict", "strict")
    assert plan(7) == (["7"], "recall", "recall")
