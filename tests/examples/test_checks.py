"""The two checks of `examples/`, beside the reference and, on the same shares, the tuned path."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from known_cases import EXPECTED, load_case
from scipy.optimize import nnls

from launch.engine import Parties
from minimal_disclosure.shares import current_party, run_crypten, to_crypten
from mpc import budget, checks
from mpc.bridge import computing_on
from mpc.circuits.verifier import CheckFailed, Verifier
from mpc.party import OutOfRange
from plaintext_ref.critical_points import critical_points, leak
from plaintext_ref.separability import separable
from plaintext_ref.svm import canonical_svm
from protocol.solving.certificates import certify_labels

EXAMPLES = Path(__file__).parents[2] / "examples"
PASSIVE = Parties(security="passive")
LIMIT, ONE = 2**16, 2**38
STOPPED = "stopped"
HUGE = 2**62, 2**63 - 1, -(2**62), -(2**63)


def seeded(seed, count=24, columns=2):
    rows = np.random.default_rng(seed).integers(-LIMIT, LIMIT, (count, columns))
    return rows, rows.sum(1) > LIMIT // 4


def stretched(case):
    """A case's rows over the features' whole range, as the encoding has them."""
    rows = case.features - (case.features.min(0) + case.features.max(0)) // 2
    return rows * ((LIMIT - 1) // np.abs(rows).max(0).clip(1))


def matters():
    """Rows and labels, by name. All are separable."""
    made = {f"seed {seed}": seeded(seed, 40, columns=2 + seed) for seed in range(4)}
    for name in EXPECTED:
        rows, labels = stretched(case := load_case(name)), case.labels
        if separable(rows[labels], rows[~labels]):
            made[name] = rows, labels
    return made


def changed(claim, name, at, value):
    array = claim[name].copy()
    array[at] = value
    return {**claim, name: array}


def passes(party, *bounds):
    verifier = Verifier(party)
    verifier.require(*bounds)
    try:
        verifier.conclude()
    except CheckFailed:
        return False
    return True


def shares_of(party, claim):
    """Not through `cryptensor`, which would refuse the largest words before sharing them."""
    return {name: party.input(0, np.array(values, np.int64)) for name, values in claim.items()}


def opened(party, check, shares):
    """What the example gives, unless an overflow stops it. Each claim has a run of its own."""
    with computing_on(party):
        try:
            results = check(**{key: to_crypten(each) for key, each in shares.items()})
            if isinstance(results, tuple):
                return [each.get_plain_text().tolist() for each in results]
            return results.get_plain_text().item()
        except OutOfRange:
            return STOPPED


def judge_certificates(claims):
    """In a party: for each claim, the example's verdict and the tuned path's."""
    is_proved = runpy.run_path(str(EXAMPLES / "separability.py"))["is_proved"]
    party, verdicts = current_party(), {}
    for name, claim in claims.items():
        shares = shares_of(party, claim)
        rays = budget.rays(claim["reviewed"], claim["labels"] == 1)
        tuned = passes(
            party,
            checks.features_in_range(shares["reviewed"]),
            checks.features_in_range(shares["withheld"]),
            checks.labels_are_bits(shares["labels"]),
            *checks.separates(party, shares["hyperplane"], shares["reviewed"], shares["labels"]),
            *checks.in_cone(party, shares["withheld"], shares["weights"], rays),
        )
        verdicts[name] = opened(party, is_proved, shares), tuned
    return verdicts


def certificate(rows, labels):
    """The product's own, as the example takes it. None if it withholds nothing."""
    found = certify_labels(rows, labels)
    shown, hidden = found.disclosed, list(found.weights)
    if not hidden:
        return None
    weights = np.zeros((len(rows), len(rows)), np.int64)
    for row, (support, values) in found.weights.items():
        weights[row, support] = values
    assert leak(rows, shown[labels[shown]], shown[~labels[shown]]).isdisjoint(hidden)
    return {
        "reviewed": rows[shown],
        "labels": labels[shown].astype(np.int64),
        "withheld": rows[hidden],
        "hyperplane": found.hyperplane,
        "weights": weights[np.ix_(hidden, shown)],
    }


def with_best_weights(claim, solve=nnls):
    rays = budget.rays(claim["reviewed"], claim["labels"] == 1).T.astype(float)
    weights = [solve(rays, row)[0] for row in budget.lift(claim["withheld"]).astype(float)]
    return {**claim, "weights": np.rint(np.array(weights) * ONE).astype(np.int64)}


