"""The Classical Model on one whole study."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sejxl.classical.numerics.branches import check_branch_sums, rescale_branches
from sejxl.classical.numerics.distributions import Distributions, scale_bounds, to_scale, to_units
from sejxl.classical.numerics.levels import reduce_to_shared_levels
from sejxl.classical.numerics.panel import Panel
from sejxl.classical.numerics.pooling import Pool, Weights, stack_weights
from sejxl.classical.numerics.scores import (
    SCORE_TOLERANCE,
    Scores,
    compute_bin_masses,
    compute_calibration,
    compute_mean,
)
from sejxl.classical.numerics.scoring_rules import (
    compute_erf_scores,
    fit_erf_weights,
    fit_loss_weights,
)
from sejxl.classical.numerics.tails import TailMap
from sejxl.classical.numerics.weighting import (
    PERFORMANCE_METHODS,
    ExpertScores,
    WeightedMeans,
    Weighting,
    find_pooled_items,
    fit_performance_weights,
    scale_to_unit_maximum,
    score_experts,
)
from sejxl.classical.options import ClassicalOptions
from sejxl.core.arrays import Bools, Floats
from sejxl.core.errors import InputError, Problem, Problems
from sejxl.core.formatting import format_count, format_list

METHODS = ("equal", *PERFORMANCE_METHODS, "user")
# Pools from outside the Classical Model.
ADDITIONAL_METHODS = ("quantile_mean", "quantile_loss", "erf")
# Methods whose weights do not depend on the seeds.
FIXED_METHODS = ("equal", "user", "quantile_mean")


@dataclass(frozen=True)
class FullScores(Scores):
    """Scores on the seeds, and the information over all items."""

    information_all: Floats


class Model:
    """A panel and its options. Each result is computed lazily and cached."""

    def __init__(self, panel: Panel, options: ClassicalOptions) -> None:
        self.panel = reduce_to_shared_levels(panel)
        self.options = options
        self._weightings: dict[str, Weighting] = {}

    @cached_property
    def distributions(self) -> Distributions:
        return Distributions.from_panel(self.panel, self.options.overshoot)

    @cached_property
    def pool(self) -> Pool:
        return Pool(self.distributions)

    @cached_property
    def reported_pool(self) -> Pool:
        """The pool whose quantiles are reported: `pool`, but with no tail beyond a bound."""
        truncated = self.distributions.truncate_tails(scale_bounds(self.panel))
        return self.pool if truncated is self.distributions else Pool(truncated)

    @cached_property
    def seed_pool(self) -> Pool:
        return (
            self.pool if self.distributions.seeds.all() else Pool(self.distributions.select_seeds())
        )

    @cached_property
    def seeds_answered(self) -> Floats:
        """(E,)"""
        return (self.distributions.bins >= 0).sum(axis=0)

    @cached_property
    def expert_scores(self) -> FullScores:
        """(E,)"""
        information_all = compute_mean(
            self.distributions.information.sum(axis=0), self.distributions.answered.sum(axis=0)
        )
        return FullScores(
            self._experts.calibration[:, 0], self._experts.information[:, 0], information_all
        )

    @property
    def sample_size(self) -> int:
        """N: the fewest seeds that a scored expert answered, or 0 if nobody answered any."""
        return int(min(self.seeds_answered[self.seeds_answered > 0], default=0))

    @property
    def methods(self) -> tuple[str, ...]:
        """The methods to compare: Cooke's, `user` if it has weights, and the selected one."""
        methods = METHODS if (self.panel.user_weights > 0).any() else METHODS[:-1]
        selected = self.options.method
        return (*methods, selected) if selected in ADDITIONAL_METHODS else methods

    @cached_property
    def erf_scores(self) -> Floats:
        """(seeds, E): each answer's expected relative frequency; 0 with a single level."""
        seeds, panel = self.seed_pool.distributions, self.panel
        if len(seeds.levels) < 2:
            return np.zeros(seeds.answered.shape)
        answers = panel.answers[:, panel.seeds][:, :, self.distributions.seed_level_indices]
        return compute_erf_scores(
            answers.swapaxes(0, 1), seeds.levels, panel.realisations[panel.seeds]
        )

    def get_method_error(self, method: str) -> str | None:
        """Return the reason why `method` yields no decision maker, or None."""
        if method == "user" and method not in self.methods:
            return (
                "The method 'user' needs a weight above 0 for at least one included expert, in "
                "the weight column of the Experts table."
            )
        if method in FIXED_METHODS:
            return None
        if not self.sample_size:
            return (
                "Performance weights need seeds, and no expert answered an item that has a "
                "realisation. Give realisations in a column of that name, on the sheet Items or "
                "beside the answers, or use the method 'equal'."
            )
        if method == "erf" and not self.erf_scores.any():
            return (
                "The method 'erf' needs at least 2 quantiles, and an expert who gives some "
                "probability to values within 5% of a realisation other than 0. Use another method."
            )
        if method not in PERFORMANCE_METHODS:
            return None
        max_calibration = np.nanmax(self.expert_scores.calibration)
        if max_calibration == 0:
            return (
                "Every expert's calibration underflows to 0, so no expert has a "
                "performance weight. Lower calibration_power, or use the method 'equal'."
            )
        if max_calibration < self.options.cutoff * (1 - SCORE_TOLERANCE):
            return (
                f"cutoff = {self.options.cutoff:g} excludes every expert: the highest "
                f"calibration is {max_calibration:.6g}. Lower cutoff."
            )
        return None

    def require_method(self, method: str) -> None:
        if error_message := self.get_method_error(method):
            raise InputError.from_location("", error_message)

    def get_weighting(self, method: str) -> Weighting:
        if method not in self._weightings:
            self._weightings |= self._fit_methods([method], self._all_seeds, self._experts)
        return self._weightings[method]

    def fit_subsets(
        self, methods: Sequence[str], seed_mask: Bools, expert_mask: Bools | None = None
    ) -> tuple[list[Weights], Floats]:
        """Fit each method on the S columns of `seed_mask` (seeds, S) and `expert_mask` (E, S).

        Also return the sample size (S,) with which calibration is tested.
        """
        seeds, power = self.seed_pool.distributions, self.options.calibration_power
        experts = score_experts(seeds, seed_mask, power, expert_mask)
        weightings = self._fit_methods(methods, seed_mask, experts, expert_mask)
        return [weightings[method].weights for method in methods], experts.sample_size

    def _fit_methods(
        self,
        methods: Sequence[str],
        seed_mask: Bools,
        experts: ExpertScores,
        expert_mask: Bools | None = None,
    ) -> dict[str, Weighting]:
        weightings = {
            method: self._fit_without_cutoff(method, seed_mask, expert_mask)
            for method in methods
            if method not in PERFORMANCE_METHODS
        }
        if others := [method for method in methods if method in PERFORMANCE_METHODS]:
            cutoff = self.options.cutoff
            weightings |= fit_performance_weights(
                self.seed_pool, seed_mask, experts, others, cutoff
            )
        return weightings

    def _fit_without_cutoff(
        self, method: str, seed_mask: Bools, expert_mask: Bools | None
    ) -> Weighting:
        pool, subset_count = self.seed_pool, seed_mask.shape[1]
        weights = np.ones((len(self.panel.experts), subset_count))
        if method == "user":
            weights *= np.nan_to_num(self.panel.user_weights)[:, None]
        elif method == "erf":
            weights = fit_erf_weights(self.erf_scores, pool.distributions.answered, seed_mask)
        elif method == "quantile_loss":
            weights = fit_loss_weights(pool.distributions, seed_mask, expert_mask)
        if expert_mask is not None:
            weights *= expert_mask
        return Weighting(
            Weights(scale_to_unit_maximum(weights), False, method == "quantile_mean"),
            np.full(subset_count, np.nan),
        )

    def get_weights(self, method: str) -> Weights:
        self.require_method(method)
        return self.get_weighting(method).weights

    def compute_mean_weights(self, method: str) -> Floats:
        """(E,), summing to 1. Item weights are averaged over the items."""
        weights = self.get_weights(method)
        total = (
            weights.compute_shares(self.distributions).sum(axis=0)
            if weights.by_item
            else weights.experts
        )
        return total[:, 0] / total.sum()

    def score_methods(self, methods: tuple[str, ...]) -> FullScores:
        """The scores of each method's decision maker, NaN where there is none."""
        result = np.full((3, len(methods)), np.nan)
        missing = [method for method in methods if method not in self._weightings]
        self._weightings |= self._fit_methods(missing, self._all_seeds, self._experts)
        weights = [self._weightings[method].weights for method in methods]
        expert_scores = self.expert_scores
        for kind in {x.averages_quantiles for x in weights}:
            group = [index for index, x in enumerate(weights) if x.averages_quantiles == kind]
            stacked_weights = stack_weights([weights[index] for index in group])
            item_mask = np.ones((len(self.panel.items), len(group)), dtype=bool)
            scores, _ = evaluate_decision_makers(
                self.pool, stacked_weights, item_mask, self._experts.sample_size
            )
            result[:, group] = scores.calibration, scores.information, scores.information_all
        for index, method_weights in enumerate(weights):
            if np.count_nonzero(method_weights.experts) == 1:
                # Copied, so that a decision maker of one expert has exactly that expert's scores.
                expert_index = method_weights.experts.argmax()
                result[:, index] = (
                    expert_scores.calibration[expert_index],
                    expert_scores.information[expert_index],
                    expert_scores.information_all[expert_index],
                )
        return FullScores(*result)

    def compute_quantiles(self, method: str, levels: Floats) -> Floats:
        """(I, L) in the items' units, NaN where nobody with weight answered."""
        weights = self.get_weights(method)
        pooled_mask = find_pooled_items(self.distributions, weights)
        scaled = self.reported_pool.compute_quantiles(weights, levels, pooled_mask)[:, :, 0].T
        if self.options.tails == "weighted":
            scaled = self._build_tail_map(weights).map_values(scaled)
        values = to_units(scaled, self.panel)
        # A pooled quantile lies between the experts'. Clipping removes the rounding error that
        # would turn one expert's 10 into 10.000000000000002.
        answers = self.panel.answers[weights.experts[:, 0] > 0]
        matches = np.abs(levels[:, None] - self.panel.levels) <= 1e-14 * self.panel.levels
        columns, elicited = np.nonzero(matches)
        lowest, highest = np.fmin.reduce(answers)[:, elicited], np.fmax.reduce(answers)[:, elicited]
        values[:, columns] = np.fmin(np.fmax(values[:, columns], lowest), highest)
        return values

    def compute_cdf_knots(self, method: str, tails: str = "") -> tuple[Floats, Floats]:
        """The knots (I, K), on the scale of analysis, and the distribution function at them.

        The function is NaN for an item that nobody with weight answered. `tails` overrides the
        setting of that name.
        """
        weights, pool = self.get_weights(method), self.reported_pool
        shares = weights.compute_shares(self.distributions)
        if weights.averages_quantiles:
            knots = (pool.distributions.edges * shares).sum(axis=1)
            cumulative = np.concatenate([[0], self.panel.levels, [1]]) * shares.sum(axis=1)
        else:
            knots, cumulative = pool.knots, pool.compute_cumulative(shares)[:, :, 0]
        cumulative = compute_mean(cumulative, cumulative[:, -1:])
        if (tails or self.options.tails) == "weighted":
            return self._build_tail_map(weights).map_cdf(knots, cumulative)
        return knots, cumulative

    def _build_tail_map(self, weights: Weights) -> TailMap:
        return TailMap.from_pool(self.reported_pool, weights, self.panel, self.options.overshoot)

    def compute_cdf(self, method: str, item: int, values: Floats) -> Floats:
        """The probability that the item does not exceed each of the values, in its own units."""
        knots, cumulative = self.compute_cdf_knots(method)
        if np.isnan(cumulative[item, 0]):
            raise InputError.from_location(
                f"Item {self.panel.items[item]}", "Nobody with weight answered it."
            )
        scaled = to_scale(values[None], self.panel.log[[item]])[0]
        result = np.interp(scaled, knots[item], cumulative[item])
        result[values < self.panel.lower[item]] = 0
        result[values >= self.panel.upper[item]] = 1
        return result

    @cached_property
    def _all_seeds(self) -> Bools:
        return np.ones((int(self.distributions.seeds.sum()), 1), dtype=bool)

    @cached_property
    def _experts(self) -> ExpertScores:
        return score_experts(
            self.seed_pool.distributions, self._all_seeds, self.options.calibration_power
        )


