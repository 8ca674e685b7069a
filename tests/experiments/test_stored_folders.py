"""Folders that earlier releases wrote."""

import json
import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).parents[1] / "stored"
DATA = "--data", STORED / "points.csv", "--label", "y"
pytestmark = pytest.mark.usefixtures("no_pictures")


@pytest.mark.parametrize(("format", "engine"), [(1, "plaintext"), (2, "plaintext"), (3, "mpc")])
def test_a_stored_folder_resumes_with_all_its_trials(disclose, tmp_path, format, engine):
    stored, out = STORED / f"experiment-{format}", tmp_path / "out"
    shutil.copytree(stored, out, ignore=shutil.ignore_patterns("results.csv"))
    command = "experiment", "reconstruction", "--quick", *DATA, "--out", out
    other = "mpc" if engine == "plaintext" else "plaintext"
    assert "differs in its engine" in disclose(*command, "--reuse", "--engine", other).err
    command += "--engine", engine
    assert "keep them with --reuse" in disclose(*command).err
    ended = disclose(*command, "--reuse")
    assert (ended.status, "2 of 2 trials are done" in ended.err) == (0, True), ended.err
    assert (out / "results.csv").read_text() == (stored / "results.csv").read_text()
    before, after = (json.loads((one / "manifest.json").read_text()) for one in (stored, out))
    assert (before["format"], before.get("comparison")) == (format, after.get("comparison"))
    assert after["earlier"] == [{key: before.get(key) for key in ("format", "code", "versions")}]
