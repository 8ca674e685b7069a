import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from launch.rados.api import train
from launch.rados.stored import Model, RadoSet
from protocol.errors import BadInput
from protocol.rados.terms import GRID

STORED = Path(__file__).parents[1] / "stored"
PLAIN = ("--label", "y", "--not-private")
PRIVATE = ("--mechanism", "noisy-rados", "--epsilon", 10)
FEATURE_WISE = ("--bounds", "bounds.csv", "--mechanism", "feature-wise", "--sensitive")


@pytest.fixture
def rados(disclose, tmp_path, monkeypatch):
    """`disclose rados`, in a folder with two owners' tables and their bounds."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    for name in ("a.csv", "b.csv"):
        rows = (
            f"{x:.3f},{random.integers(2)},{random.choice(['red', 'blue'])},{int(x > 0)}\n"
            for x in random.normal(size=100)
        )
        Path(name).write_text("x,smokes,colour,y\n" + "".join(rows))
    Path("bounds.csv").write_text(
        "column,low,high\nx,-2,2\nsmokes,0,1\ncolour=red,0,1\ncolour=blue,0,1\ncolour=pink,0,1\n"
    )
    return lambda *arguments: disclose("rados", *arguments)


def test_craft_train_and_predict(rados):
    assert rados("craft", "a.csv", "b.csv", *PLAIN, "--out", "r.json").status == 0
    mean = np.mean(RadoSet.load("r.json").rados, axis=0)
    assert mean[0] > 3 * np.abs(mean[1:-1]).max()  # only x tells the classes apart
    assert "not private" in rados("train", "r.json", "--out", "m.json").out
    assert Model.load("m.json").rounds == 300
    report = json.loads(rados("predict", "m.json", "a.csv", "--label", "y", "--json").out)
    wrong = np.array(report["predictions"]) != examples("a.csv")[1]
    assert report["error_percent"] == pytest.approx(100 * wrong.mean())
    assert rados("predict", "m.json", "a.csv").out.split()[1] == f"1,{report['predictions'][0]}"


def examples(*names):
    rows = [line.split(",") for name in names for line in Path(name).read_text().split()[1:]]
    features = [[float(x), int(smokes), hue == "blue", hue == "red"] for x, smokes, hue, _ in rows]
    return np.array(features), np.array([row[-1] == "1" for row in rows])


@pytest.fixture
def default_errors(rados):
    """Of default training, on 100 sets of rados. The command's own masks take no seed."""
    rados("craft", "a.csv", "b.csv", *PLAIN, "--engine", "plaintext", "--out", "r.json")
    made = RadoSet.load("r.json")
    edges = made.scaling.edges(*examples("a.csv", "b.csv")) / GRID
    features, labels = examples("a.csv")
    errors = []
    for seed in range(100):
        masks = np.random.default_rng(seed).integers(2, size=(len(made.rados), len(edges)))
        model = train(replace(made, rados=(masks @ edges).tolist()))
        errors.append((model.predict(features) != labels).mean())
    return errors


def test_default_training_always_learns_an_easy_table(default_errors):
    assert max(default_errors) < 0.05


def test_a_private_model_carries_its_statement_and_nothing_of_the_data(rados):
    options = "--label", "y", *PRIVATE, "--bounds", "bounds.csv", "--rounds", 1, "--rados", 10
    assert rados("train", "a.csv", "b.csv", *options, "--out", "m.json").status == 0
    model = Model.load("m.json")
    assert (model.privacy.mechanism, model.privacy.epsilon, model.privacy.delta) == (
        "noisy-rados",
        10,
        1e-5,
    )
    assert model.scaling.centres == (0, 0.5, 0.5, 0.5, 0.5)


@pytest.mark.parametrize("options", [(), (*FEATURE_WISE, "smokes", "--epsilon", 0.5)])
def test_no_model_goes_without_privacy_unless_that_is_asked(rados, options):
    command = "train", "a.csv", "--label", "y", "--engine", "plaintext", "--out", "m.json"
    ended = rados(*command, *options)
    assert (ended.status, "--not-private" in ended.err, Path("m.json").exists()) == (2, True, False)
    assert "not private" in rados(*command, "--not-private").out