def false_certificates():
    true = certificate(*seeded(0))
    hiding = changed(true, "withheld", 0, LIMIT - 1)
    inner = true["withheld"][1]
    # With an inner row called responsive, the cone holds every row.
    framed = {"reviewed": np.vstack([true["reviewed"], inner]), "labels": np.r_[true["labels"], 1]}
    # The third row is critical, by 1/24,001 of a step.
    close = load_case("close-call")
    rest = [0, 1, 3, 4]
    near = certificate(close.features, close.labels) | {
        "reviewed": close.features[rest],
        "labels": close.labels[rest].astype(np.int64),
        "withheld": close.features[[2]],
    }
    # A positive at 100 is made of negatives at 0 and 1, by weights whose sum wraps the constant.
    heavy = {
        "reviewed": np.array([[50], [1], *[[0]] * 8]),
        "labels": np.array([1] + [0] * 9),
        "withheld": np.array([[100]]),
        "hyperplane": np.array([LIMIT, -25]),
        "weights": np.array([[0, 100, *[128] * 7, 29]]) * ONE,
    }
    false = {
        "a sum that wraps": heavy,
        "a hidden positive": with_best_weights(hiding),
        "negative weights": with_best_weights(hiding, np.linalg.lstsq),
        "inseparable labels": with_best_weights(hiding | framed),
        "a close call": with_best_weights(near),
        "one step off": changed(true, "withheld", (0, 0), true["withheld"][0, 0] + 1),
        "no hyperplane": changed(true, "hyperplane", ..., 0),
        "a label of 2": changed(true, "labels", true["labels"].argmax(), 2),
        # Each of these vanishes from its product, modulo 2^64.
        "a row that wraps": changed(true, "withheld", (0, 0), true["withheld"][0, 0] + 2**26),
        "a plane that wraps": changed(true, "hyperplane", -1, true["hyperplane"][-1] + 2**48),
    }
    return true, false


def test_false_certificates_are_refused():
    true, false = false_certificates()
    run = run_crypten(judge_certificates, {"true": true, **false}, engine=PASSIVE)
    refused = {name: (STOPPED if "wraps" in name else 0, False) for name in false}
    assert run.values[0] == {"true": (1, True), **refused}


def test_weights_that_wrap_are_refused():
    """The features are even, so 2^63 more of a weight changes no residual, nor a sum of two."""
    rows, labels = seeded(0)
    true = certificate(rows & ~1, labels)
    false = {"2^63": changed(true, "weights", np.s_[0, :2], true["weights"][0, :2] ^ -(2**63))}
    false |= {str(word): changed(true, "weights", ..., word) for word in HUGE}
    run = run_crypten(judge_certificates, {"true": true, **false}, engine=PASSIVE)
    assert run.values[0] == {"true": (1, True), **dict.fromkeys(false, (STOPPED, False))}


@pytest.mark.slow
def test_true_certificates_are_accepted():
    claims = {name: claim for name, matter in matters().items() if (claim := certificate(*matter))}
    assert len(claims) >= 15
    run = run_crypten(judge_certificates, claims, engine=PASSIVE)
    assert run.values[0] == dict.fromkeys(claims, (1, True))


def judge_classifiers(claims):
    """In a party: for each claim, the verdict and the rows produced, by the example and tuned."""
    check_and_apply = runpy.run_path(str(EXAMPLES / "svm_check.py"))["check_and_apply"]
    party, results = current_party(), {}
    for name, claim in claims.items():
        canonical = claim.pop("canonical")
        shares = shares_of(party, claim)
        rows, labels, classifier, _ = shares.values()
        tuned = passes(
            party,
            checks.features_in_range(rows),
            checks.labels_are_bits(labels),
            *checks.separates(party, classifier, rows[: len(labels)], labels),
            checks.equals_canonical(classifier, canonical),
        )
        produced = next(checks.produced(party, classifier, rows)) * tuned
        results[name] = opened(party, check_and_apply, shares), [tuned, [*produced]]
    return results


def with_best_multipliers(claim, solve=nnls, nearest=None):
    """Among the `nearest` rows; by default, among those that the tolerance allows."""
    labels, classifier = claim["labels"], claim["classifier"]
    edges = -budget.rays(claim["rows"][: len(labels)], labels == 1)
    scores, multipliers = edges @ classifier, np.zeros(len(labels))
    support = np.flatnonzero(scores <= scores.min() + len(classifier) * LIMIT)
    support = scores.argsort()[:nearest] if nearest else support
    multipliers[support] = solve(edges[support].T * 1.0, np.r_[classifier[:-1], 0.0])[0]
    return {**claim, "multipliers": np.rint(multipliers).astype(np.int64)}


