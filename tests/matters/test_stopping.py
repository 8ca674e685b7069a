"""Inseparable labels stop a matter, and only the producer is shown the rows in the way."""

import json

import msgspec
import numpy as np
import pytest
from staging import Tampering, corpus_of, honest, stage
from three_parties import PASSIVE

from launch import api
from launch.reporting.summary import verdict
from protocol.errors import BadInput
from protocol.features.arrays import UNLABELLED
from protocol.messaging import messages as m
from protocol.messaging.wire import Packet
from protocol.policies.discovery import Discovery
from protocol.policies.strict import Strict
from protocol.progress import silent

WAYS = [("mpc", "certified"), ("plaintext", "certified"), (PASSIVE, "oblivious")]
VALUES = np.arange(30)[:, None]
IDS = [f"row-{at}" for at in range(30)]
TRUTH = VALUES[:, 0] > 24
SLIP = TRUTH | (VALUES[:, 0] == 7)
# The court overturns a label in the middle of the responsive ones.
GAP = TRUTH & (VALUES[:, 0] != 27)


@pytest.mark.parametrize(("engine", "solver"), WAYS)
def test_one_slip_discloses_nothing(engine, solver):
    result = api.run(VALUES, SLIP, ids=IDS, engine=engine, solver=solver)
    assert (result.outcome, result.disclosed, result.in_the_way) == ("stopped", [], ["row-7"])
    assert result.headline.possibly_missed == 30
    assert "Proved" not in verdict(result)


@pytest.mark.parametrize(("engine", "solver"), WAYS)
@pytest.mark.slow_but("*-certified")
def test_corrections_that_no_rule_fits_disclose_nothing_more(engine, solver):
    result = api.run(VALUES, TRUTH, truth=GAP, ids=IDS, engine=engine, solver=solver)
    assert (result.outcome, result.disclosed) == ("stopped", IDS[24:])
    kept = [at for at in range(24, 30) if IDS[at] not in result.in_the_way]
    assert 0 < len(result.in_the_way) <= 2
    assert GAP[kept].tolist() == sorted(GAP[kept])


@pytest.mark.parametrize("engine", ["mpc", "plaintext"])
@pytest.mark.parametrize(
    ("labels", "truth", "shown"), [(SLIP, SLIP, []), (TRUTH, GAP, ["row-24", *IDS[25:]])]
)
@pytest.mark.slow_but("*-plaintext")
def test_a_discovery_keeps_its_sample_unless_it_is_forfeited(labels, truth, shown, engine):
    matter = {"truth": truth, "ids": IDS, "sample": list(range(5, 30)), "engine": engine}
    stopped = api.discover(VALUES, labels, **matter)
    assert (stopped.outcome, stopped.disclosed) == ("stopped", shown)
    assert stopped.in_the_way
    forfeited = api.discover(VALUES, labels, **matter, forfeit_all=True)
    assert (forfeited.outcome, forfeited.disclosed) == ("not_separable", IDS[5:])


def test_several_producers():
    halves = [
        {"features": VALUES[at::2], "labels": SLIP[at::2], "ids": IDS[at::2]} for at in (0, 1)
    ]
    result = api.run_producers(halves, engine="plaintext")
    assert (result.outcome, result.disclosed, result.in_the_way) == ("stopped", [], ["row-7"])


def test_documents_with_no_text_do_not_go_out_after_a_stop():
    topics = "brake lever cracked", "lunch menu soup", "annual budget figures", "golf club outing"
    texts = [topic + "!" * count for count in range(10) for topic in topics] + [""]
    labels = [1, 0, 0, 0] * 9 + [1, 1, 0, 0, 1]
    stopped = api.run_documents(texts, labels, policy="strict", engine="plaintext")
    assert (stopped.outcome, stopped.disclosed, stopped.in_the_way) == ("stopped", [], ["38"])
    how = {"engine": "plaintext", "forfeit_all": True}
    assert len(api.run_documents(texts, labels, policy="strict", **how).disclosed) == 41
    with pytest.raises(BadInput, match="would need the strict policy"):
        api.run_documents(texts, labels, **how)


@pytest.mark.parametrize("command", [["run"], ["discover", "--sample", "30"]])
def test_the_commands_name_the_rows_but_not_in_the_production(command, disclose, tmp_path):
    rows = "".join(f"{IDS[at]},{at},{int(SLIP[at])}\n" for at in range(30))
    (tmp_path / "t.csv").write_text(f"id,x,label\n{rows}")
    given = *command, tmp_path / "t.csv", "--id", "id", "--label", "label", "--engine", "plaintext"
    ended = disclose(*given, "--out", tmp_path / "out")
    assert (ended.status, "row-7" in ended.err) == (0, True)
    written = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert not [path for path in written if b"row-7" in path.read_bytes()]
    assert json.loads((tmp_path / "out/report.json").read_text())["outcome"] == "stopped"
    assert disclose("verify", tmp_path / "out").status == 0
    assert len(json.loads(disclose(*given, "--forfeit-all", "--json").out)["disclosed"]) == 30


def test_the_producers_process_names_the_rows_at_the_closing():
    for labels, truth, among in (SLIP, SLIP, {"7"}), (TRUTH, GAP, {"25", "26", "27"}):
        producer = honest(VALUES, labels)
        assert stage(producer, truth).outcome == "stopped"
        ids, words = producer.why_stopped(producer.closing)
        assert set(ids) <= among
        assert f"In the way: {ids[0]}" in words


def test_the_forecast_refuses_before_the_deposit():
    corpus, labels = corpus_of(VALUES), SLIP.astype(np.int8)
    for terms in Strict(), Strict("oblivious", 2):
        with pytest.raises(BadInput, match=r"nothing was deposited\. In the way: 7\."):
            terms.forecast(corpus, labels, silent)
    assert Strict(forfeit_all=True).forecast(corpus, labels, silent).is_everything
    blank = np.where(VALUES[:, 0] == 27, UNLABELLED, TRUTH)
    assert not Strict().forecast(corpus, blank, silent).is_everything


def test_a_producer_who_is_caught_cannot_stop_by_calling_the_labels_inseparable():
    cheat = Tampering(honest(VALUES, TRUTH & False), m.AskLeak, lambda *_: Packet(m.Inseparable()))
    stage(cheat, TRUTH).assert_refused("producer", "and they are not")


def test_the_terms_keep_the_bytes_that_a_digest_covers():
    assert msgspec.json.encode(Discovery(9)) == (
        b'{"name":"discover","sample":9,"check":"canonical","cap":null}'
    )
    assert msgspec.json.encode(Strict()) == b'{"name":"strict"}'
    assert msgspec.json.encode(Strict("CERTIFIED".lower())) == b'{"name":"strict"}'