@pytest.mark.parametrize(
    ("command", "best"), [("craft", "noisy-moments"), ("train", "noisy-newton")]
)
def test_epsilon_alone_picks_the_best_and_shows_nothing_else_of_the_data(rados, command, best):
    Path("c.csv").write_text("x,smokes,colour,y\n" + "77,1,pink,1\n" * 100)
    options = "--label", "y", "--epsilon", 1, "--bounds", "bounds.csv", "--engine", "plaintext"

    def public(table):
        ended = rados(command, table, *options, "--out", "out.json")
        saved = json.loads(Path("out.json").read_text())
        Path("out.json").unlink()
        del saved["rados" if command == "craft" else "theta"]
        return saved, [line for line in ended.out.splitlines() if not line.startswith("Cost")]

    saved, printed = public("a.csv")
    assert (saved["privacy"]["mechanism"], saved["privacy"]["epsilon"]) == (best, 1)
    assert public("c.csv") == (saved, printed)


def test_an_evaluation_takes_the_mechanism_that_training_would(rados):
    options = "--label", "y", "--epsilon", 100, "--bounds", "bounds.csv", "--folds", 2
    assert "Newton's method" in rados("evaluate", "a.csv", *options).out


@pytest.mark.parametrize("command", ["craft", "train", "evaluate"])
def test_in_the_clear_the_committees_flags_say_whose_noise_to_add(rados, command, monkeypatch):
    def rehearse(flow, *_):
        raise BadInput(f"stands for {flow.stands_for}")

    monkeypatch.setattr("launch.rados.flow.PoolingFlow.rehearse", rehearse)
    given = command, "a.csv", "--label", "y", "--engine", "plaintext", "--security", "passive"
    given += () if command == "evaluate" else ("--out", "out.json")
    assert "stands for (3, 1)" in rados(*given, *PRIVATE, "--bounds", "bounds.csv").err
    assert "there is none here" in rados(*given, "--mechanism", "none").err


def test_the_feature_wise_guarantee_is_not_claimed_for_a_model(rados):
    options = "--label", "y", *FEATURE_WISE, "smokes", "--epsilon", 0.5, "--rados", 10
    options += "--engine", "plaintext"
    assert rados("craft", "a.csv", "b.csv", *options, "--out", "r.json").status == 0
    privacy = RadoSet.load("r.json").privacy
    assert privacy.epsilon == 2.5
    assert "taken alone" in privacy.protects
    rados("train", "r.json", "--out", "m.json")
    assert str(Model.load("m.json").privacy).startswith("not private")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (PRIVATE, "needs public bounds"),
        ((), "--not-private"),
        (("--bounds", "bounds.csv"), "--not-private"),
        (("--epsilon", 1), "needs public bounds"),
        (("--mechanism", "noisy-rados"), "go together"),
        (("--mechanism", "none", "--epsilon", 1), "go together"),
        (("--not-private", "--epsilon", 1), "takes no --epsilon"),
        ((*FEATURE_WISE[2:], "smokes", "--epsilon", 1), "needs public bounds"),
        ((*FEATURE_WISE, "smokes", "--epsilon", 0.5, "--rados", 999), "would protect nothing"),
        (("--mechanism", "noisy-rados", "--epsilon", "nan"), "epsilon lies"),
        ((*FEATURE_WISE, "smokes", "--epsilon", 0.001), "empty"),
        ((*FEATURE_WISE, "x", "--epsilon", 1), "must be binary"),
        ((*FEATURE_WISE, "colour=red", "--epsilon", 1), "must be binary"),
        ((*FEATURE_WISE, "nope", "--epsilon", 1), "not among the features"),
        (("--not-private", "--rados", 0), "rados can be made"),
        (("--not-private", "--support", 2), "fraction"),
        (("--not-private", "a.csv"), "named twice"),
        (("--out", "b.csv"), "the file exists"),
    ],
)
def test_refusals(rados, options, message):
    ended = rados("craft", "a.csv", "--label", "y", "--out", "r.json", *options)
    assert ended.status == 2
    assert message in ended.err
    assert not Path("r.json").exists()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("x,smokes,hue,y\n1,0,red,1\n", "'hue'"),
        ("x,smokes,colour,y\n1,0,red,1\nNaN,0,red,1\n", "line 3"),
        ("x,smokes,colour,y\n1,0,red,1\ninf,0,red,1\n", "line 3"),
    ],
)
def test_an_owner_with_a_bad_table_is_told_what_is_wrong(rados, table, message):
    Path("b.csv").write_text(table)
    ended = rados("craft", "a.csv", "b.csv", *PLAIN, "--out", "r.json")
    assert ended.status == 2
    assert "b.csv" in ended.err
    assert message in ended.err


