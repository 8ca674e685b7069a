"""Roles that abuse suspects, witnesses and layers, and records that do not bear their outcome."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest
from cheats import with_party
from slips.test_matters import GAP, IDS, SLIPS, TRUTH, VALUES
from staging import Tampering, corpus_of_texts, honest, judge, producing, stage

from launch import api
from launch.production.formats import Signed
from launch.production.proofs import proof_faults
from launch.production.verify import verify
from launch.production.writing import write_production
from protocol.clients.reader import Court
from protocol.clients.requester import Requester
from protocol.messaging import messages as m
from protocol.messaging.privilege import Ruling
from protocol.messaging.wire import Packet
from protocol.policies.discovery import Discovery
from protocol.policies.strict import Strict


def test_a_false_claim_of_inseparable_labels_does_not_escape_the_strict_proof():
    """The producer hides one, denies twice that a proof exists, and names harmless suspects."""
    producer, denials = honest(VALUES, TRUTH & (VALUES[:, 0] != 25)), iter([True] * 2)
    harmless = iter(np.argsort(producer.position).tolist())

    def deny(*_):
        return next(denials, None) and Packet(m.Inseparable())

    cheat = Tampering(producer, m.AskCritical, deny)
    cheat = Tampering(cheat, m.AskSuspects, lambda *_: Packet(m.Chosen([next(harmless)])))
    matter = stage(cheat, TRUTH)
    assert (matter.result.proof, matter.disclosed) == ("strict", {0, *range(24, 30)})


@pytest.mark.parametrize("engine", ["mpc", "plaintext"])
def test_a_wrong_label_on_which_both_sides_agree_refutes_nothing(engine):
    """The requester lets a slip pass, which would make a witness of it."""
    agreed = TRUTH | (VALUES[:, 0] == 7)
    matter = stage(honest(VALUES, agreed), TRUTH, engine, Requester(judge(agreed)))
    assert (matter.result.proof, matter.result.overturned) == ("strict", ["7"])
    assert len(matter.disclosed) <= 8


def test_a_producer_cannot_frame_the_court_by_keeping_a_witness_back():
    truth, texts = np.arange(12) == 8, ["smoke " * (n + 1) + "lunch " * (12 - n) for n in range(12)]
    producer = producing(replace(corpus_of_texts(texts, dimensions=1), privileged=[8]), truth)

    def all_the_rest(asked, _):
        return Packet(m.Chosen(sorted(set(range(12)) - set(asked.settled.rows))))

    cheat = Tampering(producer, m.AskWitness, lambda *_: Packet(m.Done()))
    court = Court(judge(truth), lambda seen: [Ruling(True, True)] * len(seen))
    cheat = Tampering(cheat, m.AskSuspects, all_the_rest)
    assert stage(cheat, truth, terms=Discovery(12), court=court).outcome == "not_separable"


def test_suspects_that_the_cap_keeps_back_are_not_reported():
    result = stage(honest(VALUES, GAP), TRUTH, "plaintext", terms=Strict(cap=4)).result
    assert (result.outcome, result.suspects, len(result.disclosed)) == ("capped", 0, 4)


def test_a_producer_who_is_caught_cannot_escape_leak_by_calling_the_labels_inseparable():
    cheat = Tampering(honest(VALUES, TRUTH & False), m.AskLeak, lambda *_: Packet(m.Inseparable()))
    stage(cheat, TRUTH).assert_refused("producer", "and they are not")


@pytest.mark.parametrize(
    ("named", "reason"),
    [
        (lambda asked: [], "puts no row forward"),
        (lambda asked: asked.settled.rows[:1], "not an unreviewed row"),
        (lambda asked: [30], "not an unreviewed row"),
    ],
)
def test_suspects_must_be_new(named, reason):
    cheat = Tampering(
        honest(VALUES, SLIPS), m.AskSuspects, lambda asked, _: Packet(m.Chosen(named(asked)))
    )
    stage(cheat, TRUTH).assert_refused("producer", reason)


@pytest.mark.parametrize(
    ("outer", "reason"),
    [
        (lambda claim, row: [], "must have 2 layers"),
        (lambda claim, row: [[]], "must have 2 layers"),
        (lambda claim, row: [claim.rays], "serves in two layers"),
        (lambda claim, row: [[row[0]]], "not disclosed is used as a ray"),
        (lambda claim, row: [sorted([row[28], row[29]])], "does not lie within"),
    ],
)
def test_false_layers_disclose_nothing_more(outer, reason):
    producer = honest(VALUES, TRUTH)

    def alter(_, answer):
        layers = outer(answer.message, np.argsort(producer.position).tolist())
        return replace(answer, message=msgspec.structs.replace(answer.message, outer=layers))

    matter = stage(Tampering(producer, m.AskCritical, alter), TRUTH, terms=Strict(outliers=1))
    matter.assert_refused("producer", reason)
    assert matter.disclosed == set(range(25, 30))


@pytest.mark.parametrize(
    ("covered", "reason"), [(True, "does not match its weights"), (False, "no witness")]
)
def test_a_forged_witness_among_privileged_rows(covered, reason):
    """The true labels are separable, so nothing may lead to the recall proof."""
    truth, texts = np.arange(12) > 7, ["fire " * (n + 1) + "soup " * (12 - n) for n in range(12)]
    corpus = replace(corpus_of_texts(texts, dimensions=4), privileged=[8])

    def forge(asked, _):
        row = asked.reviewed[asked.settled.index(covered)]
        rays = [other for other in asked.reviewed if other != row][:3]
        return Packet(m.Witness(row, rays), {"weights": np.full((1, 3), 1 << 37)})

    cheat = Tampering(
        producing(corpus, truth | np.isin(np.arange(12), [1, 4])), m.AskWitness, forge
    )
    court = Court(judge(truth), lambda seen: [Ruling(True, True)] * len(seen))
    stage(cheat, truth, court=court).assert_refused("producer", reason)


@pytest.mark.parametrize("proposal", [[0, 1], [99], None, b"\xc1"])
def test_a_party_cannot_pass_a_false_witness_off(proposal):
    def propose(party):
        gather = party.gather
        said = proposal if isinstance(proposal, bytes) else msgspec.msgpack.encode(proposal)
        party.gather = lambda own, up_to=None: gather(said if up_to else own, up_to)

    matter = stage(honest(VALUES, TRUTH), GAP, crooked={"party 1": with_party(propose)})
    [witness] = matter.result.witnesses
    assert (len(witness), "27" in witness) == (3, True)


@pytest.fixture(scope="module")
def results():
    how = {"ids": IDS, "engine": "plaintext"}
    return {
        "refuted": api.run(VALUES, TRUTH, truth=GAP, **how),
        "outliers": api.run(VALUES, GAP, outliers=2, **how),
    }


@pytest.mark.parametrize("name", ["refuted", "outliers"])
def test_their_productions_verify(name, results, tmp_path):
    write_production(results[name], tmp_path / "out")
    assert verify(tmp_path / "out") == []


def dropping(kind):
    return lambda steps: steps.remove(next(step for step in steps if step.kind == kind))


def changing(**changes):
    def change(steps):
        facts = next(step for step in steps if step.kind == "witness").facts
        facts.update({name: alter(facts[name]) for name, alter in changes.items()})

    return change


def with_a_separable_pair(steps):
    facts = next(step for step in steps if step.kind == "witness").facts
    pair = facts["labels"].index(True), facts["labels"].index(False)
    facts.update({name: [values[at] for at in pair] for name, values in facts.items()})


@pytest.mark.parametrize(
    ("name", "forge", "fault"),
    [
        ("refuted", dropping("witness"), "without the witnesses"),
        ("refuted", with_a_separable_pair, "a linear rule fits its labels"),
        ("refuted", changing(labels=lambda labels: [not one for one in labels]), "were settled"),
        ("refuted", changing(features=lambda rows: [[0]] * len(rows)), "other features"),
        ("refuted", changing(features=lambda rows: None), "other features"),
        ("outliers", dropping("layer"), "do not make a proof with 2 outliers"),
        ("outliers", dropping("witness"), "do not make a proof with 2 outliers"),
        ("outliers", lambda steps: steps.insert(-1, steps[-3]), "that another has too"),
    ],
)
def test_a_record_that_the_parties_forged_together(name, forge, fault, results):
    result = results[name]
    record = msgspec.json.decode(msgspec.json.encode(result.record), type=type(result.record))
    documents = {delivery.row: delivery.document for delivery in result.production}
    assert not [*proof_faults(Signed.of(record), result.featuriser, documents)]
    forge(record.steps)
    assert fault in " ".join(proof_faults(Signed.of(record), result.featuriser, documents))
