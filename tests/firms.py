"""The three firms of a direct matter, each with its folder, and files that are carried by hand."""

import json
import shutil
import threading

import pytest
from organisations import is_responsive, tagged, write_mail

from launch.review.decisions import Change
from launch.review.desk import Desk
from launch.session.state import State

ROLES = "producer", "requester", "court"
PRODUCE = "--labels", "labels.csv", "--label", "label", "--privileged", "privileged"


class Firms:
    """Each has its own copy of the matter file, and so its own exchange folder."""

    def __init__(self, root, disclose, monkeypatch, *terms):
        self.root, self.disclose, self.patch = root, disclose, monkeypatch
        self.sources, self.asked = ["mail"], []
        """`asked` has the role, the task and the ids of each batch that a person was given."""
        self.decide, self.more, self.file = truthfully, dict.fromkeys(ROLES, ()), "matter.toml"
        for role in ROLES:
            assert disclose("keygen", role, "--home", root / role).status == 0
        write_mail(root / "producer", "data:,", separable=True)
        named = [f"--{role}={root / role}/identity.crt" for role in ROLES]
        request = () if "--requests" in terms else ("--request", "The fire")
        more = *request, "--recall", 0.6, *terms, "--out", root / self.file
        ended = disclose("matter", *named, *more)
        assert (ended.status, "direct matter" in ended.out) == (0, True), ended.err
        self.share(self.file)

    def share(self, file):
        self.file = file
        for role in ROLES:
            shutil.copy(self.root / file, self.root / role)

    def command(self, role, *arguments):
        self.patch.chdir(self.root / role)
        return self.disclose(*arguments)

    def run(self, role, status=0):
        """One turn, while a thread does the reviewing."""
        verb = {"producer": "produce", "requester": "request", "court": "court"}[role]
        own = (*self.sources, *PRODUCE, "--yes") if role == "producer" else ()
        done, desk = threading.Event(), Desk(State(self.root / role))
        reviewer = threading.Thread(target=self._review, args=(role, desk, done))
        reviewer.start()
        try:
            ended = self.command(role, verb, self.file, *own, "--once", *self.more[role])
        finally:
            done.set()
            reviewer.join()
        assert ended.status == status, ended.err
        return ended

    def outbox(self, role):
        return sorted((self.root / role / "exchange").glob(f"*-{role}-to-*.move"))

    def carry(self):
        """Returns the roles that got something new."""
        readers = []
        for path in (path for role in ROLES for path in self.outbox(role)):
            folder = self.root / (reader := path.stem.rpartition("-")[2]) / "exchange"
            folder.mkdir(exist_ok=True)
            if not (folder / path.name).exists():
                shutil.copy(path, folder)
                readers.append(reader)
        return readers

    def finish(self):
        self.run("producer")
        while readers := self.carry():
            for role in readers:
                self.run(role)
        production = sorted((self.root / "requester").glob("production*"))[-1]
        checked = self.disclose("verify", production, "--matter", self.root / self.file)
        assert checked.status == 0, checked.out
        return json.loads((production / "report.json").read_text())

    def status(self, role):
        return json.loads(self.command(role, "matter", "status", "--json").out)

    def _review(self, role, desk, done):
        while not done.wait(0.01):
            if batch := desk.open_batch():
                ids = desk.ids(batch.key)
                self.asked.append((role, batch.task, ids))
                changes = (tagged(batch, name, self.decide(batch.task, name)) for name in ids)
                desk.save(batch.key, dict(enumerate(changes, 1)))
                desk.submit(batch.key)


def truthfully(task, name):
    if task == "screen":
        return Change() if name in ("01.eml", "02.eml") else Change(upheld=False)
    if task == "accept":
        return Change(upheld=True)
    if task == "privilege":
        return Change(True, name == "01.eml", "so ordered")
    return Change(is_responsive(name))


@pytest.fixture
def firms(tmp_path, disclose, monkeypatch):
    monkeypatch.setattr("launch.review.desk._POLL_SECONDS", 0.01)
    monkeypatch.setattr("launch.review.server._TICK_SECONDS", 0.01)

    def make(*terms):
        made = Firms(tmp_path, disclose, monkeypatch, *terms)
        labels = tmp_path / "producer/labels.csv"
        header, *rows = labels.read_text().split("\n")
        described = (f"{row},{'Advice,On the fire' if 'yes' in row else ','}" for row in rows)
        labels.write_text("\n".join([f"{header},basis,about", *described]))
        made.more["producer"] = "--basis", "basis", "--description", "about"
        return made

    return make
