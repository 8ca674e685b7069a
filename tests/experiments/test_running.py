"""Stopping, resuming, refusing, and running in parallel."""

import json

import pytest

from launch.experiments import runner
from launch.experiments.folder import Folder
from protocol.errors import BadInput

SWEEP = "experiment", "reconstruction", "--quick", "--repeats", 3
SETTINGS = runner.Settings(quick=True, repeats=3)
pytestmark = pytest.mark.usefixtures("no_pictures")


@pytest.fixture(scope="module")
def expected(tmp_path_factory, no_pictures):
    folder = tmp_path_factory.mktemp("one-job")
    runner.run("reconstruction", folder, SETTINGS)
    return (folder / "results.csv").read_bytes()


def test_a_stopped_run_resumes(disclose, tmp_path, expected):
    def stop(step, done, total):
        if "trials" in step and done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        runner.run("reconstruction", tmp_path, SETTINGS, progress=stop)
    journal = tmp_path / "trials.jsonl"
    journal.write_bytes(journal.read_bytes() + b'{"trial":2,"ro')
    assert "2 of 6 trials are done" in disclose(*SWEEP, "--out", tmp_path).err
    assert [json.loads(line)["trial"] for line in journal.read_text().splitlines()] == [*range(6)]
    assert (tmp_path / "results.csv").read_bytes() == expected


def test_other_settings_are_refused(disclose, tmp_path):
    disclose(*SWEEP, "--out", tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for option in ("seed", "repeats"):
        ended = disclose(*SWEEP, "--out", tmp_path, f"--{option}", 2)
        assert (ended.status, f"settings ({option})" in ended.err) == (2, True)
    assert disclose("experiment", "lying", "--quick", "--out", tmp_path).status == 2
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_own_data_is_used_and_may_not_change(disclose, tmp_path):
    table, out = tmp_path / "secret-name.csv", tmp_path / "out"
    table.write_text("x,y,label\n" + "".join(f"{n},{n * n % 7},{int(n > 15)}\n" for n in range(30)))
    command = *SWEEP, "--data", table, "--out", out
    assert "--label" in disclose(*command).err
    assert disclose(*command, "--label", "label").status == 0
    assert all(b"secret-name" not in path.read_bytes() for path in out.iterdir())
    table.write_text(table.read_text().replace("29,", "31,"))
    assert "differs in its data" in disclose(*command, "--label", "label").err


def test_absent_public_sets_are_named(disclose, tmp_path, monkeypatch):
    monkeypatch.delenv("DISCLOSE_DATA", raising=False)
    ended = disclose("experiment", "recall", "--repeats", 1, "--out", tmp_path)
    assert "skipped Reuters grain" in ended.err
    assert "Reuters grain" in json.loads((tmp_path / "manifest.json").read_text())["skipped"]


def test_a_folder_in_other_use_is_refused(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(BadInput, match="other files"):
        runner.run("reconstruction", tmp_path, SETTINGS)
    with Folder(tmp_path / "busy").held({}), pytest.raises(BadInput, match="is running"):
        runner.run("reconstruction", tmp_path / "busy", SETTINGS)


@pytest.mark.parametrize("bad", ["--seed=-1", "--repeats=0", "--jobs=0", "--label=x"])
def test_bad_options_write_nothing(bad, disclose, tmp_path):
    assert disclose(*SWEEP, "--out", tmp_path, bad).status == 2
    assert not list(tmp_path.iterdir())


def test_two_jobs_give_the_same_results(disclose, tmp_path, expected):
    assert disclose(*SWEEP, "--out", tmp_path, "--jobs", 2).status == 0
    assert (tmp_path / "results.csv").read_bytes() == expected


def test_a_dask_cluster_gives_the_same_results(disclose, tmp_path, expected):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        assert disclose(*SWEEP, "--out", tmp_path, "--dask", cluster.scheduler_address).status == 0
        with distributed.Client(cluster) as client:
            executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(executed.values()) >= 6
    assert (tmp_path / "results.csv").read_bytes() == expected
