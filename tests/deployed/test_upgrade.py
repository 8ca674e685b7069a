"""A matter that the released code left half reviewed finishes under today's."""

import io
import os
import subprocess
import sys
import tarfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from organisations import ROLES, Organisations, is_responsive

from launch.local.fork_server import ForkServer

pytestmark = pytest.mark.may_skip  # no install can give a copy its history
RELEASED = "fd79a04"
ROOT = Path(__file__).parents[2]
POLICIES = {
    "audit": ("--policy", "audit", "--sample", 4, "--depth", 0.2),
    "strict": ("--policy", "strict"),
    "discover": ("--policy", "discover", "--sample", 30),
}
# Until a batch waits for each named role in turn. Today's desk would migrate the files.
REVIEW = """
import sys
from organisations import Organisations
everyone = Organisations(sys.argv[1], None)
for role in sys.argv[2:]:
    everyone.until(everyone.desk(role).pending, reviewing={"requester", "court"} - {role})
"""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """A Python with that commit's code, and a fork server for its command."""
    archive = subprocess.run(["git", "archive", RELEASED], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this copy of the project lacks the history that holds {RELEASED}")
    tree = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tree, filter="data")
    path = f"{tree}{os.pathsep}{tree / 'tests'}"

    def python(*arguments):
        command = [sys.executable, "-P", *map(str, arguments)]
        ended = subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True)
        return SimpleNamespace(status=ended.returncode, err=ended.stderr)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", path)
        fork_server = ForkServer("doomed_command", "protocol.committee", "launch.matter.people")
    yield python, fork_server
    fork_server.close()


@pytest.mark.parametrize("policy", POLICIES)
def test_a_half_reviewed_matter_finishes(released, organisations, disclose, tmp_path, policy):
    old_python, old_fork_server = released
    old_command = partial(old_python, "-m", "launch")
    before = Organisations(tmp_path / "all", old_fork_server).agree(old_command, *POLICIES[policy])
    # Today each of these is deposited otherwise: a copy of a marked message, and a bare heading.
    hers = before.root / "producer"
    (hers / "mail/03.eml").write_bytes((hers / "mail/02.eml").read_bytes())
    (hers / "mail/31.eml").write_text("Subject: lunch soup menu\n\n")
    if policy == "audit":  # and today the court would be asked about this blank
        labels = (hers / "labels.csv").read_text()
        (hers / "labels.csv").write_text(labels.replace("04.eml,1", "04.eml,"))
    try:
        for role in ROLES:
            before.start(role)
        waiting = ["requester", "court"][: 1 + (policy == "audit")]
        reviewed = old_python("-c", REVIEW, before.root, *waiting)
        assert reviewed.status == 0, reviewed.err
    finally:
        before.close()

    after = organisations()
    for role in ROLES:
        after.start(role)
    report = after.finish()
    assert set(filter(is_responsive, report["disclosed"])) == {
        f"{at:02}.eml" for at in range(8) if at != 1
    }
    assert "CAN BE DISCLOSED" in after.log("producer")
    assert "keeps the rules of that format" in after.log("requester")
    if policy == "audit":  # his word alone does not count, and the copy counts once
        assert (report["audit"]["responsive"], report["audit"]["copies"]) == (5, 1)
    production = after.root / "requester/production"
    assert disclose("verify", production, "--matter", after.root / "matter.toml").status == 0
