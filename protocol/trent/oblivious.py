"""Trent on shares when no producer can solve: the parties find the certificates themselves.

What they find goes through the same checks as a producer's proof.
"""

import numpy as np

from mpc import budget, checks
from mpc.circuits.verifier import Bound, CheckFailed
from mpc.ring import spans
from mpc.shared import Shared
from mpc.solver import PoolOverflow, batch_rows, extreme_rows, search
from protocol.errors import Undecided
from protocol.messaging import messages as m
from protocol.progress import tracked
from protocol.solving.certificates import fitting_hyperplane, safe_rows
from protocol.solving.cone import extreme_rays
from protocol.trent.committee import Committee, without
from protocol.trent.interface import Finding, journaled


class ObliviousCommittee(Committee):
    """A committee that solves on shares. It raises `Undecided` where its search fails."""

    @journaled(Finding | None)
    def positives_and_critical_points(self) -> Finding | None:
        """Find the rows that must go to review, with no help from a producer.

        1. Search for a hyperplane, and open to the parties whether the labels are separable.
        2. Find the extreme rays. Open which rows they are, and which rows are labelled responsive.
        3. Search for each other row's weights, open which rows have some, and check those weights.
        4. A row with none goes to review too. Count those that its opened features show to be safe.
        """
        party, scope = self.party, np.array(self._scope)
        lifted = checks.lift(party, self._features[scope])
        rays = party.multiply(lifted, 1 - 2 * self._labels[:, None])
        if not self._separable(rays, self._scope, self._labels):
            return None

        def advance(seen: int) -> None:
            self._progress("Finding the critical points on shares", seen, len(scope))

        advance(0)
        try:
            found = extreme_rows(party, rays, budget.oblivious_residual(rays.shape[1] - 1), advance)
        except PoolOverflow as error:
            raise Undecided(f"{error}; the matter stops, and nothing is disclosed") from None
        advance(len(scope))
        numbers = party.open(found, "which rows are rays")
        positive = party.open(self._labels, "which rows are labelled responsive") == 1
        labels = dict(zip(self._scope, positive.tolist(), strict=True))
        ray_rows = scope[numbers[numbers > 0] - 1].tolist()
        named = sorted({*ray_rows, *scope[positive].tolist()})
        marked = self.guarded
        if self.room is not None or self.screen:  # the cap or a claim may yet keep the rays back
            self.guarded = marked.union(ray_rows)
        rows = sorted(named + self._not_proved_safe(without(self._scope, named), ray_rows, labels))
        self.guarded = marked
        self.require_room(rows)
        if self.screen:
            self.screen(rows)

        shown = self.unguarded(rows)
        inner = extreme_rays(self._rays(rows, labels).public).combinations if shown else {}
        return Finding(
            rows, [labels[row] for row in rows], sum(not labels[shown[at]] for at in inner)
        )

    @journaled(Finding | None)
    def leak(self, reviewed: m.Rows, settled: list[bool]) -> Finding | None:
        """Find the unreviewed rows in Leak, with no help from a producer.

        1. Test whether the settled labels are separable: in the clear, unless a row is guarded.
        2. Take as rays the extreme ones among the open rows, and every guarded row.
        3. Search for each unreviewed row's weights, open which rows have some, and check those
           weights.
        4. The others are Leak. Open their unguarded features, and count those that are in fact
           safe.
        """
        labels, shown = dict(zip(reviewed, settled, strict=True)), self.unguarded(reviewed)
        rays = self._rays(reviewed, labels)
        if rays.guarded.any():
            separable = self._separable(
                rays.all, reviewed, self.party.constant(np.array(settled, np.int64))
            )
        else:
            separable = fitting_hyperplane(rays.public) is not None
        if not separable:
            return None
        extreme = [shown[at] for at in extreme_rays(rays.public).extreme] if shown else []
        ray_rows = sorted([*extreme, *self.guarded.intersection(reviewed)])
        leaked = self._not_proved_safe(without(self._scope, reviewed), ray_rows, labels)
        self.require_room(leaked)
        if self.screen:
            self.screen(leaked)
        if not shown or not (opened := self.unguarded(leaked)):
            return Finding(leaked, [])
        lifted = budget.lift(self.open_features(opened, "features of leaked rows"))
        later = len(shown) + np.arange(len(opened))
        undecided = safe_rows(np.vstack([rays.public, lifted]), np.arange(len(shown)), later)
        return Finding(leaked, [], len(undecided))

    def _separable(self, rays: Shared, rows: m.Rows, labels: Shared) -> bool:
        """By Gordan's theorem they are not, exactly when some mean of the rays is zero."""
        party, step = self.party, "Testing separability on shares"
        self._progress(step, 0, 1)
        dimensions = rays.shape[1] - 1
        up = budget.lift(np.zeros((1, dimensions + 1), np.int64))
        tolerance = budget.max_residual(dimensions + 1)
        found = search(party, party.constant(up), checks.lift(party, rays), tolerance)
        self._progress(step, 1, 1)
        if party.open(found.reached, "whether the labels are inseparable")[0]:
            return False
        hyperplane = -found.direction[0, :-1]
        self._confirm(
            "the committee cannot decide whether the labels are separable",
            *checks.separates(party, hyperplane, self._features[rows], labels),
        )
        return True

    def _not_proved_safe(self, rows: m.Rows, ray_rows: m.Rows, labels: dict[int, bool]) -> m.Rows:
        """Those for which no weights are found. The weights of the others are checked."""
        if not ray_rows:
            raise Undecided("the committee's search has failed; nothing further is disclosed")
        party, rays = self.party, self._rays(ray_rows, labels)
        tolerance, unproved = budget.refined_residual(self._features.shape[1]), []
        batches = spans(len(rows), batch_rows(*rays.all.shape))
        for batch in tracked(batches, "Proving the other rows safe", self._progress):
            features = self._features[rows[batch]]
            targets = checks.lift(party, features)
            found = search(party, targets, rays.all, tolerance, refine=True)
            safe = party.open(found.reached, "which rows are proved safe") == 1
            unproved += np.array(rows[batch])[~safe].tolist()
            weights = found.dense_weights(party, len(ray_rows))
            if safe.any():
                bounds = self._in_cone(features[safe], weights[safe], rays, tolerance)
                self._confirm("the committee's own weights fail their check", *bounds)
        return unproved

    def _confirm(self, trouble: str, *bounds: Bound) -> None:
        self._verifier.require(*bounds)
        try:
            self._verifier.conclude()
        except CheckFailed:
            raise Undecided(
                f"{trouble}; the matter stops, and nothing further is disclosed"
            ) from None
