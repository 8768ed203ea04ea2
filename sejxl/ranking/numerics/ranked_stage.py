"""One stage of a review, ranked. Each part is computed once, on first access."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from sejxl.core.arrays import Bools, Floats, Ints
from sejxl.core.cache import memoise
from sejxl.core.errors import InputError
from sejxl.core.formatting import format_list
from sejxl.ranking.numerics.budget_allocation import BudgetAllocation, compute_ranks
from sejxl.ranking.numerics.marks import Marks, encode_pairs
from sejxl.ranking.numerics.models import Estimate, estimate_scores
from sejxl.ranking.numerics.review import Names, Review, Stage
from sejxl.ranking.numerics.uncertainty import Uncertainty, simulate_uncertainty
from sejxl.ranking.options import RankingOptions

# As a share of the marks' standard deviation, differences below this are rounding.
TIE_TOLERANCE = 1e-9
# A budget above this, and above the number of proposals, is a sum of money.
_MAX_AWARD_COUNT = 5_000


@dataclass(frozen=True, eq=False)
class Ranking:
    """The entrants are the proposals that have marks and are neither ineligible nor withdrawn."""

    review: Review
    options: RankingOptions

    @cached_property
    def direction(self) -> int:
        """1 if high marks are best, -1 if low ones are."""
        if self.options.best is None:
            raise InputError.from_location(
                "Settings",
                "Say which marks are best: set best to high or low. "
                "A wrong guess would reverse the ranking.",
            )
        return 1 if self.options.best == "high" else -1

    @cached_property
    def stage_name(self) -> str:
        names, requested = list(self.review.stages), self.options.stage
        if requested is None and len(names) == 1:
            return names[0]
        for name in names:
            if requested is not None and name.casefold() == requested.casefold():
                return name
        if names == [""]:
            message = (
                f"The stage is set to '{requested}', but the marks have no stages. Leave it blank."
            )
        elif requested is None:
            message = (
                f"The marks have the stages {format_list(names)}. Set stage to the one that ranks."
            )
        else:
            message = (
                f"No marks have the stage '{requested}'. Their stages are {format_list(names)}."
            )
        raise InputError.from_location("Settings", message)

    @cached_property
    def stage(self) -> Stage:
        """The marks that rank: each review's latest, up to the stage `stage_name`."""
        stages = list(self.review.stages.values())
        return _merge_stages(stages[list(self.review.stages).index(self.stage_name) :: -1])

    @property
    def marks(self) -> Marks:
        return self.stage.overall

    @cached_property
    def estimate(self) -> Estimate:
        return estimate_scores(self.marks, self.options)

    def check_threshold(self, criterion: str) -> Bools:
        """Whether each proposal's plain mean meets the criterion's threshold."""
        threshold = self.review.thresholds[criterion]
        margin = self.direction * (self.stage.criteria[criterion].means - threshold)
        return margin >= -1e-12 * (abs(threshold) or 1)

    @cached_property
    def exclusion_reasons(self) -> dict[int, list[str]]:
        """Why proposals do not enter, by their index in `marks`."""
        excluded = np.append(self.review.ineligible, self.review.withdrawn)
        indices = np.flatnonzero(np.isin(self.marks.proposals, excluded)).tolist()
        reasons = {proposal: ["as the Proposals table says"] for proposal in indices}
        side = "below" if self.direction > 0 else "above"
        for criterion, threshold in self.review.thresholds.items():
            means = self.stage.criteria[criterion].means
            for proposal in np.flatnonzero(~self.check_threshold(criterion)).tolist():
                reason = f"{criterion} {means[proposal]:.4g} is {side} {threshold:g}"
                reasons.setdefault(proposal, []).append(reason)
        return reasons

    @cached_property
    def entrants(self) -> Ints:
        """The entrants' indices in `marks`."""
        return np.delete(np.arange(len(self.marks.proposals)), list(self.exclusion_reasons))

    @cached_property
    def entrant_indices(self) -> Ints:
        """The entrants' indices in the review."""
        return self.marks.proposals[self.entrants]

    @cached_property
    def entrant_names(self) -> Names:
        return self.review.proposals[self.entrant_indices]

    @cached_property
    def notes(self) -> Names:
        """Why each proposal of the review has no rank; empty for an entrant."""
        notes = np.full(len(self.review.proposals), "no marks", object)
        notes[self.marks.proposals] = ""
        notes[self.review.ineligible] = "ineligible: as the Proposals table says"
        for proposal, reasons in self.exclusion_reasons.items():
            notes[self.marks.proposals[proposal]] = f"ineligible: {'; '.join(reasons)}"
        notes[self.review.withdrawn] = "withdrawn"
        return notes

    @cached_property
    def panels(self) -> tuple[Ints, Names]:
        """Each proposal's panel as a number, and the panels' names."""
        if self.review.panel is None:
            return np.zeros(len(self.review.proposals), np.intp), np.array([""], object)
        return pd.factorize(self.review.panel, sort=True)

    @cached_property
    def panel(self) -> Ints:
        """Each entrant's panel."""
        return self.panels[0][self.entrant_indices]

    def compute_ranks(self, scores: Floats, pool: Ints) -> Ints:
        """The entrants' ranks within their pools, from a score for each proposal in `marks`."""
        tolerance = TIE_TOLERANCE * (self.marks.spread or np.abs(self.marks.value).max() or 1)
        return compute_ranks(self.direction * scores[self.entrants], pool, tolerance)

    @cached_property
    def rank(self) -> Ints:
        return self.compute_ranks(self.estimate.fit.score, self.panel)

    @cached_property
    def rank_by_mean(self) -> Ints:
        return self.compute_ranks(self.marks.means, self.panel)

    @property
    def has_budget(self) -> bool:
        return self.options.budget is not None or bool(self.review.panel_budgets)

    @property
    def panels_compete(self) -> bool:
        """Whether several panels share one budget, so that funding ranks across them."""
        return self.has_budget and not self.review.panel_budgets and len(self.panels[1]) > 1

    @cached_property
    def budgets(self) -> Floats:
        """Each pool's budget; without a budget, 0 for each panel."""
        if not self.has_budget:
            return np.zeros(len(self.panels[1]))
        by_panel = self.review.panel_budgets
        amounts = [by_panel[name] for name in self.panels[1]] if by_panel else [self.options.budget]
        budget, proposal_count = np.array(amounts, float), len(self.review.proposals)
        max_count = max(proposal_count, _MAX_AWARD_COUNT if self.review.cost is None else 0)
        is_invalid = (budget > max_count) | (budget % 1 > 0)
        if self.options.budget_unit == "proposals" and is_invalid.any():
            raise InputError.from_location(
                "Settings",
                f"A budget of {budget[is_invalid].max():,.12g} cannot be a number of these "
                f"{proposal_count:,} proposals. If it is money, set budget_unit to money.",
            )
        return budget

    @cached_property
    def allocation(self) -> BudgetAllocation:
        pool = self.panel if len(self.budgets) > 1 else np.zeros_like(self.panel)
        skips = self.options.over_budget == "skip" and self.options.budget_unit == "money"
        return BudgetAllocation.from_amounts(pool, self.costs, self.budgets, skips=skips)

    @cached_property
    def costs(self) -> Floats:
        """What each entrant takes from the budget: its cost, or 1 award."""
        if not self.has_budget or self.options.budget_unit == "proposals":
            return np.ones(len(self.entrants))
        all_costs = self.review.cost
        cost = (
            np.full(len(self.entrants), np.nan)
            if all_costs is None
            else all_costs[self.entrant_indices]
        )
        if np.isnan(cost).any():
            names = self.entrant_names[np.isnan(cost)]
            raise InputError.from_location(
                "Proposals",
                f"The budget is money, so each proposal needs a cost. There is none for "
                f"{format_list(names)}.",
            )
        return cost

    @cached_property
    def pool_rank(self) -> Ints:
        """The entrants' ranks among those who compete for the same budget."""
        return self.compute_ranks(self.estimate.fit.score, self.allocation.pool)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        allocation, options = self.allocation, self.options
        arrays = (
            self.entrants,
            allocation.pool,
            allocation.cost,
            allocation.budget,
            allocation.payable,
        )
        settings = self.direction, allocation.skips, options.random_seed, options.lottery_interval
        uncertainty = memoise(
            (self.estimate, *settings, *(array.tobytes() for array in arrays)),
            partial(
                simulate_uncertainty,
                self.estimate,
                self.entrants,
                allocation,
                self.direction,
                options,
            ),
        )
        return uncertainty.aggregate_groups(self._group_duplicates())

    def _group_duplicates(self) -> Ints:
        """Return one group index for entrants with identical marks, reviewers, pool and cost."""
        marks = self.marks
        hashes = pd.util.hash_array(pd.util.hash_array(marks.value) + marks.reviewer.astype("u8"))
        offsets = np.cumsum(marks.per_proposal) - marks.per_proposal
        fingerprint = np.add.reduceat(hashes, offsets).view(np.int64)[self.entrants]
        allocation = self.allocation
        keys = np.column_stack([fingerprint, allocation.pool, allocation.cost, allocation.payable])
        return np.unique(keys, axis=0, return_inverse=True)[1].ravel()


def _merge_stages(stages: list[Stage]) -> Stage:
    """Take each review from the first of `stages` that has it."""
    if len(stages) == 1:
        return stages[0]
    overall = [stage.overall for stage in stages]
    proposal = np.concatenate([marks.proposals[marks.proposal] for marks in overall])
    reviewer = np.concatenate([marks.reviewers[marks.reviewer] for marks in overall])
    rows = np.unique(encode_pairs(proposal, reviewer), return_index=True)[1]
    if len(rows) == len(overall[0].value):
        return stages[0]

    def merge_marks(parts: list[Marks]) -> Marks:
        value = np.concatenate([marks.value for marks in parts])
        return Marks.from_indices(proposal[rows], reviewer[rows], value[rows])

    merged = merge_marks(overall)
    criteria = {
        name: merged if marks is overall[0] else merge_marks([x.criteria[name] for x in stages])
        for name, marks in stages[0].criteria.items()
    }
    return Stage(merged, criteria)
