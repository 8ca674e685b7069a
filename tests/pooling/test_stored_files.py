"""Files that an earlier release wrote. The rados and the model are of `points.csv`."""

import json
from pathlib import Path

import numpy as np
import pytest

from launch.rados.api import train
from launch.rados.stored import Model, RadoSet
from launch.rados.study import Study

STORED = Path(__file__).parents[1] / "stored"
POINTS = np.loadtxt(STORED / "points.csv", delimiter=",", skiprows=1)
FEATURES, LABELS = POINTS[:, :2], np.where(POINTS[:, 2], "yes", "no")


@pytest.mark.parametrize(("kind", "name"), [(RadoSet, "rados-2.json"), (Model, "model-2.json")])
def test_files_of_format_2_open_whole(kind, name, tmp_path):
    kind.load(STORED / name).save(tmp_path / name)
    assert json.loads((tmp_path / name).read_text()) == json.loads((STORED / name).read_text())


def test_files_of_format_2_still_classify():
    model = Model.load(STORED / "model-2.json")
    assert (model.privacy.mechanism, model.privacy.epsilon) == ("noisy-newton", 100)
    assert (model.predict(FEATURES) == LABELS).mean() >= 0.95
    boosted = train(RadoSet.load(STORED / "rados-2.json"), rounds=5)
    assert (boosted.theta, boosted.classes) == (
        pytest.approx([0.0, 0.750968751, 0.0]),
        ("no", "yes"),
    )


def test_a_study_file_of_format_1_keeps_its_digest_and_its_noise():
    study = Study.load(STORED / "study-1.toml")
    assert study.digest == "4c9597c4cc631c0a69f2b28f917f4d94bc99bcbfc0400342a4b156357449688c"
    assert study.roster.parties == ["party 1", "party 2", "party 3"]
    plan = study.design.plan
    assert (plan.terms.rows, plan.terms.mechanism, plan.rounds) == ((40, 60), "noisy-newton", 3)
    assert (plan.scaling.columns, plan.scaling.scales) == (("a", "b"), (10, 10))
    assert (plan.privacy.epsilon, plan.privacy.delta) == (1, 1e-5)
    assert plan.terms.multiplier == pytest.approx(7.006371)