def svm_claim(rows, labels):
    """The canonical classifier of the first rows, and the result that the reference expects."""
    sample = rows[: len(labels)]
    svm = canonical_svm(sample[labels], sample[~labels])
    classifier = np.array([*svm.weights, svm.offset // LIMIT])
    claim = {"rows": rows, "labels": labels.astype(np.int64), "classifier": classifier}
    expected = [1, [svm(row) for row in rows.tolist()]]
    return with_best_multipliers(claim) | {"canonical": classifier}, expected


def false_classifiers(true):
    best = true["classifier"]
    small = np.abs(best).argmin()
    tilted = changed(true, "classifier", small, best[small] + 2**24)  # by about 10^-6
    # This fits three rows that are not the support, so its multipliers cannot all be positive.
    obtuse, _ = svm_claim(np.array([[0, 0], [4, 0], [5, 2]]) << 13, np.arange(3) > 0)
    steepest = budget.max_coefficient(2)
    obtuse["classifier"] = np.rint(np.array([1, -1 / 2, -1 / 4]) * steepest).astype(np.int64)
    unsupported = changed(true, "multipliers", ..., 0)
    far, _ = svm_claim(np.array([[0, 0], [1, 0], [2, 0]]) << 13, np.arange(3) > 0)
    return {
        "a label of 2": changed(far, "labels", 2, 2),
        "tilted": with_best_multipliers(tilted),
        "tilted, with every row's help": with_best_multipliers(tilted, nearest=24),
        "shifted": changed(true, "classifier", -1, best[-1] + 4 * len(best)),
        "negative multipliers": with_best_multipliers(obtuse, np.linalg.lstsq),
        "reversed": with_best_multipliers(changed(true, "classifier", ..., -best), nearest=24),
        "scaled down": changed(unsupported, "classifier", ..., best >> 36),
        "zero": changed(unsupported, "classifier", ..., 0),
        "everything is responsive": changed(unsupported, "classifier", ..., [0, 0, steepest]),
        "an offset that wraps": changed(true, "classifier", -1, best[-1] + 2**48),
        "a row out of range": changed(true, "rows", (-1, 0), LIMIT),
        "the least word": changed(true, "classifier", 0, -(2**63)),
    }


def test_false_classifiers_are_refused_and_produce_nothing():
    rows, labels = seeded(1, 40)
    true, expected = svm_claim(rows, labels[:24])
    false = false_classifiers(true)
    results = run_crypten(judge_classifiers, {"true": true, **false}, engine=PASSIVE).values[0]
    assert results.pop("true") == (expected, expected)
    for name, claim in false.items():
        nothing = [0, [0] * len(claim["rows"])]
        overflows = name in ("an offset that wraps", "the least word")
        assert results[name] == (STOPPED if overflows else nothing, nothing), name


def test_multipliers_that_wrap_are_refused():
    """What is added to those of the copies of the origin comes to 0, modulo 2^64."""
    true, expected = svm_claim(np.array([[2**15, 0], *[[0, 0]] * 9]), np.arange(10) == 0)
    idle = np.flatnonzero(true["multipliers"] == 0)
    false = {"sum": changed(true, "multipliers", idle, 2**45)}
    false |= {str(word): changed(true, "multipliers", idle, word) for word in HUGE}
    results = run_crypten(judge_classifiers, {"true": true, **false}, engine=PASSIVE).values[0]
    assert results.pop("true") == (expected, expected)
    assert results == dict.fromkeys(false, (STOPPED, expected))  # the tuned path takes none


@pytest.mark.long
def test_the_canonical_classifier_is_accepted_and_produces_the_same():
    claims, expected = {}, {}
    for name, (rows, labels) in matters().items():
        if 0 < labels[:30].sum() < len(labels[:30]):
            claims[name], result = svm_claim(rows, labels[:30])
            expected[name] = result, result
    assert len(claims) >= 12
    assert run_crypten(judge_classifiers, claims, engine=PASSIVE).values[0] == expected


def prove_in_the_clear(rows, labels):
    certify = runpy.run_path(str(EXAMPLES / "separability.py"))["certify"]
    train = runpy.run_path(str(EXAMPLES / "svm_check.py"))["train"]
    return [(certify(x, y)[0], train(x, y)[0]) for x, y in zip(rows, labels, strict=True)]


def test_the_examples_own_provers_find_what_the_reference_does():
    tables, labels = zip(*(seeded(seed, 40, 2 + seed) for seed in range(3)), strict=True)
    run = run_crypten(prove_in_the_clear, tables, np.array(labels, int), engine="plaintext")
    for rows, positive, (shown, classifier) in zip(tables, labels, run.values[0], strict=True):
        positives = np.flatnonzero(positive)
        assert set(np.flatnonzero(shown)) == {*positives, *critical_points(rows, positives)}
        assert classifier == pytest.approx(svm_claim(rows, positive)[0]["canonical"], abs=1, rel=0)
