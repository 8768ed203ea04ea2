"""A call for proposals, checked and ready to rank."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sejxl.core.arrays import Floats, Ints
from sejxl.ranking.numerics.marks import Marks

Names = NDArray[np.object_]
OVERALL = "overall"


@dataclass(frozen=True, eq=False)
class Stage:
    """The marks of one stage: overall, and for each criterion that counts."""

    overall: Marks
    criteria: Mapping[str, Marks] = field(default_factory=dict)


class PanelDecision(NamedTuple):
    """A row of the Decisions table. `proposal` is an index, `location` the row's address."""

    proposal: int
    decision: str  # fund, reject or withdrawn
    reason: str = ""
    amount: float | None = None
    location: str = "Decisions"


@dataclass(frozen=True, eq=False)
class Review:
    """Ids are sorted, and `stages` runs from the earliest; its one key is "" if none is named.

    `title`, `cost` and `panel` have an entry for each proposal, `conflicts` for each reviewer.
    `ineligible` and `withdrawn` are indices of the proposals that the Proposals table excludes.
    """

    proposals: Names
    reviewers: Names
    stages: Mapping[str, Stage]
    conflicts: Ints
    ineligible: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    withdrawn: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    conflict_pairs: Ints = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    decisions: tuple[PanelDecision, ...] = ()
    weights: Mapping[str, float] = field(default_factory=dict)
    thresholds: Mapping[str, float] = field(default_factory=dict)
    title: Names | None = None
    cost: Floats | None = None
    panel: Names | None = None
    panel_budgets: Mapping[str, float] = field(default_factory=dict)


def rename_reviewers(review: Review, get_code: Callable[[str], str]) -> Review:
    """Return a copy with codes for the reviewers, without the Decisions table's free text."""
    return replace(
        review,
        reviewers=np.array([get_code(name) for name in review.reviewers], object),
        decisions=tuple(row._replace(reason="") for row in review.decisions),
    )