def test_the_attack_succeeds_without_noise_and_not_with_it(rados):
    def attack(*options):
        return json.loads(rados("attack", "a.csv", "--label", "y", "--json", *options).out)

    assert attack("--rados", 120)["relative_error"] < 1e-9
    window = attack("--rados", 70, *FEATURE_WISE[2:], "smokes", "--epsilon", 0.5)
    assert window["signs_recovered"]["smokes"] == 1
    assert attack("--rados", 120, *PRIVATE, "--bounds", "bounds.csv")["relative_error"] > 1


@pytest.mark.parametrize("learner", ["radoboost", "prudential", "adaboost", "adaboost-n"])
def test_every_learner_beats_guessing(rados, learner):
    options = "--label", "y", "--ignore", "colour", "--learner", learner, "--json"
    ended = rados("evaluate", "a.csv", *options, "--ignore", "smokes")
    assert json.loads(ended.out)["error_percent"] < 25


def test_the_bounds_and_the_evaluation_load_no_slow_library_until_they_are_used():
    modules = "protocol.bounds.privacy, protocol.bounds.ranking, protocol.bounds.recall"
    code = (
        f"import sys, {modules}; assert 'flint' not in sys.modules\n"
        "import launch.experiments.rado_evaluation\n"
        "assert not {'opendp', 'scipy', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_files_of_format_1_open(rados):
    assert RadoSet.load(STORED / "rados-1.json").rados == [[1.5, -0.25], [2, 0.5]]
    assert Model.load(STORED / "model-1.json").predict([[3, 0], [0, 0]]).tolist() == [True, False]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format":1', '"format":3', "newer release"),
        ('"kind":"model"', '"kind":"rados"', "not 'model'"),
        ("[1.0,0.5]", "[1.0]", "2 finite numbers"),
        ("[1.0,0.5]", "[1.0,NaN]", "2 finite numbers"),
        ("}\n", "", "not a sound model file"),
    ],
)
def test_a_damaged_model_is_refused(rados, old, new, message):
    Path("m.json").write_text((STORED / "model-1.json").read_text().replace(old, new))
    ended = rados("predict", "m.json", "a.csv")
    assert ended.status == 2
    assert message in ended.err


def test_a_guarantee_taken_from_a_file_is_said_to_be_unchecked(rados):
    stated = '"mechanism":"noisy-rados","epsilon":1,"delta":1e-9'
    plain = (STORED / "rados-1.json").read_text()
    Path("r.json").write_text(
        plain.replace('"mechanism":"none","epsilon":null,"delta":null', stated)
    )
    assert "what r.json states" in rados("train", "r.json", "--out", "m.json").err


def test_a_table_in_another_encoding_needs_its_name(rados):
    Path("a.csv").write_text("цена,y\n1,1\n2,0\n", encoding="cp1251")
    options = "craft", "a.csv", *PLAIN, "--engine", "plaintext", "--out", "r.json"
    assert "line 1" in rados(*options).err
    assert rados(*options, "--encoding", "cp1251").status == 0
    assert RadoSet.load("r.json").scaling.columns == ("цена",)
