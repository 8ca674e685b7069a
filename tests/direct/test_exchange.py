"""The files that pass between the roles of a direct matter."""

import os

import pytest

from launch.net.roster import Member, new_identity
from launch.session.exchange import Exchange, Unusable
from launch.session.matter_file import Agreement, Matter
from protocol.policies.recall import Recall
from protocol.roles import CLIENTS


@pytest.fixture
def ends(tmp_path):
    identities = {role: new_identity(role) for role in CLIENTS}
    members = [Member(role, identity.certificate) for role, identity in identities.items()]
    matter = Matter.between(members, Agreement.rehearsed(Recall(), None))
    return {role: Exchange(tmp_path, matter, role, identities[role]) for role in CLIENTS}


def written(ends, records, reader="requester", is_padded=False):
    path = ends["producer"].path_of(1, "producer", reader)
    ends["producer"].write(path, reader, records, is_padded)
    return path


def read(end, path):
    with end.reading(path) as records:
        return records and list(records)


@pytest.mark.parametrize("is_padded", [False, True])
@pytest.mark.parametrize("size", [1, 4088, 4092, (1 << 20) - 8, (1 << 20) - 4, 3 << 20])
def test_its_two_ends_read_it_and_the_third_role_does_not(size, is_padded, ends):
    for records in [os.urandom(size)], [os.urandom(size), b"plain words"]:
        path = written(ends, records, is_padded=is_padded)
        assert read(ends["requester"], path) == read(ends["producer"], path) == records
        assert read(ends["court"], path) is None
        assert b"plain words" not in path.read_bytes()


def test_no_altered_or_shortened_file_is_read(ends):
    whole = (path := written(ends, [b"first", b"second"])).read_bytes()
    for at in [*range(260), *range(260, len(whole), 97)]:
        for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]:
            path.write_bytes(damaged)
            with pytest.raises(Unusable):
                read(ends["requester"], path)


def test_a_file_for_the_court_shows_its_size_only_roughly(ends):
    sizes = {written(ends, [bytes(size)], "court", True).stat().st_size for size in (9000, 16000)}
    assert len(sizes) == 1


def test_a_file_is_offered_again_once_it_has_changed(ends):
    end, path = ends["requester"], written(ends, [b"x"])
    assert (end.arrivals(), end.arrivals()) == ([path], [])
    path.write_bytes(path.read_bytes() + b"more")
    assert end.arrivals() == [path]
