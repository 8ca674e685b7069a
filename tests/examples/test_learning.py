"""The two learners of `examples/`, beside scikit-learn, the reference and the tuned path."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.svm import SVC

from launch.engine import Parties
from minimal_disclosure.shares import current_party, run_crypten, to_shared
from mpc.radoboost import radoboost as tuned_radoboost
from plaintext_ref.rados.boosting import radoboost

EXAMPLES = Path(__file__).parents[2] / "examples"
PASSIVE = Parties(security="passive")


def train_svm(own, penalty, steps):
    import crypten

    train = runpy.run_path(str(EXAMPLES / "soft_margin_svm.py"))["train"]
    pooled = (crypten.cat([crypten.cryptensor(part, src=i) for i in range(3)]) for part in own)
    return [part.get_plain_text().numpy() for part in train(*pooled, penalty, steps)]


@pytest.mark.parametrize(
    ("penalty", "steps", "excess"),
    [(0.1, 20, 0.01), pytest.param(0.2, 60, 0.001, marks=pytest.mark.long)],
)
def test_the_soft_margin_svm_nears_scikit_learns(penalty, steps, excess):
    table, benign = load_breast_cancer(return_X_y=True)
    table, signs = ((table - table.mean(0)) / table.std(0))[:, -10:], 2.0 * benign - 1
    owners = np.random.default_rng(0).permutation(569)[:300].reshape(3, 100)
    private = [(table[own], signs[own]) for own in owners]
    w, b = run_crypten(train_svm, penalty, steps, private=private, engine=PASSIVE).values[0]
    x, y = table[owners.ravel()], signs[owners.ravel()]
    best = SVC(kernel="linear", C=1 / (penalty * len(x)), tol=1e-8).fit(x, y)

    def objective(w, b):
        return penalty * w @ w / 2 + np.maximum(0, 1 - y * (x @ w + b)).mean()

    assert objective(w, b) <= objective(best.coef_[0], best.intercept_) * (1 + excess)
    assert (np.sign(table @ w + b) == best.predict(table)).mean() > 0.99


def boost(sums, rounds):
    """In a party: the example's θ and the tuned path's, for each table of this owner's sums."""
    import crypten

    example = runpy.run_path(str(EXAMPLES / "radoboost.py"))["radoboost"]
    party, thetas = current_party(), []
    for own in sums:
        rados = sum(crypten.cryptensor(own, src=i) for i in range(3))
        tuned = tuned_radoboost(party, to_shared(rados, 16), range(rounds))
        digits, exponents = party.open(tuned, "θ")
        plain = example(rados, rounds).get_plain_text().numpy()
        thetas.append((plain, np.ldexp(digits, exponents + 16)))
    return thetas


@pytest.mark.parametrize("rounds", [2, pytest.param(10, marks=pytest.mark.long)])
@pytest.mark.long_for("2")
def test_radoboost_is_the_references_and_the_tuned_paths(rounds):
    noise = np.random.default_rng(0).normal(size=(3, 3, 20, 4)) / 4
    weak = noise[0] + [0.05, -0.15, 0, 0.1]
    clamped = noise[1] / 8 + [0.1, 0.02, -0.5, 0]
    with_an_empty_column = (noise[2] + 0.1) * [1, 0, 4, 0.25]
    sums = np.rint(np.array([weak, clamped, with_an_empty_column]) * 2**16) / 2**16
    run = run_crypten(boost, rounds, private=list(sums.swapaxes(0, 1)), engine=PASSIVE)
    expected = [radoboost(rados, rounds) for rados in sums.sum(1)]
    assert -0.8 < expected[0].edges[0] < 0
    assert expected[1].edges[0] == -0.8
    for (plain, tuned), reference in zip(run.values[0], expected, strict=True):
        assert tuned == pytest.approx(reference.theta, rel=1e-5)
        assert plain == pytest.approx(reference.theta, abs=2e-3 * abs(reference.theta).max())
        assert not plain[reference.theta == 0].any()
