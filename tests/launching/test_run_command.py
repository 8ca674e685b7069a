import json
import os
import signal

import pytest
from known_cases import EXPECTED

from launch.session.rehearsal import Rehearsal


def test_summary(run_case):
    ended = run_case("lattice")
    assert ended.status == 0
    lines = [" ".join(line.split()) for line in ended.out.splitlines()]
    assert lines[0].startswith("Outcome verified.")
    assert lines[-4].startswith("Disclosed 8 of 36:")
    assert lines[-3] == "Withheld 28"
    assert lines[-2].startswith("Committee 3 parties, of which any one")
    assert lines[-1].endswith("MB on the wire")


@pytest.mark.parametrize("engine", ["mpc", "plaintext"])
@pytest.mark.parametrize(
    ("name", "documents"),
    [("lattice", 36), ("producer-hides-all", 120), ("claim-not-separable", 40)],
)
def test_json_is_one_object_and_every_outcome_exits_with_0(run_case, name, documents, engine):
    ended = run_case(name, "--json", "--engine", engine, "--forfeit-all")
    assert ended.status == 0
    report = json.loads(ended.out)
    assert report.items() >= {"format": 2, "documents": documents, **EXPECTED[name]}.items()
    assert min(report["cost"][name] for name in ("seconds", "rounds", "bytes")) > 0
    assert report["cost"]["parties"] == (3 if engine == "mpc" else 1)
    assert "Depositing" in ended.err


def test_a_table_as_a_spreadsheet_saves_it(run_text):
    table = "Review\r\n\r\nx;label\r\n0,5;keep\r\n1,5;keep\r\n2,5;hand over\r\n"
    ended = run_text(table, "--positive", "hand over", "--json")
    assert json.loads(ended.out)["disclosed"] == ["2", "3"]


@pytest.mark.parametrize(
    ("row", "column"),
    [("b,many,0", "x"), ("b,,0", "x"), ("b,2,maybe", "label"), ("a,2,0", "id")],
)
def test_a_bad_cell_is_located_before_anything_starts(run_text, row, column):
    ended = run_text(f"id,x,label\na,1,1\n{row}\nc,3,0\n", "--id", "id", "--json")
    assert (ended.status, ended.out) == (2, "")
    message = ended.err.splitlines()[-1]
    assert message.startswith("error: ")
    assert all(part in message for part in ("table.csv", "line 3", "column", repr(column)))
    assert "Starting the roles" not in ended.err


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (("--truth", "verdict"), "verdict"),
        (("--deadline", "0"), "deadline"),
        (("--engine", "abacus"), "abacus"),
    ],
)
def test_a_bad_option_exits_with_2(run_text, options, named):
    ended = run_text("x,label\n1,1\n2,0\n", *options)
    assert (ended.status, ended.out) == (2, "")
    assert named in ended.err


@pytest.mark.parametrize("name", ["missing.csv", "."])
def test_an_unreadable_file_exits_with_2(disclose, tmp_path, name):
    ended = disclose("run", tmp_path / name, "--label", "label", "--engine", "plaintext")
    assert ended.status == 2
    assert f"error: {tmp_path / name}: " in ended.err


def test_a_terminal_escape_in_a_file_is_not_obeyed(run_text):
    ended = run_text("x\x1b[2J,label\nmany,1\n2,0\n")
    assert ended.status == 2
    assert "\x1b" not in ended.err


def test_a_dead_role_exits_with_3_and_produces_nothing(run_case, monkeypatch, tmp_path):
    run = Rehearsal.run

    def run_and_kill(self, progress, answer):
        def kill(step, done, total):
            if (step, done) == ("Depositing", 0):
                os.kill(self.pid("party 2"), signal.SIGKILL)

        return run(self, kill, answer)

    monkeypatch.setattr(Rehearsal, "run", run_and_kill)
    ended = run_case("lattice", "--json", "--out", tmp_path)
    assert (ended.status, ended.out) == (3, "")
    assert "error: party 2 is at fault" in ended.err
    assert not any(tmp_path.iterdir())
