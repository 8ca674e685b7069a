"""What a researcher passes from a notebook is read rightly, or refused in words."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import minimal_disclosure as md
from minimal_disclosure.rados import Model, Recipe, craft, train

CLEAR = {"engine": "plaintext"}
RANDOM = np.random.default_rng(0)
X = pd.DataFrame(
    RANDOM.normal(size=(200, 3)) * [1, 10, 100], [f"r{n}" for n in range(200)], [*"abc"]
)
Y = X["a"] > 0.5
PLAIN = Recipe(mechanism="none")
FEW = X[:20], Y[:20]


def test_columns_are_matched_by_name_and_labels_by_index(tmp_path):
    words = Y.map({True: "yes", False: "no"})
    owners = [(X[:100], words[:100][::-1]), (X[100:][[*"cab"]], words[100:])]
    train(owners, PLAIN, seed=1, rounds=9, **CLEAR).save(tmp_path / "model.json")
    model = Model.load(tmp_path / "model.json")
    plain = [(X[rows].values, Y[rows].values) for rows in (slice(100), slice(100, 200))]
    assert model.theta == pytest.approx(
        train(plain, PLAIN, seed=1, rounds=9, **CLEAR).theta, abs=1e-5
    )
    assert (model.predict(X[[*"bca"]]) == words).mean() > 0.9
    assert ((model.decision_function(X) > 0) == (model.predict(X) == "yes")).all()
    assert [*model.to_frame().index] == [*"abc", "(intercept)"]
    with pytest.raises(md.BadInput, match=r"lack \['c'\] and also have \['d'\]"):
        model.predict(X.rename(columns={"c": "d"}))
    with pytest.raises(md.BadInput, match="index of the labels"):
        train([(X, Y.reset_index(drop=True))], PLAIN)


@pytest.mark.parametrize("classes", [(-1, 1), (0, 1), (False, True), (3, 7)])
@pytest.mark.parametrize("private", [False, True])
def test_predict_gives_the_classes_of_training(classes, private):
    declared = None if classes == (0, 1) else classes  # (False, True) is equal to that
    recipe = Recipe(epsilon=100, bounds=(X.min(), X.max()), classes=declared) if private else PLAIN
    model = train([(X, labels := np.array(classes)[Y.astype(int)])], recipe, seed=0, **CLEAR)
    assert model.predict(X).dtype == labels.dtype
    assert (model.predict(X) == labels).mean() > 0.85


def test_the_sensitive_column_is_found_by_name():
    marked = X.assign(s=(X["b"] > 0).astype(int))
    recipe = Recipe(mechanism="feature-wise", epsilon=1, sensitive="s", count=5, bounds=(-9, 9))
    made = craft([(marked[:99], Y[:99]), (marked[99:][[*"sabc"]], Y[99:])], recipe, **CLEAR)
    assert (made.to_frame()["s"] % 1 == 0).all()
    assert len(repr(made)) < 100


LOWS, HIGHS = [0, 10, 20], [2, 14, 26]
BY_NAME = {"c": (20, 26), "a": (0, 2), "b": (10, 14)}


@pytest.mark.parametrize(
    "bounds",
    [
        (LOWS, HIGHS),
        list(zip(LOWS, HIGHS, strict=True)),
        np.column_stack([LOWS, HIGHS]),
        BY_NAME,
        pd.DataFrame(BY_NAME),
        pd.DataFrame(BY_NAME).T,
        (pd.DataFrame(BY_NAME).min(), pd.DataFrame(BY_NAME).max()),
    ],
)
def test_every_form_of_bounds_means_the_same(bounds):
    scaling = Recipe(bounds=bounds, columns=[*"abc"]).scaling(X.values)
    assert (scaling.centres, scaling.scales) == ((1, 12, 23), (1, 2, 3))


@pytest.mark.parametrize(
    ("bounds", "width", "message"),
    [
        (np.array([LOWS, HIGHS]), 3, "a tuple"),
        (([0, 1], [2, 3]), 2, "could be two pairs"),
        ([0, 1, 2, 3], 2, "a tuple"),
        ({"a": (0, 1)}, 2, "lack"),
    ],
)
def test_bounds_that_could_be_misread_are_refused(bounds, width, message):
    with pytest.raises(md.BadInput, match=message):
        Recipe(bounds=bounds, columns=[*"abc"][:width]).scaling(X.values[:, :width])


def test_own_masks_and_seeds():
    masks, owners = RANDOM.integers(2, size=(4, 200)), [(X[:50], Y[:50]), (X[50:], Y[50:])]
    made = craft(owners, PLAIN, masks=masks, **CLEAR)
    assert made.rados == (masks @ made.scaling.edges(X.values, Y.values) / 2**16).tolist()
    private = Recipe(mechanism="noisy-rados", epsilon=1, bounds=(-1, 1))
    assert (
        craft(owners, private, seed=1, **CLEAR).rados
        != craft(owners, private, seed=1, **CLEAR).rados
    )
    with pytest.raises(md.BadInput, match="no mechanism"):
        craft(owners, private, masks=masks)
    with pytest.raises(md.BadInput, match="no seed"):
        craft(
            owners,
            Recipe(mechanism="feature-wise", epsilon=1, sensitive="a", bounds=(-9, 9)),
            seed=1,
        )


def test_matters_take_frames_and_give_one(capsys):
    result = md.run(*FEW, progress=True, **CLEAR)
    assert "Starting the roles" in capsys.readouterr().err
    assert set(Y[:20][Y].index) == set(result.to_frame().query("settled").index)
    assert repr(result).startswith("<Result: verified; ")
    split = [
        {"features": X[:9], "labels": Y[:9]},
        {"features": X[9:20][[*"cba"]], "labels": Y[9:20]},
    ]
    assert md.run_producers(split, progress=None, **CLEAR).disclosed == result.disclosed
    thin = md.run(sparse.csr_array(X[:20].values), Y[:20].values, ids=X.index[:20], **CLEAR)
    assert thin.disclosed == result.disclosed


def test_an_estimator_is_a_learner():
    learner = SVC(kernel="linear", C=1e6)
    assert set(
        md.discover(*FEW, sample=20, check="agreement", learner=learner, **CLEAR).produced
    ) == set(Y[:20][Y].index)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: md.run_documents(pd.Series(["a b", np.nan]), [1, 0]), "fillna"),
        (lambda: md.run_documents(X, Y), "Series of texts"),
        (lambda: md.run(*FEW, progress="yes"), "progress is"),
        (lambda: md.run(*FEW, kernel=lambda x, z: 1.0), "two arrays of rows"),
        (lambda: md.run(-np.eye(3), [0, 0, 1], kernel="precomputed"), "semi-definite"),
        (lambda: md.run(*FEW, kernel="precomputed"), "square"),
        (lambda: md.run(sparse.csr_array((3, 10**6)), [0, 0, 1]), "TruncatedSVD"),
        (lambda: md.iia_counter_example(KNeighborsClassifier()), "must be linear"),
        (lambda: md.iia_counter_example(SVC), "an estimator such as"),
        (
            lambda: md.discover(
                *FEW, sample=20, check="agreement", learner=SVC(kernel="linear", C=1e-9), **CLEAR
            ),
            "regularise it less",
        ),
    ],
)
def test_what_cannot_work_says_what_to_pass(call, message):
    with pytest.raises(md.BadInput, match=message):
        call()


def test_a_module_of_the_users_that_hides_ours_is_named(tmp_path):
    (tmp_path / "mpc.py").write_text("raise SystemExit('it ran')")
    command = [sys.executable, "-c", "import minimal_disclosure"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "mpc.py hides it" in ended.stderr


def test_the_version(disclose):
    assert disclose("--version").out == f"minimal-disclosure {md.__version__}\n"


@pytest.mark.parametrize("names", [["1", "2", "3"], [400, 500, 600]])
def test_columns_named_by_numbers_are_matched_too(names, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (300, 3)), columns=names)
    labels = (table[names[0]] > 0).astype(int)
    model = train(
        [(table, labels)], Recipe(mechanism="none", classes=np.unique(labels)), engine="plaintext"
    )
    model.save(tmp_path / "model.json")
    assert model.predict(table[names[::-1]]).tolist() == model.predict(table).tolist()


def test_rows_whose_index_repeats_are_numbered():
    table = pd.concat([pd.DataFrame({"a": [0, 1]}), pd.DataFrame({"a": [2, 3]})])
    assert md.run(table, [0, 0, 0, 1], engine="plaintext").disclosed == ["3", "4"]
