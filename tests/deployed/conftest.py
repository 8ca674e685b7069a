import os
from pathlib import Path

import pytest
from organisations import Organisations

from launch.session.fork_server import ForkServer


@pytest.fixture(scope="session")
def fork_server():
    """Forks each command, so that the slow imports are paid for once."""
    slow = (
        "protocol.trent.committee",
        "mpc.engines.active.party",
        "launch.matter.roles",
        "launch.cli.source",
        "launch.rados.hosts",
        "opendp.measurements",
        "launch.reporting.plan",
        "launch.reporting.report",
        "launch.review.server",
        "launch.cli.depositing",
        "launch.matter.folder",
        "lxml.etree",
        "sklearn.linear_model",
        "sklearn.svm",
        "tomllib",
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", os.pathsep.join(map(str, Path(__file__).parents[1:3])))
        started = ForkServer("doomed_command", *slow)
    yield started
    started.close()


@pytest.fixture
def organisations(fork_server, tmp_path):
    made = []

    def make(name="all"):
        made.append(Organisations(tmp_path / name, fork_server))
        return made[-1]

    yield make
    for everyone in made:
        everyone.close()
