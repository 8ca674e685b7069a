"""The desk at which a role meets a person: the role asks, and the person decides and submits."""

import hashlib
import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import msgspec

from launch.review import old_formats
from launch.review.decisions import (
    MAX_NOTE_CHARACTERS,
    Answer,
    Asked,
    Change,
    FormerDecision,
    PastAnswer,
    Task,
    draft_answer,
    final_answer,
    needed_decisions,
)
from launch.review.merging import from_page
from launch.review.store import LAST_ASKED, Batch, BatchStore
from launch.session.state import State
from protocol.documents.privilege.redaction import PrivilegeClaim, substitute
from protocol.errors import BadInput
from protocol.requests import Request, tags_in
from protocol.sealing import Document, encoded
from protocol.shelf import Lazy

_POLL_SECONDS = 0.2
_STANDING = "review: standing"


class Desk(BatchStore):
    """A role's batches, with the rules for asking about them and for deciding them.

    At most one batch is open. Only that one can be changed, and only until it is submitted.
    """

    def __init__(self, state: State) -> None:
        with state.transaction():
            old_formats.add_missing_columns(state)
            super().__init__(state)
            old_formats.take_over_documents(self)

    # The role's side

    def ask(
        self,
        task: Task,
        documents: Sequence[Document],
        *,
        request: str,
        requests: Sequence[Request] = (),
        columns: Sequence[str] = (),
        may_abstain: bool = False,
        standing: str = "",
        claims: Sequence[PrivilegeClaim | None] = (),
        waiting: Callable[[], None],
    ) -> list[Answer]:
        """Return an answer for each document, blocking until a person submits those that are new.

        A document is not shown again if a submitted answer to the same question still holds.
        What was said of it in a batch that was left half done is filled in.

        The page shows the `request`, a table's `columns`, and the `standing` of the matter.
        A responsive document is tagged with some of the `requests`, if there are any. `claims` has
        the claim of privilege that each document comes with. `waiting` is called several times a
        second. If it raises, the batch stays open for the next call.
        """
        may_abstain = may_abstain and task != "screen"  # nothing undecided is released
        questions = [
            Asked.of(task, document, claim)
            for document, claim in zip(documents, claims or [None] * len(documents), strict=True)
        ]
        old_formats.identify_discarded(self.state, task, documents, questions)
        answers = {
            asked: self._known_answer(task, asked, may_abstain, request) for asked in questions
        }
        if new := {asked: at for at, asked in enumerate(questions) if answers[asked] is None}:
            places = list(new.values())
            shown = Lazy(len(places), lambda at: documents[places[at]])
            key = self._key_for(task, shown, list(new))
            self.state.put(_STANDING, standing.encode())
            self.index.add(key, shown, columns)
            batch = Batch(
                key, task, request, tuple(columns), may_abstain, len(new), False, tuple(requests)
            )
            self._open(batch, shown, list(new))
            while not self.batch(key).submitted:
                waiting()
                time.sleep(_POLL_SECONDS)
            answers.update(zip(new, self.answers(key), strict=True))
        return [answers[asked] or Answer() for asked in questions]

    @property
    def standing(self) -> str:
        """Where the matter stood when the open batch came."""
        return self.state.text(_STANDING)

    def close_open_batch(self) -> None:
        """Stop the open batch from being changed or submitted. Its answers serve as drafts."""
        with self.state.transaction():
            if batch := self.open_batch():
                self.state.forget(LAST_ASKED)
                if batch.task == "privilege":
                    self._keep_rulings_only(batch.key)

    def _known_answer(
        self, task: Task, asked: Asked, may_abstain: bool, request: str
    ) -> Answer | None:
        remembered = self._remembered(task, asked.identity)
        if remembered and remembered.decides(task):
            return remembered
        return final_answer(task, asked, self._history(task, asked.identity), may_abstain, request)

    def _key_for(self, task: Task, documents: Sequence[Document], questions: list[Asked]) -> str:
        """The open batch's key if it asks the same, as after a restart, and else a new key."""
        batch = self.open_batch()
        sql = "SELECT identity, digest FROM review_answers WHERE batch = ? ORDER BY number"
        expected = [(asked.identity, asked.digest) for asked in questions]
        if batch and batch.task == task and self.state.execute(sql, [batch.key]) == expected:
            has_same_documents = all(
                self.keeps(batch.key, number) and self.document(batch.key, number) == document
                for number, document in enumerate(documents, 1)
            )
            if has_same_documents:
                return batch.key
        digest = hashlib.sha256(msgspec.msgpack.encode([task, len(self.batches())]))
        for document in documents:
            digest.update(encoded(document))
        return digest.hexdigest()

    def _open(self, batch: Batch, documents: Sequence[Document], questions: list[Asked]) -> None:
        key, task, columns = batch.key, batch.task, json.dumps(batch.columns)
        choices = msgspec.json.encode(batch.requests).decode()
        with self.state.transaction():
            if key not in (stored.key for stored in self.batches()):
                self.close_open_batch()
                for number, asked in enumerate(questions, 1):
                    self.add_document(key, number, documents[number - 1])
                    came_claimed = task == "screen" and asked.claim is not None
                    self._add_answer(key, number, asked, self._draft(batch, asked), came_claimed)
            self.state.execute(
                "INSERT INTO review_batches (key, task, total) VALUES (?, ?, ?) "
                "ON CONFLICT DO NOTHING",
                [key, task, batch.total],
            )
            self.state.execute(
                "UPDATE review_batches SET (request, columns, may_abstain, choices) = (?, ?, ?, ?) "
                "WHERE key = ?",
                [batch.request, columns, batch.may_abstain, choices, key],
            )
            self.state.put(LAST_ASKED, key.encode())

    def _draft(self, batch: Batch, asked: Asked) -> Answer:
        history = self._history(batch.task, asked.identity)
        if remembered := self._remembered(batch.task, asked.identity):
            history.append(PastAnswer(remembered, False, asked.digest, batch.request))
        draft = draft_answer(batch.task, asked, history)
        if draft.responsive is False and history[0].request != batch.request:
            return replace(draft, responsive=None)  # a no cannot speak for a later request
        if batch.requests and draft.responsive and not draft.requests:  # it was then the only one
            return replace(draft, requests=(batch.requests[0].name,))
        return draft

    # The person's side

    def require_open(self, key: str) -> Batch:
        """Return the open batch. Raises BadInput if `key` is another's, as from a stale page."""
        batch = self.open_batch()
        if batch is None or batch.key != key:
            raise BadInput("this batch is no longer open, and cannot be changed")
        return batch

    def save(self, key: str, changes: Mapping[int, Change], author: str = "") -> None:
        """Save changes to the open batch, by document number. `author` names a browser's tab.

        Raises BadInput, and saves none of them, if any does not suit the batch.
        """
        with self.state.transaction():
            batch = self.require_open(key)
            for number, change in changes.items():
                _check_change(batch, number, change)
                cells = {
                    name: value
                    for name in ("responsive", "upheld", "note", "claim")
                    if (value := getattr(change, name)) is not msgspec.UNSET
                }
                if batch.requests:
                    cells |= _tagged(batch, number, self.answer(key, number), change)
                if cells.keys() & {"responsive", "upheld"}:
                    # An edit that reopens a claim has no author, or an undo would narrow the claim.
                    is_reopened = change.upheld is None and "claim" in cells
                    cells["author"] = "" if is_reopened else author
                self._update(key, number, **cells)
                if batch.task == "screen" and isinstance(change.upheld, bool):
                    self._check_screening(key, number)

    def decide(
        self, key: str, number: int, change: Change, author: str
    ) -> tuple[FormerDecision, str]:
        """Save a change from a page, merged with whatever others have saved meanwhile.

        Returns the decision before it, for `undo`, and anything that the person must be told.
        Raises BadInput as `save` and `from_page` do.
        """
        with self.state.transaction():
            saved = self.answer(key, number)
            before = self._author(key, number)
            former = FormerDecision(saved.responsive, saved.upheld, before, saved.requests)
            merged, notice = from_page(self.require_open(key).task, saved, change)
            self.save(key, {number: merged}, author)
        return former, notice

    def undo(self, key: str, number: int, former: FormerDecision, author: str) -> None:
        """Put a former decision back. Raises BadInput unless `author` made the present one."""
        with self.state.transaction():
            self.require_open(key)
            if self._author(key, number) != author:
                raise BadInput(f"document {number:,} has since been decided elsewhere")
            self._update(key, number, **msgspec.structs.asdict(former))

    def submit(self, key: str, releasing: int = 0) -> None:
        """Make the open batch's answers final, which lets `ask` return.

        `releasing` is how many undecided documents of a screening the person has agreed to
        release. Raises BadInput if a decision is lacking, or a claim is incomplete.
        """
        with self.state.transaction():
            batch = self.require_open(key)
            undecided = batch.total - self.decided(batch)
            if releasing:
                if batch.task != "screen":
                    raise BadInput("only a screening releases documents")
                if releasing != undecided:
                    raise BadInput(
                        f"{undecided:,} are undecided now, and not {releasing:,}; look again"
                    )
                sql = "UPDATE review_answers SET upheld = 0, author = '' WHERE batch = ?"
                self.state.execute(f"{sql} AND upheld IS NULL", [key])
            elif undecided and not batch.may_abstain:
                raise BadInput(
                    f"the batch cannot be submitted with {undecided:,} of {batch.total:,} "
                    f"undecided; the first is number {self.next_undecided(batch)}"
                )
            if batch.task == "screen":
                for number in range(1, batch.total + 1):
                    self._check_screening(key, number)
            self.state.execute("UPDATE review_batches SET submitted = 1 WHERE key = ?", [key])
            if batch.task == "privilege":
                for number, answer in enumerate(self.answers(key), 1):
                    if answer.upheld and self.keeps(key, number):  # it may have gone with a copy
                        self.discard(self.document(key, number).content)
                self._keep_rulings_only(key)

    def _author(self, key: str, number: int) -> str:
        return self._row("author FROM review_answers", key, number)[0]

    def _check_screening(self, key: str, number: int) -> None:
        """Nothing that the producer has begun to claim is released by a slip."""
        answer = self.answer(key, number)
        claim, which = answer.claim or PrivilegeClaim(), f"document {number:,}"
        if not answer.upheld:
            if self._row("marked FROM review_answers", key, number)[0]:  # it came claimed
                raise BadInput(
                    f"{which} is marked, or holds what is claimed, so it goes to the court"
                )
            if claim != PrivilegeClaim():
                raise BadInput(f"{which} has the start of a claim; make the claim, or clear it")
        elif not (claim.basis.strip() and claim.description.strip()):
            raise BadInput(f"the claim over {which} needs a basis and a description")
        elif claim.is_partial:
            try:
                substitute(self.document(key, number), claim)
            except BadInput as error:
                raise BadInput(f"{which}: {error}") from None

    def _keep_rulings_only(self, key: str) -> None:
        """The court keeps nothing that may be privileged."""
        for number, answer in enumerate(self.answers(key), 1):
            self._update(key, number, claim=answer.without_quotations().claim)
        self._discard("batch = ?", [key])


