"""A change to an answer that somebody else may have changed too. Nothing is dropped in silence."""

from typing import NamedTuple

import msgspec
from msgspec import UNSET

from launch.review.decisions import Answer, Change, Task
from protocol.documents.redaction import PrivilegeClaim
from protocol.errors import BadInput

_NO_CLAIM = PrivilegeClaim()


class Conflict(NamedTuple):
    number: int
    what: str
    saved: str
    given: str

    def __str__(self) -> str:
        return f"{self.what} was saved as {self.saved}, and the sheet has {self.given}"


def from_page(task: Task, saved: Answer, change: Change) -> tuple[Change, str]:
    """What to save of an edit that was made to `change.seen`, and what to tell its author.

    Texts, passages and attachments from both sides are kept. BadInput for a decision that was
    made without seeing the saved decision or claim.
    """
    seen, told = change.seen or saved, []
    for name in ("responsive", "upheld"):
        ours, now = getattr(change, name), getattr(saved, name)
        if ours is not UNSET and now not in (ours, getattr(seen, name)):
            raise BadInput("it has just been decided elsewhere; look at it, and decide again")
    if change.upheld is not UNSET and _extent(saved.claim) != _extent(seen.claim):
        raise BadInput("its claim has just been changed elsewhere; look at it, and decide again")

    def text(what: str, then: str, now: str, ours: str) -> str:
        if ours == then or now in (then, ours):
            return now if ours == then else ours
        told.append(f"The {what} was changed elsewhere too, so it now has both texts.")
        return _both(now, ours, " / " if what == "basis" else "\n")

    note = change.note if change.note is UNSET else text("note", seen.note, saved.note, change.note)
    if (ours := change.claim) is UNSET:
        return Change(change.responsive, change.upheld, note), " ".join(told)
    then, now = seen.claim or _NO_CLAIM, saved.claim or _NO_CLAIM
    claim = PrivilegeClaim(
        text("basis", then.basis, now.basis, ours.basis),
        text("description", then.description, now.description, ours.description),
        _edited(then.passages, now.passages, ours.passages),
        _edited(then.attachments, now.attachments, ours.attachments),
    )
    upheld = change.upheld
    if task == "screen" and upheld is UNSET and (why := _reopened(saved, claim)):
        upheld = None
        told.append(why)
    return Change(change.responsive, upheld, note, _checked(claim)), " ".join(told)


def from_sheet(
    task: Task, number: int, saved: Answer, change: Change, *, replacing: bool
) -> tuple[Change, list[Conflict]]:
    """What to save of a row, in whose claim a blank changes nothing; and where the two differ.

    There the sheet wins if `replacing`. Otherwise what is saved stays, and the sheet's note,
    passages and attachments are added to it.
    """
    conflicts = []

    def differs(what: str, now: str, ours: str) -> bool:
        conflicts.append(Conflict(number, what, now, ours))
        return not replacing

    cells = {}
    for name, what, words in [
        ("responsive", "the label", ("not responsive", "responsive")),
        ("upheld", "the ruling", ("denied", "upheld"))
        if task == "privilege"
        else ("upheld", "the decision", ("released", "claimed")),
    ]:
        ours, now = getattr(change, name), getattr(saved, name)
        is_other = ours is not UNSET and now not in (None, ours)
        cells[name] = UNSET if is_other and differs(what, words[now], words[ours]) else ours

    def text(what: str, now: str, ours: str, is_joined: bool = False) -> str:
        if _plain(ours) in ("", _plain(now)):
            return now
        is_continued = is_joined and _plain(ours).startswith(_plain(now))
        if now.strip() and not is_continued and differs(what, repr(now), repr(ours)):
            return _both(now, ours, "\n") if is_joined else now
        return ours

    note = change.note if change.note is UNSET else text("the note", saved.note, change.note, True)
    if (given := change.claim) is UNSET:
        return Change(cells["responsive"], cells["upheld"], note), conflicts

    def parts(what: str, now: tuple[str, ...], ours: tuple[str, ...]) -> tuple[str, ...]:
        spelt = {_plain(one): one for one in now}
        ours = tuple(spelt.get(_plain(one), one) for one in ours)
        lost = [one for one in now if one not in ours] if ours else []
        stay = [one for one in lost if differs(what.format(repr(one)), "claimed", "left it out")]
        return (*ours, *stay) or now

    claim = saved.claim or _NO_CLAIM
    narrows = saved.upheld and given.is_partial and not claim.is_partial
    if narrows and differs("the claim", "whole", "only parts, which releases the rest"):
        given = PrivilegeClaim(given.basis, given.description)
    claim = PrivilegeClaim(
        text("the basis", claim.basis, given.basis),
        text("the description", claim.description, given.description),
        parts("the passage {}", claim.passages, given.passages),
        parts("the attachment whose SHA-256 is {}", claim.attachments, given.attachments),
    )
    if cells["upheld"] is UNSET and saved.upheld is False:
        if change.upheld is UNSET:  # the start of a claim takes a release back
            cells["upheld"] = None
        else:
            return Change(note=note), conflicts
    return Change(cells["responsive"], cells["upheld"], note, _checked(claim)), conflicts


def _reopened(saved: Answer, claim: PrivilegeClaim) -> str:
    """Why an edit takes the decision back: it would let out what that decision keeps."""
    now = saved.claim or _NO_CLAIM
    if saved.upheld is False and claim != _NO_CLAIM:
        return "It is no longer released, as you have begun a claim."
    if saved.upheld and claim.is_partial and not now.is_partial:
        return (
            "It was claimed whole, and is now undecided. If you claim only these parts, the rest "
            "goes to the requester."
        )
    if saved.upheld and not _extent(now) <= _extent(claim):
        return "Its claim has lost or changed a part, so it is now undecided. Claim it again."
    return ""


def _extent(claim: PrivilegeClaim | None) -> set[str]:
    return {*claim.passages, *claim.attachments} if claim else set()


def _edited(then: tuple[str, ...], now: tuple[str, ...], ours: tuple[str, ...]) -> tuple[str, ...]:
    if now == then:
        return ours
    kept = [one for one in now if one in ours or one not in then]
    return tuple(dict.fromkeys([*kept, *(one for one in ours if one not in then)]))


def _both(first: str, second: str, joint: str) -> str:
    return first if _plain(second) in _plain(first) else f"{first}{joint}{second}".lstrip(joint)


def _plain(text: str) -> str:
    return " ".join(text.split())


def _checked(claim: PrivilegeClaim) -> PrivilegeClaim:
    try:
        return msgspec.convert(msgspec.structs.asdict(claim), PrivilegeClaim)
    except msgspec.ValidationError as error:
        raise BadInput(f"the claim is too long: {error}") from None