def evaluate_decision_makers(
    pool: Pool, weights: Weights, item_mask: Bools, sample_size: Floats
) -> tuple[FullScores, Floats]:
    """The scores (n,) of decision makers on the items in `item_mask` (I, n).

    Also their lowest elicited quantile, median and highest elicited quantile (3, I, n).
    """
    distributions = pool.distributions
    means = WeightedMeans(distributions, weights, item_mask)
    answered = means.answered
    scored = answered & distributions.seeds[:, None]
    levels = (
        distributions.levels
        if 0.5 in distributions.levels
        else np.append(distributions.levels, 0.5)
    )
    quantiles = pool.compute_quantiles(weights, levels, answered)
    elicited_quantiles = quantiles[: len(distributions.levels)]
    information = np.where(answered, pool.compute_information(elicited_quantiles, weights), 0)
    masses = compute_bin_masses(distributions.levels[distributions.seed_level_indices])
    scores = FullScores(
        compute_calibration(means.count_bins(), masses, sample_size),
        compute_mean((information * scored).sum(axis=0), scored.sum(axis=0)),
        compute_mean(information.sum(axis=0), answered.sum(axis=0)),
    )
    return scores, quantiles[[0, (levels == 0.5).argmax(), len(distributions.levels) - 1]]


def compute_pool_values(panel: Panel, options: ClassicalOptions, probabilities: Floats) -> Floats:
    """The decision maker's inverse distribution function at probabilities (draws, I).

    The values are in the items' units, and NaN for an item that nobody with weight answered.
    The branches of a node are rescaled to sum to its total.
    """
    knots, cumulative = Model(panel, options).compute_cdf_knots(options.method)
    return invert_pool_cdf(knots, cumulative, panel, probabilities)


