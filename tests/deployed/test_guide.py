"""The deployment guide's commands, and the same matter across network namespaces."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from organisations import PORTS

from launch.net.simulated import free_ports

ROOT = Path(__file__).parents[2]
# The guide asks every role for a batch once a second, which takes the cores from the matter.
SLEEP_UNTIL_A_MOVE = """
exec &> log
sleep() {
  for _ in {1..200}; do
    moves=$(grep -c 'Your move' log || true)
    [[ $moves == ${seen:-0} && ! -e requester/production/manifest.json ]] || break
    command sleep 0.1
  done
  seen=$moves
}
"""


def shell(*arguments, cwd):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "MAILBOX": str(ROOT / "launch/mailbox")}
    with subprocess.Popen(["bash", *arguments], cwd=cwd, env=environment, process_group=0) as bash:
        try:
            return bash.wait(240)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(bash.pid, signal.SIGTERM)


@pytest.mark.slow
def test_the_guide_ends_in_a_verified_production(tmp_path):
    guide = (ROOT / "docs/legal/deployment.md").read_text()
    script = "".join(re.findall(r"^```sh\n(.*?)^```", guide, re.DOTALL | re.MULTILINE))
    for number, port in enumerate(free_ports(3, PORTS), 7101):
        script = script.replace(f":{number}", f":{port}")
    status = shell("-ec", SLEEP_UNTIL_A_MOVE + script, cwd=tmp_path)
    assert status == 0, (tmp_path / "log").read_text()
    report = json.loads((tmp_path / "requester/production/report.json").read_text())
    assert (report["outcome"], len(report["overturned"])) == ("audited", 4)


@pytest.mark.long
def test_across_network_namespaces(tmp_path):
    if (status := shell(ROOT / "launch/across_namespaces.sh", cwd=tmp_path)) == 77:
        pytest.skip("needs iproute2 and the right to make network namespaces")
    assert status == 0
