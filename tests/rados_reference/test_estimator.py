import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

from plaintext_ref.rados import crafting, estimator
from plaintext_ref.rados.boosting import radoboost
from plaintext_ref.rados.estimator import RadoBoostClassifier

RAW, TARGETS = load_breast_cancer(return_X_y=True)
FEATURES, LABELS = scale(RAW), TARGETS == 1


@pytest.mark.parametrize("settings", [{}, {"rounds": 50, "support": 0.5, "keep": "last"}])
def test_it_is_a_scikit_learn_estimator(settings):
    check_estimator(RadoBoostClassifier(**settings), on_skip=None)


@pytest.mark.parametrize("support", [None, 0.25])
@pytest.mark.parametrize("prudence", [None, 2])
def test_rados_alone_give_the_same_classifier(support, prudence, monkeypatch):
    monkeypatch.setattr(estimator, "_MASK_BYTES", 60_000)  # three batches
    random = np.random.default_rng(3)
    if support is None:
        masks = crafting.uniform_masks(284, 569, random)
    else:
        masks = crafting.fixed_support_masks(284, 569, 142, random)
    rados = crafting.rados(crafting.edges(FEATURES, LABELS), masks)
    blind = RadoBoostClassifier(50, prudence=prudence).fit_rados(rados)
    fitted = RadoBoostClassifier(50, None, support, prudence, "last", 3).fit(FEATURES, LABELS)
    assert blind.coef_[0] == pytest.approx(radoboost(rados, 50, prudence=prudence).theta)
    assert fitted.coef_ == pytest.approx(blind.coef_)
    assert blind.decision_function(FEATURES) == pytest.approx(FEATURES @ blind.coef_[0])
    assert blind.score(FEATURES, LABELS) > (0.75 if prudence else 0.85)  # the majority is 0.63


def test_the_best_iterate_beats_the_last_in_training():
    best, last = (
        RadoBoostClassifier(keep=keep, random_state=np.random.RandomState(0))
        .fit(FEATURES, LABELS)
        .score(FEATURES, LABELS)
        for keep in ("best", "last")
    )
    assert best > last > 0.9


@pytest.mark.parametrize(
    "settings", [{"keep": "first"}, {"rados": 0}, {"support": 2}, {"support": 0}, {"rounds": -1}]
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        RadoBoostClassifier(**settings).fit(FEATURES, LABELS)
