"""Owners' features and labels as Python users pass them, checked and matched by name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from launch.frames import aligned, column_names, in_order
from launch.rados.recipe import Recipe
from launch.rados.stored import Class
from mpc.ring import Floats
from protocol.errors import BadInput
from protocol.features.arrays import checked_labels, checked_values
from protocol.limits import MAX_EXAMPLES, size_problem

Owners = Sequence[tuple[ArrayLike, ArrayLike]]
"""Each owner's features and labels."""

MAX_OWNERS = 32


@dataclass(frozen=True)
class Examples:
    """Each owner's checked features and labels."""

    values: list[Floats]
    labels: list[np.ndarray]
    """True for the positive class."""
    recipe: Recipe
    """With the columns' names, if there are any."""
    classes: tuple[Class, Class]

    @classmethod
    def of(cls, owners: Owners, recipe: Recipe, private: bool = False) -> Self:
        """Checks the owners against each other and the recipe. Raises BadInput.

        If `private`, the names of the classes are not read off the labels.
        """
        is_listed = isinstance(owners, Sequence) and 1 <= len(owners) <= MAX_OWNERS
        if not is_listed or any(len(owner) != 2 for owner in owners):
            raise BadInput(f"give 1 to {MAX_OWNERS} owners, each as a pair of features and labels")
        if recipe.columns is None:
            named = (column_names(features) for features, _ in owners)
            recipe = replace(recipe, columns=next(filter(None, named), None))
        values = [
            checked_values(in_order(table, recipe.columns), MAX_EXAMPLES) for table, _ in owners
        ]
        if len(set(widths := [table.shape[1] for table in values])) > 1:
            raise BadInput(f"the owners differ in their numbers of features: {widths}")
        if problem := size_problem(sum(map(len, values)), widths[0], MAX_EXAMPLES):
            raise BadInput(problem)
        given = [np.asanyarray(aligned(labels, features)) for features, labels in owners]
        classes = recipe.classes or (_usual_classes if private else _classes_in)(given)
        labels = [
            _positive(column, len(table), classes, recipe)
            for column, table in zip(given, values, strict=True)
        ]
        return cls(values, labels, recipe, classes)

    @property
    def pooled(self) -> Floats:
        """All the owners' features, in one array."""
        return np.concatenate(self.values) if self.values[1:] else self.values[0]


def _usual_classes(labels: list[np.ndarray]) -> tuple[Class, Class]:
    """By the labels' type alone: a name that was read off them would show that it occurs."""
    for column in labels:
        if other := [label for label in column.ravel().tolist() if label not in (0, 1)]:
            raise BadInput(
                f"a label is {other[0]!r}. The classes' names are saved, so with a mechanism any "
                "but 0 and 1, or False and True, are declared: Recipe(classes=(negative, positive))"
            )
    return (False, True) if all(column.dtype == bool for column in labels) else (0, 1)


def _classes_in(labels: list[np.ndarray]) -> tuple[Any, Any]:
    if all(column.dtype == bool for column in labels):
        return False, True
    found = {label for column in labels for label in column.ravel().tolist()}
    if found <= {-1, 0, 1}:
        return (-1 if -1 in found and 0 not in found else 0), 1
    is_plain = all(isinstance(label, str) for label in found) or all(
        isinstance(label, int | float) and np.isfinite(label) for label in found
    )
    if len(found) != 2 or not is_plain:
        some = sorted(map(repr, found))[:5]
        raise BadInput(f"the labels must be of two classes, with none missing, unlike {some}")
    return min(found), max(found)


def _positive(
    given: np.ndarray, count: int, classes: tuple[Class, Class], recipe: Recipe
) -> np.ndarray:
    if recipe.epsilon is not None and classes == (0, 1) and given.dtype.kind in "if":
        given = given * (given != -1)  # 0 and -1 may mix, since a refusal would depend on others
    positive = given == classes[1]
    if len(unknown := np.flatnonzero(~positive & (given != classes[0]))):
        row = unknown[0]
        raise BadInput(f"labels[{row}] is {given.flat[row]}; the classes are {list(classes)}")
    return checked_labels(positive, count)
