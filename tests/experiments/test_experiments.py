"""Every experiment runs, and measures what the protocol does."""

import csv
import json

import numpy as np
import pytest

from launch.experiments import runner, sources
from launch.experiments import sweeps as catalogue
from launch.experiments.dataset import synthetic
from launch.experiments.disclosure import flipped, from_the_boundary, strict
from plaintext_ref.algorithm1 import critical_points_protocol


def test_no_name_lists_them(disclose):
    listed = disclose("experiment").out
    assert len(catalogue.names()) >= 8
    assert all(name in listed for name in catalogue.names())


@pytest.mark.parametrize("name", catalogue.names())
def test_a_quick_run_writes_its_files(name, disclose, tmp_path):
    assert disclose("experiment", name, "--quick", "--out", tmp_path).status == 0
    rows = list(csv.DictReader((tmp_path / "results.csv").read_text().splitlines()))
    for panel in catalogue.find(name).plot.panels:
        assert any(row[panel.x.column] and row[panel.y.column] for row in rows)
    assert not any(row.get("refused") for row in rows)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "plot.pdf").read_bytes().startswith(b"%PDF")
    assert "<svg" in (tmp_path / "plot.svg").read_text()
    manifest = (tmp_path / "manifest.json").read_text()
    assert json.loads(manifest)["format"] == 2
    assert "/" not in manifest


@pytest.mark.parametrize("lie", ["none", "borderline", "clearest", "negatives"])
def test_the_shortcut_equals_the_reference(lie):
    data = synthetic(30, 2, np.random.default_rng(0))
    positives, negatives = from_the_boundary(data.features, data.truth)
    rows = {"borderline": positives[:2], "clearest": positives[-1:], "negatives": negatives[:2]}
    claimed = flipped(data.truth, rows.get(lie, []))
    outcome, shown = strict(data.features, claimed, data.truth)
    run = critical_points_protocol(data.features, *map(np.flatnonzero, (claimed, data.truth)))
    assert (outcome, set(np.flatnonzero(shown))) == (run.outcome, run.disclosed)


def test_discovery_produces_the_same_by_every_method(tmp_path):
    rows = runner.run("discovery", tmp_path, runner.Settings(quick=True))
    assert len({(row["sample"], row["produced"], row["recall_percent"]) for row in rows}) == 2


def test_absent_public_sets_are_named(disclose, tmp_path, monkeypatch):
    monkeypatch.delenv("DISCLOSE_DATA", raising=False)
    ended = disclose("experiment", "recall", "--repeats", 1, "--out", tmp_path)
    assert "skipped Reuters grain" in ended.err
    assert "Reuters grain" in json.loads((tmp_path / "manifest.json").read_text())["skipped"]


@pytest.mark.parametrize("name", ["critical-points", "lying", "discovery", "recall"])
@pytest.mark.slow_but("recall")
def test_inseparable_data_has_results_too(name, tmp_path):
    random = np.random.default_rng(0)
    noise = sources.Dataset.of(sources.OWN, random.normal(size=(40, 2)), np.arange(40) % 2 == 0)
    rows = runner.run(name, tmp_path, runner.Settings(quick=True), noise)
    assert any(row.get("outcome") == "not_separable" for row in rows)
