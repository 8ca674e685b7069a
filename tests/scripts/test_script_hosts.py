"""Three organisations on loopback, each with its own folder, key and data."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from organisations import PARTIES, PORTS, Organisations

from launch.net.simulated import free_ports
from launch.scripts.hosts import ScriptFile
from launch.session.fork_server import ForkServer
from protocol.errors import BadInput

TESTS = Path(__file__).parents[1]
SCRIPT = """
    import time
    own, twist = float(open(sys.argv[1]).read()), sys.argv[2:]
    os.chdir("..")

    @mpc.run_multiprocess(world_size=3)
    def work():
        total = sum(crypten.cryptensor([own], src=src) for src in range(3))
        print("total", total.get_plain_text().item())
        if twist == ["hang"]:
            os.write(2, b"hanging")
            time.sleep(200)
        if twist == ["cheat"]:
            total.share.add_(1)
        while True:
            try:
                print("private", (total * 2).get_plain_text(dst=0))
                return f"returned {own}"
            except BaseException:
                if twist != ["insist"]:
                    raise
                time.sleep(0.05)

    if twist == ["peek"]:
        from minimal_disclosure.shares import current_party
        current_party().toss("a coin")
        sys.exit("seen enough")
    print(work())
"""


@pytest.fixture(scope="module")
def fork_server():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", f"{TESTS}{os.pathsep}{TESTS.parent}")
        slow = "mpc.engines.active.party", "mpc.tensors.session", "launch.scripts.hosts"
        started = ForkServer("doomed_command", *slow)
    yield started
    started.close()


class Hosts(Organisations):
    def begin(self, *folders, **arguments):
        for folder in folders or PARTIES:
            (self.root / folder / "log").unlink(missing_ok=True)
            own = arguments.get(folder, "data").split()
            self.commands[folder] = ["crypten", "--agreed", "agreed.toml", "script.py", *own]
            self.start(folder)

    def statuses(self, *folders):
        folders = folders or PARTIES
        self.until(lambda: all(folder in self.ended for folder in folders))
        assert not any("matter" in self.log(folder) for folder in folders), self.logs()
        return [self.ended[folder] for folder in folders]

    def _reap(self, folder, line):
        """A party that must end a script by force leaves no status here."""
        try:
            self.ended[folder] = int(line.recv_bytes())
        except EOFError:
            self.ended[folder] = None
        self.kill(folder)

    def logs(self):
        return [self.log(folder) for folder in PARTIES]


@pytest.fixture
def hosts(disclose, script, fork_server, tmp_path):
    named = []
    for folder, port in zip(PARTIES, free_ports(3, PORTS), strict=True):
        assert disclose("keygen", folder, "--home", folder).status == 0
        named.append(f"--party={folder}/identity.crt@127.0.0.1:{port}")
    ended = disclose("crypten", *named, "--agreed", "agreed.toml", script(SCRIPT))
    assert ScriptFile.load(Path("agreed.toml")).digest in ended.out
    for folder, value in zip(PARTIES, ("10", "20", "40"), strict=True):
        Path(folder, "data").write_text(value)
        for name in ("agreed.toml", "script.py"):
            shutil.copy(name, folder)
    yield (everyone := Hosts(tmp_path, fork_server))
    everyone.close()


def test_a_typo_costs_nothing_and_a_finished_run_is_never_repeated(hosts):
    hosts.begin(party2="dtaa")
    assert hosts.statuses() == [3, 2, 3], hosts.logs()
    assert "party 2 has stopped: its script failed" in hosts.log("party1")
    assert ["dtaa" in log for log in hosts.logs()] == [False, True, False]
    assert all("can run it again" in log for log in hosts.logs())

    hosts.begin()
    assert hosts.statuses() == [0, 0, 0], hosts.logs()
    for log, own in zip(hosts.logs(), (10, 20, 40), strict=True):
        assert "total 70.0" in log
        assert ("tensor([140.])" if own == 10 else "private None") in log
        assert (log.count("returned"), log.count("Unsent")) == (1, 2)
        assert f"returned {own}" in log
        assert "sent by this party" in log

    hosts.begin()
    assert hosts.statuses() == [2, 2, 2]
    assert all("must agree on a new script file" in log for log in hosts.logs())


@pytest.mark.slow
def test_an_altered_script_or_file_is_refused_and_the_others_wait(hosts):
    Path("party3/script.py").write_text(Path("script.py").read_text() + "\n")
    hosts.begin()
    assert hosts.statuses("party3") == [2]
    assert "that of the agreed script is" in hosts.log("party3")
    shutil.copy("script.py", "party3")

    altered = Path("agreed.toml").read_text().replace("deadline = 60", "deadline = 61")
    Path("party3/agreed.toml").write_text(altered)
    hosts.begin("party3")
    assert hosts.statuses("party3") == [2]
    assert "different script file from the others; they differ in deadline" in hosts.log("party3")

    shutil.copy("agreed.toml", "party3")
    hosts.begin("party3")
    assert hosts.statuses() == [0, 0, 0], hosts.logs()


@pytest.mark.slow
def test_a_killed_party_ends_the_others_and_nothing_is_replayed(hosts):
    hosts.begin(party2="data hang")
    hosts.until(lambda: "hanging" in hosts.log("party2"))
    hosts.kill("party2")
    assert hosts.statuses("party1", "party3") == [3, 3]
    for log in hosts.logs()[::2]:
        assert "died or lost its connection" in log
        assert "Something was opened" in log
    hosts.begin()
    assert hosts.statuses() == [2, 2, 2]


@pytest.mark.slow
@pytest.mark.parametrize("honest", ["data", "data insist"])
def test_no_host_shows_its_output_when_one_catches_a_cheat(hosts, honest):
    hosts.begin(party1=honest, party2=honest, party3="data cheat")
    status = None if "insist" in honest else 3
    assert hosts.statuses() == [status, status, 3], hosts.logs()
    for log in hosts.logs():
        assert "contradict each other" in log
        assert "total" not in log


@pytest.mark.long
def test_an_opening_outside_crypten_spends_the_file_too(hosts):
    hosts.begin(**dict.fromkeys(PARTIES, "data peek"))
    hosts.statuses()
    hosts.begin()
    assert hosts.statuses() == [2, 2, 2]
    assert all("has been run here" in log for log in hosts.logs())


@pytest.mark.long
def test_hosts_share_no_seed_and_still_initialise_alike(hosts, disclose, script):
    script("""
        print("drew", torch.rand(1).item(), __import__("numpy").random.rand())
        print("set", crypten.nn.init.normal_(crypten.cryptensor([0.0])).get_plain_text())
    """)
    roles = ScriptFile.load(Path("agreed.toml")).roles
    named = [
        f"--party={folder}/identity.crt@127.0.0.1:{member.address[1]}"
        for folder, member in zip(PARTIES, roles, strict=True)
    ]
    assert disclose("crypten", *named, "--agreed", "new.toml", "script.py").status == 0
    command = sys.executable, "-m", "launch", "crypten", "--agreed", "new.toml", "--home"
    started = [
        subprocess.Popen([*command, folder, "script.py"], stdout=subprocess.PIPE, text=True)
        for folder in PARTIES
    ]
    try:
        drawn, opened = zip(*(each.communicate()[0].splitlines() for each in started), strict=True)
    finally:
        for each in started:
            each.kill()
    assert (len(set(" ".join(drawn).split())), len(set(opened))) == (7, 1)


def test_a_file_of_format_1_still_opens(tmp_path):
    agreed = ScriptFile.load(stored := TESTS / "stored/script-1.toml")
    assert (agreed.format, agreed.script, agreed.security) == (1, "script.py", "active")
    assert agreed.digest == "efaad8d1784956f34d7216ce685a5f35562ec5ec201c3e24d28c7ebe6a73d7a5"
    (newer := tmp_path / "newer.toml").write_text(
        stored.read_text().replace("format = 1", "format = 2")
    )
    with pytest.raises(BadInput, match="not a script file of format 1"):
        ScriptFile.load(newer)
