"""Roles that move at random, now and then illegally: both verifiers must take the same moves."""

import json
import random
import tomllib

import msgspec
import pytest
from direct import independent
from msgspec.structs import replace

from launch.net.roster import Member, new_identity
from launch.session.matter_file import Agreement, Matter
from protocol.direct import moves
from protocol.direct.closing import closing_of
from protocol.direct.commitment import Tree, pledge_of
from protocol.errors import PeerFault
from protocol.messaging.privilege import LogEntry, Logged
from protocol.policies.policy import Evidence
from protocol.policies.recall import Recall
from protocol.requests import Request
from protocol.roles import CLIENTS
from protocol.sealing import Document

IDENTITIES = {role: new_identity(role) for role in CLIENTS}
FATES, PAPER = ["opened"] * 5 + ["privileged", "court", "refused"], bytes(32)


class Chaos(random.Random):
    def play(self):
        """Returns whether the matter ended with no fault."""
        terms = Recall(
            recall=self.choice([0.5, 0.8, 1.0]),
            confidence=self.choice([0.6, 0.95]),
            in_camera=self.random() < 0.3,
            cap=self.choice([None, None, 6, 15]),
            requests=self.choice([None, (Request("a", "this", 0.6), Request("b", "that"))]),
        )
        members = [Member(role, one.certificate) for role, one in IDENTITIES.items()]
        agreement = replace(Agreement.rehearsed(terms, None), renews=("0",) * self.randrange(3))
        self.matter = Matter.between(members, agreement)
        self.course = course = self.matter.course()
        self.size, self.coin = self.randint(1, 60), self.randbytes(32)
        self.tree = Tree(row.to_bytes(32) for row in range(self.size))
        try:
            while due := course.due:
                course.add(
                    course.link_for(due.role, self.move(due)).signed(IDENTITIES[due.role].key)
                )
        except PeerFault:
            return False
        return True

    def slips(self):
        return self.random() < 0.004

    def labels(self, rows):
        usual = (row % 3 == 0 for row in rows)
        return [self.choice([True, False, None]) if self.random() < 0.1 else x for x in usual]

    def some(self, rows, share):
        return [row for row in rows if self.random() < share]

    def tags(self):
        return tuple(self.some("ab", 0.6)) if self.course.terms.requests or self.slips() else ()

    def move(self, due):
        course, claims = self.course, due.claims
        match due.kind:
            case moves.Commitment:
                return moves.Commitment(self.tree.root, self.size, pledge_of(self.coin))
            case moves.Opening:
                return self.opening(due)
            case moves.Review:
                accepted = [self.random() < 0.5 for _ in claims]
                tags = [self.tags() for _ in due.rows if course.terms.requests]
                return moves.Review(self.labels(due.rows), accepted, tags)
            case moves.Known:
                earlier = self.randint(0, len(self.matter.agreement.renews)) + self.slips()
                return moves.Known(["a name"] * self.randrange(3), earlier)
            case moves.Toss:
                return moves.Toss(self.randbytes(32))
            case moves.Referral:
                conceded = self.some(due.rows, 0.5)
                rows = course.for_court(due.rows, conceded) + claims
                return moves.Referral(conceded, [*map(self.tree.leaf, rows)], [PAPER] * len(claims))
            case moves.Ruling:
                upheld, labels = [self.random() < 0.5 for _ in claims], self.labels(claims)
                labels = labels if self.slips() else [*map(bool, labels)]
                may = zip(upheld, labels, strict=True)
                redacted = [(all(both) and self.random() < 0.3) or self.slips() for both in may]
                labels = self.labels(due.rows) + labels
                return moves.Ruling(labels, upheld, [PAPER] * len(claims), redacted)
        return moves.Close()

    def opening(self, due):
        course, purpose, more = self.course, due.purpose, {}
        rows = due.rows + due.claims
        if purpose == "sample":
            coin, self.coin = self.coin, self.randbytes(32)
            rows, more = course.draws(coin), {"coin": coin, "pledge": pledge_of(self.coin)}
        elif purpose == "known":
            more = {"rows": [self.choice([None, *range(self.size)]) for _ in course.known]}
            rows = sorted({*more["rows"]} - {None, *course.items})
        elif purpose != "ordered":
            rest = (row for row in range(0, self.size, 3) if row not in course.items)
            rows = self.some(rest, 0.7 if purpose == "claimed" else 0.3)[: course.room]
            more = {"count": int(self.slips() or (not course.room and self.random() < 0.3))}
        return moves.Opening(purpose, [self.item(row, purpose) for row in rows], **more)

    def item(self, row, purpose):
        course, allowed = self.course, self.course._fates(row, purpose)
        fate = self.choice([fate for fate in FATES if fate in allowed or self.slips()])
        fate = "refused" if fate == "opened" and not (course.room or self.slips()) else fate
        item = moves.Item(row, fate, *self.labels([row]), self.tree.leaf(row), self.tree.path(row))
        item = replace(item, requests=self.tags() if fate == "opened" or self.slips() else ())
        if row in course.claims:
            return replace(item, paper=PAPER, redacted=course.claims[row].ruled[1] != self.slips())
        if fate == "privileged":
            return replace(item, paper=PAPER, redacted=bool(item.label) and self.random() < 0.3)
        return replace(item, copy_of=self.randrange(self.size)) if self.slips() else item


@pytest.mark.parametrize("matters", [60, pytest.param(5000, marks=pytest.mark.long)])
def test_both_stop_at_the_same_move_or_give_the_same_bound(matters):
    ended = 0
    for seed in range(matters):
        is_whole, course = (chaos := Chaos(seed)).play(), chaos.course
        matter = tomllib.loads(chaos.matter.to_toml().decode())
        replay = independent.Replay(matter, json.loads(msgspec.json.encode(course.signed)))
        if not is_whole:
            with pytest.raises((independent.Refused, KeyError)) as refusal:
                replay.run()
            assert replay.number == len(course.signed)
            assert "is missing" not in str(refusal.value)
            continue
        replay.run()
        ended, items = ended + 1, course.items
        rows = {row: items[row].copy_of for row in course.opened}
        if all(original is None for original in rows.values()):
            received = {row: Document(f"{row}", row.to_bytes(8)) for row in rows}
            log = [Logged(row, True, one.upheld, LogEntry()) for row, one in course.claims.items()]
            ours = course.terms.assess(Evidence(closing_of(course), received, None, set(), log))
            assert replay.figures().items() <= vars(ours).items()
    assert 0.3 * matters < ended < matters
