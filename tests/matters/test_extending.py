"""The recipes of the architecture page, followed on a copy of the source."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from known_cases import FOLDER, load_case

ROOT = Path(__file__).parents[2]
SPOT_CHECK = """
from protocol.policies.policy import Policy, forecast_of


class SpotCheck(Policy, frozen=True, tag="spot-check"):
    sample: int

    def play(self, matter):
        rows = matter.draw(matter.readable, self.sample)
        matter.disclose(rows)
        matter.settle(rows, [None] * len(rows))
        return matter.close("stopped")

    def forecast(self, corpus, labels, progress):
        return forecast_of(self.sample, labels)

    def paragraphs(self, account):
        return {"Outcome": f"A spot check proves nothing of the other {account.unseen}."}
"""
LOUD_ENGINE = """
from pathlib import Path

from mpc.engines.trio import TrioParty


class LoudParty(TrioParty):
    def multiply(self, left, right):
        Path("multiplied").touch()
        return super().multiply(left, right)
"""


@pytest.fixture
def extended(tmp_path):
    for package in ("launch", "mpc", "plaintext_ref", "protocol"):
        shutil.copytree(ROOT / package, tmp_path / package)

    def add(module, source, registry, old, new):
        (tmp_path / module).write_text(source)
        (tmp_path / registry).write_text((tmp_path / registry).read_text().replace(old, new))

        def disclose(*arguments):
            command = [sys.executable, "-m", "launch", *map(str, arguments)]
            here = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}
            return " ".join(subprocess.check_output(command, text=True, **here).split())

        return disclose

    return add


CASE = "run", FOLDER / "lattice.csv", "--id", "id", "--label", "label", "--truth", "truth"


def test_a_policy_is_one_module_and_its_place_in_the_terms(extended):
    registered = "from protocol.policies.spot import SpotCheck\nTerms = SpotCheck | "
    disclose = extended(
        "protocol/policies/spot.py",
        SPOT_CHECK,
        "protocol/policies/__init__.py",
        "Terms = ",
        registered,
    )
    said = disclose(*CASE, "--policy", "spot-check", "--sample", 6, "--out", "out")
    assert "A spot check proves nothing of the other 30." in said
    assert "A spot check proves nothing of the other 30." in disclose("verify", "out")


def test_an_engine_is_one_module_and_one_line(extended, tmp_path):
    registered = 'ENGINES = [Engine("mpc.engines.loud:LoudParty", [3], 1),'
    disclose = extended(
        "mpc/engines/loud.py", LOUD_ENGINE, "mpc/engines/__init__.py", "ENGINES = [", registered
    )
    assert (
        json.loads(disclose(*CASE, "--json", "--security", "passive"))["disclosed"]
        == load_case("lattice").disclosed
    )
    assert (tmp_path / "multiplied").exists()
