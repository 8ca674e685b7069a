"""The producer's claims of privilege over documents that are about to be released."""

from collections.abc import Callable, Sequence

from protocol.documents.privilege.holds import Holds, Protected
from protocol.documents.privilege.redaction import PrivilegeClaim
from protocol.features.corpus import Corpus
from protocol.messaging.memory import Store, decode, encode, put_in_escrow, read_escrow
from protocol.sealing import Document
from protocol.shelf import Lazy

Claims = Sequence[PrivilegeClaim | None]
Screener = Callable[[Sequence[Document], Claims], Claims]
"""From documents that are about to be released, and their claims so far, to the producer's."""

_SCREENED = "screened "
_ByPosition = dict[int, PrivilegeClaim | None]


class Screening:
    """A claim holds back whatever else has its passages or attachments, now and in later batches.

    Documents are given by their positions in the corpus.
    """

    def __init__(self, corpus: Corpus, store: Store) -> None:
        self._corpus, self._store = corpus, store
        self._marked = dict.fromkeys(corpus.privileged, PrivilegeClaim()) | corpus.claims
        self._holds: Holds | None = None
        self.doubted: set[str] = set()
        """The ids of documents that come close to a claim, and that the producer should see."""
        self._batches = 0
        self._claims: _ByPosition = {}
        self._made: dict[int, PrivilegeClaim] = {}
        """The claims that the producer made or changed in screening."""

    @property
    def claims(self) -> _ByPosition:
        """By position, the claim or None for each document that has been screened."""
        # The parties return these to a folder that was restored, which may be after __init__.
        while saved := read_escrow(self._store, f"{_SCREENED}{self._batches}"):
            claims, made = decode(saved, tuple[_ByPosition, dict[int, PrivilegeClaim]])
            self._claims |= claims
            self._made |= made
            self._batches += 1
        return self._claims

    @property
    def protected(self) -> list[Protected]:
        """What the claims that were made in screening protect."""
        made = self._made.items() if self.claims else ()
        return [self._all_holds().protected(self._corpus.document(at), claim) for at, claim in made]

    def screen(self, positions: list[int], screener: Screener) -> list[int]:
        """Ask the screener about the new documents, and give the positions that are claimed.

        Those go to the court first. Each answer is put in escrow, so no restart asks it again.
        """
        if new := [at for at in positions if at not in self.claims]:
            saved = encode(self._decide(new, screener))
            put_in_escrow(self._store, f"{_SCREENED}{self._batches}", saved)
        return [at for at in positions if self.claims[at]]

    def _decide(
        self, batch: list[int], screener: Screener
    ) -> tuple[_ByPosition, dict[int, PrivilegeClaim]]:
        """The producer is asked again about whatever a new claim holds or comes close to."""
        claims, asked = {at: self._held(at) for at in batch}, batch
        made: dict[int, PrivilegeClaim] = {}
        self._doubt(batch)
        while asked:
            said = screener(self._documents(asked), [claims[at] for at in asked])
            changed = {
                at: answer
                for at, answer in zip(asked, said, strict=True)
                if answer and answer != claims[at]
            }
            for at, claim in changed.items():
                self._all_holds().protect(at, claim)
            made |= changed
            before = claims | changed
            claims = {at: self._held(at) for at in batch} if changed else claims
            close = self._doubt([at for at in batch if not claims[at]]) if changed else []
            asked = [at for at in batch if at in close or (claims[at] and not before[at])]
        return claims, made

    def _doubt(self, positions: list[int]) -> list[int]:
        """Those of the documents that come close to a claim made in screening, and had not."""
        holds = self._holds_in_force()
        close = filter(holds.comes_close, positions) if holds else ()
        new = {at: id_ for at in close if (id_ := self._corpus.document(at).id) not in self.doubted}
        self.doubted.update(new.values())
        return list(new)

    def _documents(self, positions: list[int]) -> Sequence[Document]:
        return Lazy(len(positions), lambda at: self._corpus.document(positions[at]))

    def _held(self, position: int) -> PrivilegeClaim | None:
        holds = self._holds_in_force()
        return (holds.claim_for(position) if holds else None) or self._marked.get(position)

    def _holds_in_force(self) -> Holds | None:
        """None until screening has added a claim, in this run or before a restart."""
        return self._all_holds() if self._made else self._holds

    def _all_holds(self) -> Holds:
        """It reads the whole collection, so it waits for the first claim that screening adds."""
        if self._holds is None:
            corpus = self._corpus
            self._holds = Holds(Lazy(len(corpus.features), corpus.document), corpus.readings)
            for at, claim in (corpus.marks | self._made).items():
                self._holds.protect(at, claim)
            for protected in corpus.claimed_elsewhere:
                self._holds.add(protected)
        return self._holds