def invert_pool_cdf(
    knots: Floats, cumulative: Floats, panel: Panel, probabilities: Floats
) -> Floats:
    """`compute_pool_values` for a distribution function (I, K) that is already known."""
    scaled = np.full(probabilities.shape[::-1], np.nan)
    for item in np.flatnonzero(~np.isnan(cumulative[:, 0])):
        scaled[item] = np.interp(probabilities[:, item], cumulative[item], knots[item])
    values = to_units(scaled, panel)
    rescale_branches(values, panel)
    return values.T


def collect_coverage_warnings(panel: Panel, options: ClassicalOptions) -> list[Problem]:
    """Return warnings about the effect of missing answers on the results."""
    model = Model(panel, options)
    problems = Problems()
    experts, items = np.array(panel.experts), np.array(panel.items)
    answer_counts, sample_size = model.seeds_answered, model.sample_size
    seed_count = int((panel.seeds & panel.answered.any(axis=0)).sum())
    if sample_size and (answer_counts == 0).any():
        problems.add_warning(
            _format_location("Expert", experts[answer_counts == 0].tolist()),
            "Answered no seed, and so has no scores and no performance weight.",
        )
    if sample_size < seed_count:
        problems.add_warning(
            _format_location("Expert", experts[answer_counts == sample_size].tolist()),
            f"Answered only {sample_size} of the {format_count(seed_count, 'seed')}, so "
            "everybody's calibration is tested as if there were "
            f"{format_count(sample_size, 'seed')} (N = {sample_size}).",
        )
    if (answer_counts < seed_count).any():
        problems.add_warning(
            _format_location("Expert", experts[answer_counts < seed_count].tolist()),
            "Left out of the Random Expert Hypothesis test, which needs an answer to every seed.",
        )
    shared_levels = model.seed_pool.distributions.levels
    seed_level_mask = panel.level_mask[panel.seeds & panel.answered.any(axis=0)].any(axis=0)
    if len(shared_levels) < seed_level_mask.sum():
        problems.add_warning(
            "",
            "The seeds were asked at different levels. They are scored and pooled at those that "
            f"all share: {format_list(f'{100 * level:g}%' for level in shared_levels)}.",
        )
    if any(panel.branches):
        medians = to_units(model.reported_pool.compute_expert_quantiles(np.array([0.5]))[0], panel)
        check_branch_sums(panel, np.where(model.distributions.answered, medians, np.nan), problems)
    if error_message := model.get_method_error(options.method):
        problems.add_warning("", error_message)
    elif not panel.answered.all():
        unpooled_mask = ~find_pooled_items(model.distributions, model.get_weights(options.method))[
            :, 0
        ]
        if unpooled_mask.any():
            problems.add_warning(
                _format_location("Item", items[unpooled_mask].tolist()),
                "Nobody with weight answered, so the decision maker's quantiles are blank.",
            )
    return problems


def _format_location(noun: str, names: list[str]) -> str:
    return f"{noun}{'s' if len(names) > 1 else ''} {format_list(names, max_count=20)}"
