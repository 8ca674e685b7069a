"""Each cheat aims at one check, and must be refused with that check's complaint."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from known_cases import load_case
from scipy.optimize import nnls
from staging import Tampering, stage

from mpc import budget
from protocol import sealing
from protocol.clients.producer import Producer
from protocol.errors import PeerFault
from protocol.features.corpus import Corpus
from protocol.features.encoding import ColumnEncoding
from protocol.features.table import TableFeaturiser
from protocol.messaging import messages as m
from protocol.messaging.wire import Packet
from protocol.sealing import Document
from protocol.solving.certificates import Certificate
from protocol.solving.disclosure import Disclosure

ONE = budget.WEIGHT_ONE


def producer_of(points, labels, contents=None):
    """The points are their own encoding, so the tests can state weights exactly."""
    features = np.array(points, np.int64).reshape(len(points), -1)
    values = np.array(points if contents is None else contents, "<f8").reshape(features.shape)
    width = features.shape[1]
    featuriser = TableFeaturiser(tuple(map(str, range(width))), (ColumnEncoding(0, 1, 0),) * width)
    corpus = Corpus(featuriser, features, lambda at: Document(str(at), values[at].tobytes()))
    return Producer(corpus, np.array(labels, bool).__getitem__)


def forging(producer, question, hyperplane, disclosed, rays, weights, last_bits=None):
    """A producer who answers one question with this certificate. `weights` is by row."""
    fixed = {at: np.array(row, np.int64) << budget.EXTRA_BITS for at, row in weights.items()}
    for at, bits in (last_bits or {}).items():
        fixed[at] += bits
    forged = Certificate(
        np.array(hyperplane),
        np.array(disclosed, int),
        0,
        np.array(rays),
        {at: (np.array(rays), row) for at, row in fixed.items()},
    )

    def forge(asked, _):
        producer._solved = asked, Disclosure(forged, set(disclosed))
        return producer._claim(asked)

    return Tampering(producer, question, forge)


def refused(producer, truth, reason, engine="mpc", disclosed=()):
    matter = stage(producer, truth, engine)
    matter.assert_refused("producer", reason)
    assert matter.disclosed == set(disclosed)


def hiding_the_third(weights, points=(0, 4096, 8192), last_bits=(0, 0)):
    """The producer shows two points on a line, and claims that they cover a third."""
    producer = producer_of(points, (0, 0, 0))
    return forging(producer, m.AskCritical, (0, -1), [0, 1], [0, 1], {2: weights}, {2: last_bits})


def test_a_forged_certificate_that_is_true_passes():
    matter = stage(hiding_the_third([ONE // 2, ONE // 2], (0, 4096, 2048)), [0, 0, 0])
    assert (matter.outcome, matter.disclosed) == ("verified", {0, 1})


def test_a_negative_weight():
    refused(hiding_the_third([-ONE, 2 * ONE]), [0, 0, 1], "a weight is negative")


def test_weights_that_wrap_the_ring():
    # Both are positive, and 2^52 times any coordinate here is zero modulo 2^64.
    refused(hiding_the_third([2**52 - ONE, 2 * ONE]), [0, 0, 1], "negative or too large")


def test_weights_that_wrap_only_in_their_sum():
    # Eight weights of about 2^45 are each in range, but the constant turns their sum into 2^64.
    weights = [2**45] * 8 + [2 * ONE]
    weights[0] -= ONE
    producer = producer_of([0] * 8 + [4096, 8192], [0] * 10)
    shown = list(range(9))
    cheat = forging(producer, m.AskCritical, (0, -1), shown, shown, {9: weights})
    refused(cheat, [0] * 9 + [1], "add up to too much")


@pytest.mark.parametrize("sign", [1, -1])
def test_a_residual_just_past_the_tolerance(sign):
    def off_by(residual):  # the second point is 1, so its weight is the first coordinate
        return hiding_the_third([ONE, 0], (0, sign, 0), [-residual, residual])

    tolerance = budget.max_residual(1)
    assert stage(off_by(tolerance), [0, 0, 0]).outcome == "verified"
    refused(off_by(tolerance + 1), [0, 0, 0], "does not match its weights")


def test_a_residual_that_wraps_the_ring():
    # The weights are in range and add up to 8 too much, which times the constant is 2^64.
    refused(hiding_the_third([7 * ONE, 2 * ONE]), [0, 0, 1], "does not match its weights")


def test_a_row_that_is_a_ten_thousandth_of_a_step_outside():
    case = load_case("close-call")
    points, shown = case.features.astype(int), [0, 1, 4]
    rays = budget.rays(points[shown], case.labels[shown])
    weights = np.rint(nnls(rays.T, budget.lift(points[2:3])[0])[0] * ONE)
    assert np.abs(weights @ rays - [0, 0, ONE << 16]).max() <= budget.max_residual(2)
    producer = producer_of(points[[0, 1, 2, 4]], [0, 0, 0, 1])
    cheat = forging(
        producer, m.AskCritical, (2**17, -(2**17), -9), [0, 1, 3], [0, 1, 3], {2: weights}
    )
    refused(cheat, [0, 0, 1, 1], "does not match its weights")


def test_a_sealed_document_with_too_much_padding(monkeypatch):
    def generously(document, key):
        plain = msgspec.msgpack.encode(document) + b"\x80"
        return AESGCM(key).encrypt(bytes(12), plain.ljust(4096, b"\0"), sealing._FORMAT)

    monkeypatch.setattr("protocol.clients.producer.seal", generously)
    refused(producer_of([0, 1, 2], [0, 0, 1]), [0, 0, 1], "not encoded and padded")


def test_a_sealed_document_in_a_longer_encoding(monkeypatch):
    def at_length(document, key):
        plain = b"\xdc\0\3" + sealing.encoded(document)[1:] + b"\x80"
        return AESGCM(key).encrypt(bytes(12), plain.ljust(128, b"\0"), sealing._FORMAT)

    monkeypatch.setattr("protocol.clients.producer.seal", at_length)
    refused(producer_of([0, 1, 2], [0, 0, 1]), [0, 0, 1], "not encoded and padded")


def test_a_rescaled_row():
    # The features match exactly. Only the constant coordinate gives it away.
    cheat = hiding_the_third([0, ONE + ONE // 4096], (0, 4096, 4097))
    refused(cheat, [0, 0, 1], "does not match its weights")


def between_two_negatives(hyperplane):
    """A positive between two negatives makes a cone that holds every point of the line."""
    producer = producer_of([0, 4096, 8192, 12288], [0, 1, 0, 0])
    shown = [0, 1, 2]
    return forging(producer, m.AskCritical, hyperplane, shown, shown, {3: [0, ONE, 2 * ONE]})


@pytest.mark.parametrize("hyperplane", [(0, 0), (1, 0), (0, -1)])
def test_a_false_hyperplane(hyperplane):
    refused(between_two_negatives(hyperplane), [0, 1, 0, 1], "does not separate")


def test_a_hyperplane_that_wraps_the_ring():
    # No line gives these signs over the integers, but one does modulo 2^64.
    points, labels = [0, 1, 4, 7], [0, 1, 0, 0]
    scores = np.array(points) * np.int64(2**62 - 2) - budget.CONSTANT
    assert ((scores > 0) == labels).all()
    producer, shown = producer_of(points, labels), [0, 1, 2]
    cheat = forging(producer, m.AskCritical, (2**62 - 2, -1), shown, shown, {3: [0, ONE, 2 * ONE]})
    refused(cheat, [0, 1, 0, 1], "hyperplane is out of range")


def test_a_withheld_row_as_a_ray():
    producer = producer_of([0, 4096, 8192], [0, 0, 0])
    weights = {1: [ONE // 2, ONE // 2], 2: [0, ONE]}
    cheat = forging(producer, m.AskCritical, (0, -1), [0], [0, 2], weights)
    refused(cheat, [0, 0, 1], "not disclosed is used as a ray")


def test_an_unreviewed_row_as_a_ray_after_corrections():
    producer = producer_of([0, 4096, 8192, 12288], [0, 0, 0, 0])
    cheat = forging(producer, m.AskLeak, (32, -5), [2], [0, 2], {1: [ONE // 2, ONE // 2]})
    refused(cheat, [0, 1, 1, 1], "nobody reviewed is used as a ray", disclosed={0, 3})


def test_a_false_hyperplane_after_corrections():
    # The correction makes the settled labels inseparable, and the producer denies it.
    producer, shown = producer_of([0, 4096, 8192, 2048], [0, 0, 0, 0]), [0, 1, 2]
    weights = {3: [ONE // 2 + ONE // 4, 0, ONE // 4]}
    first = forging(producer, m.AskCritical, (0, -1), shown, shown, weights)
    second = forging(producer, m.AskLeak, (0, -1), [], shown, weights)
    second.client = first
    refused(second, [0, 1, 0, 1], "does not separate", disclosed=shown)


def test_a_positive_row_left_unopened():
    # Refused before any row is opened, and so before the weights are asked for.
    producer = producer_of([(0, 0), (0, 1), (1, 0)], [0, 0, 1])
    cheat = forging(producer, m.AskCritical, (2**17, 0, -1), [0, 1], [0, 1], {2: [ONE, 0]})
    refused(cheat, [0, 0, 1], "labelled responsive is withheld")


@pytest.mark.parametrize("engine", ["mpc", "plaintext"])
@pytest.mark.parametrize("value", [2**16, -(2**16) - 1, 2**48, -(2**63)])
def test_a_feature_out_of_range(value, engine):
    def alter(question, answer):
        features = answer.secrets["features"].copy()
        features[1] = value
        return replace(answer, secrets={**answer.secrets, "features": features})

    cheat = Tampering(producer_of([0, 1, 2], [0, 0, 1]), m.AskDeposit, alter)
    refused(cheat, [0, 0, 1], "a feature is out of range", engine)


@pytest.mark.parametrize("engine", ["mpc", "plaintext"])
@pytest.mark.parametrize("value", [2, -1, -(2**63)])
def test_a_label_out_of_range(value, engine):
    def alter(question, answer):
        labels = answer.secrets["labels"]
        return Packet(m.Labels(), {"labels": np.where(labels, value, 0)})

    cheat = Tampering(producer_of([0, 1, 2], [0, 0, 1]), m.AskLabels, alter)
    refused(cheat, [0, 0, 1], "neither 0 nor 1", engine)


@pytest.mark.parametrize("engine", ["mpc", "plaintext"])
def test_a_sealed_document_that_does_not_match_its_row(engine):
    cheat = producer_of([0, 1, 2], [0, 0, 1], contents=[0, 1, 3])
    refused(cheat, [0, 0, 1], "has other features", engine)


def test_a_key_that_does_not_open_its_document():
    def alter(question, answer):
        return replace(answer, secrets={**answer.secrets, "keys": answer.secrets["keys"] + 1})

    cheat = Tampering(producer_of([0, 1, 2], [0, 0, 1]), m.AskDeposit, alter)
    refused(cheat, [0, 0, 1], "does not open with its key")


@pytest.mark.usefixtures("brief_wait_for_a_second_witness")
def test_a_sealed_document_that_differs_from_its_hash():
    def alter(question, answer):
        return replace(answer, parcel=answer.parcel[::-1])

    cheat = Tampering(producer_of([0, 1, 2], [0, 0, 1]), m.AskDeposit, alter)
    refused(cheat, [0, 0, 1], "differs from its deposited hash")


def test_needless_rows_are_counted():
    producer, shown = producer_of([0, 1024, 2048, 4096], [0, 0, 0, 0]), [0, 1, 3]
    cheat = forging(producer, m.AskCritical, (0, -1), shown, [0, 3], {2: [ONE // 2, ONE // 2]})
    matter = stage(cheat, [0, 0, 0, 0])
    assert (matter.outcome, matter.requester.unneeded) == ("verified", 1)


def test_pleading_the_budget_after_being_caught():
    producer = producer_of([0, 4096, 8192, 12288], [0, 0, 0, 0])
    cheat = Tampering(producer, m.AskLeak, lambda *_: Packet(m.OverBudget()))
    refused(cheat, [0, 1, 1, 1], "declines to go on", disclosed={0, 3})


def test_accusing_the_court_after_being_caught():
    def accuse(question, answer):
        raise PeerFault("court", "is biased")

    cheat = Tampering(producer_of([0, 4096, 8192, 12288], [0, 0, 0, 0]), m.AskLeak, accuse)
    refused(cheat, [0, 1, 1, 1], "stopped", disclosed={0, 3})


def test_an_encoding_that_only_claims_to_be_exact():
    with pytest.raises(ValueError, match="whole factor"):
        ColumnEncoding(0, 1e-9, 0)
    refused(producer_of([0, 0, 0], [0, 0, 0], contents=[0.1, 0.2, 0.3]), [0, 0, 1], "more decimals")
