"""The validated answers of a panel of experts."""

from dataclasses import dataclass, replace

import numpy as np

from sejxl.core.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Panel:
    """E experts' answers to I items at Q quantile levels, in the items' own units.

    Experts and items are sorted by id, so that the order of the input's rows cannot change a
    result. An answer is wholly NaN, or strictly increasing over the levels asked for its item and
    NaN at the others. It lies within the item's bounds, and is positive on a log item. There may
    be items that nobody answered, and there may be no seeds.
    """

    experts: tuple[str, ...]
    items: tuple[str, ...]
    levels: Floats  # (Q,), increasing, inside (0, 1)
    answers: Floats  # (E, I, Q)
    realisations: Floats  # (I,), NaN for a target
    log: Bools  # (I,)
    lower: Floats  # (I,), -inf where there is no bound
    upper: Floats  # (I,), +inf where there is no bound
    user_weights: Floats  # (E,), at least 0, or NaN where none is given
    # (E, I, 2): plausible limits, strictly outside the answer and within the bounds, or NaN.
    limits: Floats | None = None
    groups: tuple[tuple[str, ...], ...] = ()  # empty, or each expert's groups
    # Empty, or for each item None or (branch_of, total). A branch's items are all targets.
    branches: tuple[tuple[str, float] | None, ...] = ()

    @property
    def seeds(self) -> Bools:
        return ~np.isnan(self.realisations)

    @property
    def answered(self) -> Bools:
        """(E, I)"""
        first_mask = ~np.isnan(self.answers[:, :, 0])
        return first_mask if first_mask.all() else ~np.isnan(np.fmax.reduce(self.answers, axis=2))

    @property
    def level_mask(self) -> Bools:
        """(I, Q): the levels asked for each item; all of them for an unanswered item."""
        unused_mask = np.asarray(np.isnan(self.answers).all(axis=0))
        return np.asarray(~unused_mask | unused_mask.all(axis=1, keepdims=True))

    def select_subset(self, experts: Bools | Ints, items: Bools | Ints) -> "Panel":
        """Return the panel restricted to `experts` and `items`, each a mask or indices."""
        rows = np.arange(len(self.experts))[experts].tolist()
        columns = np.arange(len(self.items))[items].tolist()
        return replace(
            self,
            experts=tuple(self.experts[row] for row in rows),
            items=tuple(self.items[column] for column in columns),
            answers=self.answers[experts][:, items],
            realisations=self.realisations[items],
            log=self.log[items],
            lower=self.lower[items],
            upper=self.upper[items],
            user_weights=self.user_weights[experts],
            limits=None if self.limits is None else self.limits[experts][:, items],
            groups=self.groups and tuple(self.groups[row] for row in rows),
            branches=self.branches and tuple(self.branches[column] for column in columns),
        )