def _tagged(batch: Batch, number: int, saved: Answer, change: Change) -> dict[str, object]:
    """The label and the tags, which go together: a document is responsive if it has a tag."""
    label, given = change.responsive, change.requests
    if label is msgspec.UNSET and given is msgspec.UNSET:
        return {}
    if given is msgspec.UNSET:
        given = saved.requests if label else ()
    tags = tags_in(";".join(given), [request.name for request in batch.requests])
    if label and not tags:
        raise BadInput(f"choose the requests that document {number:,} answers")
    if tags and label is False:
        raise BadInput(f"document {number:,} answers a request, so it is responsive")
    return {"requests": tags, "responsive": True if tags else False if label is False else None}


def _check_change(batch: Batch, number: int, change: Change) -> None:
    if not 1 <= number <= batch.total:
        raise BadInput(f"the open batch has no document number {number}")
    if isinstance(change.upheld, bool) and "upheld" not in needed_decisions(batch.task):
        raise BadInput("this batch has no claims of privilege to rule on")
    if isinstance(change.responsive, bool) and "responsive" not in needed_decisions(batch.task):
        raise BadInput("this batch is for privilege alone, and takes no label")
    if change.requests and not batch.requests:
        raise BadInput("this batch is not tagged by request")
    if batch.task != "screen" and change.claim is not msgspec.UNSET:
        raise BadInput("only the producer claims privilege, in a screening")
    if isinstance(change.note, str) and len(change.note) > MAX_NOTE_CHARACTERS:
        raise BadInput(f"a note takes at most {MAX_NOTE_CHARACTERS:,} characters")
