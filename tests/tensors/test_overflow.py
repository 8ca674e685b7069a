"""On shares, a value that leaves its range stops the run, and one that stays in it never does."""

import crypten
import numpy as np
import pytest
import torch
from three_parties import DEFAULT, PASSIVE, together

from minimal_disclosure import Parties
from minimal_disclosure.shares import current_party, run_crypten, to_shared
from mpc.bridge import computing_on
from mpc.party import OutOfRange
from mpc.tensors import fixed, residues
from mpc.tensors.guard import OPENING, ROUGHLY, Guard
from mpc.tensors.spans import LIMIT, ROOM
from protocol.errors import BadInput

ENGINES = [
    pytest.param(PASSIVE, id="passive"),
    pytest.param(DEFAULT, id="active"),
    pytest.param(Parties(2), id="two", marks=pytest.mark.long),
    pytest.param(Parties(5), id="five", marks=pytest.mark.long),
]
BIG, MOST = 2.0**45, LIMIT - 1024


def secret(*values, **options):
    return crypten.cryptensor(torch.tensor(values, dtype=torch.double), **options)


def whole(*values):
    return crypten.cryptensor(torch.tensor(values), precision=0)


def overwritten():
    """What the first check found out about x must not serve the second."""
    x = whole(1, 1)
    x * x
    x[1:] = whole(2**32)
    return x * x


# Most of these wrap to a small number, which no look at the result alone could tell.
OVERFLOWS = {
    "a square": lambda: secret(1, 2.0**16).square(),
    "the largest product": lambda: whole(2**61) * whole(-(2**61)),
    "too large to round": lambda: secret(2.0**15) * secret(1.1 * 2**15),
    "too small to round": lambda: secret(2.0**15) * secret(-1.1 * 2**15),
    "a matrix product": lambda: secret(*[2.0**14] * 16) @ secret(*[2.0**14] * 16),
    "a convolution": lambda: whole([[2**31] * 5]).conv1d(whole([[2**31] * 4])),
    "a plain matrix": lambda: whole(2**31, 2**31) @ torch.tensor([2**32, 2**32]),
    "a plain factor": lambda: secret(2.0**40) * 256,
    "a plain fraction": lambda: secret(2.0**33) * 0.3,
    "a sum": lambda: secret(1.5 * BIG) + secret(1.5 * BIG),
    "a long sum": lambda: secret(*[BIG] * 8).sum(),
    "a sum by index": lambda: whole(0).index_add(0, torch.zeros(8).long(), whole(*[2**61] * 8)),
    "a comparison": lambda: secret(2.0**16).square() > 0,
    "places gained": lambda: whole(2**48, 1)[1:].add_(0.5),
    "overwritten": overwritten,
    "exp": lambda: secret(600).exp(),
    "a large divisor": lambda: 1 / secret(2.0**35),
    "a divisor of 0": lambda: 1 / secret(0),
    "a negative root": lambda: secret(-0.01).sqrt(),
}
IN_RANGE = {
    "unlike sizes": (lambda: whole(MOST, 1) * whole(-1, MOST), [-MOST, MOST]),
    "terms that cancel": (lambda: whole(2**61, 2**61 - 1) @ whole(2**60, -(2**60)), 2**60),
    "a sum that cancels": (lambda: whole(*[MOST] * 9, *[-MOST] * 8).sum(), MOST),
    "views": (lambda: (x := whole([2**60, 1], [2, 3])).t()[0] * x[:, 1], [2**60, 6]),
    "the largest quotient": (lambda: secret(2 * BIG - 1) / 4, [(LIMIT - 2**16) // 4]),
    "the documented product": (
        lambda: secret(1e9, -1e9) * secret(1),
        [10**9 << 16, -(10**9) << 16],
    ),
}


def each_alone():
    """In a party: each case's units or None, and the names of what it opened."""
    party, outcomes = current_party(), {}
    for name, case in (OVERFLOWS | {name: case for name, (case, _) in IN_RANGE.items()}).items():
        before = len(party.openings)
        with computing_on(party):
            try:
                units = case().reveal().tolist()
            except OutOfRange:
                units = None
        outcomes[name] = units, [opening.what == OPENING for opening in party.openings[before:]]
    return outcomes


@pytest.mark.parametrize("engine", ENGINES)
def test_an_overflow_stops_the_run_and_nothing_in_range_does(engine):
    expected = dict.fromkeys(OVERFLOWS, (None, [True]))
    expected |= {name: (units, [True, False]) for name, (_, units) in IN_RANGE.items()}
    assert run_crypten(each_alone, engine=engine).values == [expected] * engine.count


def test_an_owner_who_gives_any_word_is_stopped_at_the_line_that_would_open(capsys):
    def program():
        if current_party().rank == 1:
            fixed._encoded = lambda *_: np.array([-(2**63)])
        print(crypten.cryptensor([1.0], src=1).get_plain_text(dst=1))

    with pytest.raises(BadInput, match=r"(?s)get_plain_text\(dst=1\).*overflow"):
        run_crypten(program, live=True)
    assert not capsys.readouterr().out


def test_no_way_out_is_left_once_a_value_has_overflowed(tmp_path):
    def program():
        wrong, refused = secret(2.0**16).square(), []
        path = tmp_path / str(current_party().rank)
        for leave in (
            lambda x: crypten.save(x, path),
            lambda x: to_shared(x, 16),
            type(wrong).reveal,
        ):
            try:
                leave(wrong)
            except OutOfRange:
                refused.append(True)
        return refused

    done = run_crypten(program, engine=PASSIVE)
    assert done.values == [[True] * 3] * 3
    assert [opening.what for opening in done.openings] == [OPENING]
    assert not list(tmp_path.iterdir())


def passes(party, require):
    require(guard := Guard(party, is_idle=False))
    try:
        guard.conclude()
    except OutOfRange:
        return False
    return True


@pytest.mark.parametrize("engine", ENGINES)
def test_the_coarse_check_keeps_its_margins(engine):
    def work(party, inside, outside):
        tried = [inside, *(outside[at] for at in range(len(outside)))]
        return [passes(party, lambda guard, x=x: guard.require_in_range(x)) for x in tried]

    inside, outside = [-LIMIT, 0, LIMIT] * 500, [ROUGHLY + 1, -ROUGHLY - 1, -(2**63)]
    assert together(work, inside, outside, parties=engine) == [True, False, False, False]


@pytest.mark.parametrize("engine", ENGINES)
def test_residues_are_right_and_small_throughout_the_room(engine):
    def work(party, x):
        modulus = residues.moduli_for(party, ROOM**2, 1)[0]
        found = residues.residue(x, residues.wraps_of(party, x), modulus)
        return modulus, party.open(found, "a test's result")

    modulus, found = together(work, values := np.array([-ROOM, -1, 0, ROOM] * 500), parties=engine)
    assert not ((found - values) % modulus).any()
    assert int(abs(found).max()) ** 2 <= LIMIT // 16


def test_an_owner_cannot_pick_an_overflow_that_every_modulus_misses():
    def program():
        party = current_party()
        first, second, _ = residues.moduli_for(party, ROUGHLY**2, 1)
        return (whole(first << 32) * whole(second << 32)).reveal()

    with pytest.raises(BadInput, match="a value left its range"):
        run_crypten(program, engine=PASSIVE)
