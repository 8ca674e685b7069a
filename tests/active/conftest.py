import pytest


@pytest.fixture(autouse=True)
def brief_wait_for_a_second_witness(monkeypatch):
    monkeypatch.setattr("launch.net.blame._HEARSAY_SECONDS", 0.3)
    monkeypatch.setattr("launch.net.roster.Roster.tick", 0.2)  # how often that wait is looked at
