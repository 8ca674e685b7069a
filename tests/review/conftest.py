import pytest

from launch.review.desk import Desk
from launch.session.state import State


class Unanswered(Exception):
    pass


def _give_up():
    raise Unanswered


@pytest.fixture(autouse=True)
def quick_ticks(monkeypatch):
    """A page saves its drafts and learns of changes once a tick, and a server stops after one."""
    monkeypatch.setattr("launch.review.server._TICK_SECONDS", 0.2)


@pytest.fixture
def state(tmp_path):
    return State(tmp_path)


@pytest.fixture
def desk(state):
    return Desk(state)


@pytest.fixture
def ask(desk, tmp_path):
    """As a restarted role asks: gives the answers, or None and leaves the batch open."""

    def call(task, documents, **options):
        options.setdefault("request", "All about brake levers.")
        try:
            return Desk(State(tmp_path)).ask(task, documents, waiting=_give_up, **options)
        except Unanswered:
            return None

    return call
