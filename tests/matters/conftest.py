import pytest


@pytest.fixture
def brief_wait_for_a_second_witness(monkeypatch):
    """For a fault that only one party can see."""
    monkeypatch.setattr("launch.net.blame._HEARSAY_SECONDS", 0.3)
    monkeypatch.setattr("launch.net.roster.Roster.tick", 0.2)  # how often that wait is looked at
