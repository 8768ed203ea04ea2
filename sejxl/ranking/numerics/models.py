"""A common interface to the four models: a point estimate, and draws from the posterior."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from sejxl.core.arrays import Floats
from sejxl.core.cache import memoise
from sejxl.core.errors import InputError
from sejxl.core.limits import check_limit
from sejxl.ranking import limits
from sejxl.ranking.numerics import discrete, gibbs, learned, paper
from sejxl.ranking.numerics.gibbs import Draw, Schedule
from sejxl.ranking.numerics.marks import Fit, Marks, sum_by_group
from sejxl.ranking.numerics.normal import Solution
from sejxl.ranking.options import RankingOptions


@dataclass(frozen=True, eq=False)
class LinearForm:
    """score = Σ `weight`·(mark + `correction`) + `prior_weight`·`prior_mean`.

    `weight` and `correction` have an entry for each mark, `prior_weight` for each proposal.
    """

    weight: Floats
    correction: Floats
    prior_weight: Floats
    prior_mean: float


@dataclass(frozen=True, eq=False)
class Estimate:
    """`iter_draws(schedule, rng)` yields scores x, which are `centre` + `unit`·x in marks.

    With `is_integer` that value is rounded: the fraction only breaks ties.
    """

    fit: Fit
    iter_draws: Callable[[Schedule, np.random.Generator], Iterator[Draw]]
    centre: float
    unit: float
    is_integer: bool = False
    solution: Solution | None = None  # of a normal model

    def compute_linear_form(self, marks: Marks) -> LinearForm:
        """Return the form of a normal model's scores, or else of the plain means."""
        if self.solution is None:
            weight = 1 / marks.per_proposal[marks.proposal]
            return LinearForm(weight, np.zeros(len(weight)), np.zeros(len(marks.proposals)), 0.0)
        priors, precision = self.solution.priors, self.solution.weight[marks.reviewer]
        variance = 1 / (1 / priors.variance + sum_by_group(marks.proposal, precision))
        return LinearForm(
            weight=variance[marks.proposal] * precision,
            correction=-self.fit.bias[marks.reviewer],
            prior_weight=variance / priors.variance,
            prior_mean=self.centre + self.unit * float(priors.mean),
        )

    def to_mark_units(self, scores: Floats) -> Floats:
        marks = self.centre + self.unit * scores
        return np.rint(marks) if self.is_integer else marks


def validate_model(marks: Marks, options: RankingOptions) -> None:
    """Raise InputError if `options.model` does not accept `marks`. Fits nothing."""
    if options.model == "paper":
        _require_scale(options)
    elif options.model == "discrete":
        _require_integer_scale(marks, options)


def estimate_scores(marks: Marks, options: RankingOptions) -> Estimate:
    key = estimate_scores, marks.digest, options.model, options.lowest_mark, options.highest_mark
    return memoise(key, partial(_fit_model, marks, options))


def _fit_model(marks: Marks, options: RankingOptions) -> Estimate:
    if options.model == "paper":
        return _wrap_solution(paper.fit_model(marks, *_require_scale(options)), learn=False)
    # Marks that are all equal, or that share no proposal and no reviewer, leave nothing to learn.
    is_disjoint = len(marks.value) == len(marks.proposals) == len(marks.reviewers)
    if options.model == "mean" or not marks.spread or is_disjoint:
        return _estimate_mean(marks)
    if options.model == "discrete":
        return _estimate_discrete(marks, options)
    return _wrap_solution(learned.fit_model(marks), learn=True)


def _wrap_solution(solution: Solution, *, learn: bool) -> Estimate:
    iter_draws = partial(gibbs.iter_draws, solution, learn=learn)
    return Estimate(
        solution.fit, iter_draws, solution.data.centre, solution.data.unit, solution=solution
    )


def _require_scale(options: RankingOptions) -> tuple[float, float]:
    if options.lowest_mark is None or options.highest_mark is None:
        raise InputError.from_location(
            "Settings",
            "model 'paper' derives its priors from the scale: set lowest_mark and highest_mark.",
        )
    return options.lowest_mark, options.highest_mark


def _estimate_mean(marks: Marks) -> Estimate:
    """Plain means, with the residual variance pooled over all proposals."""
    centre, unit = float(marks.value.mean()), marks.spread
    deviations = marks.value - marks.means[marks.proposal]
    dof = len(deviations) - len(marks.proposals)
    # Without residual degrees of freedom, the total variance bounds the noise.
    noise = deviations @ deviations / dof / unit**2 if dof and unit else 1.0
    mean = (marks.means - centre) / unit if unit else np.zeros(len(marks.means))

    def iter_draws(schedule: Schedule, rng: np.random.Generator) -> Iterator[Draw]:
        while True:
            variance_factor = dof / rng.chisquare(dof, (schedule.chain_count, 1)) if dof else 1.0
            sd = np.sqrt(max(noise, learned.MIN_NOISE) * variance_factor / marks.per_proposal)
            yield Draw(mean + sd * schedule.draw_normals(rng, len(mean)), mean, sd)

    bias = np.bincount(marks.reviewer, deviations) / marks.per_reviewer
    return Estimate(_build_fit(marks, marks.means, bias), iter_draws, centre, unit)


def _require_integer_scale(marks: Marks, options: RankingOptions) -> tuple[int, int]:
    fractions = marks.value[np.abs(marks.value - np.rint(marks.value)) > 1e-9]
    if len(fractions):
        raise InputError.from_location(
            "Settings",
            f"model 'discrete' needs whole marks, and there is a mark of {fractions.min():g} "
            "(weighted criteria give fractions too). Use model 'learned'.",
        )
    lowest = marks.value.min() if options.lowest_mark is None else np.ceil(options.lowest_mark)
    highest = marks.value.max() if options.highest_mark is None else np.floor(options.highest_mark)
    lowest, highest = round(lowest), round(highest)
    advice = "Use model 'learned'."
    check_limit(limits.DISCRETE_LEVELS, highest - lowest + 1, "possible marks", advice)
    check_limit(limits.DISCRETE_MARKS, len(marks.value), "marks", advice)
    return lowest, highest


def _estimate_discrete(marks: Marks, options: RankingOptions) -> Estimate:
    lowest, highest = _require_integer_scale(marks, options)
    model = discrete.DiscreteModel(marks, lowest, highest)
    score, bias = model.find_mode(learned.fit_model(marks).fit.score)

    def iter_draws(schedule: Schedule, rng: np.random.Generator) -> Iterator[Draw]:
        chains = [
            islice(model.iter_draws(score, rng), schedule.burn_in_sweeps, None)
            for _ in range(schedule.chain_count)
        ]
        for scores in zip(*chains, strict=True):
            jittered = np.array(scores) + rng.uniform(-0.4, 0.4, np.shape(scores))
            yield Draw(jittered, jittered, np.full(len(score), 1e-12))

    fit = _build_fit(marks, (score + lowest).astype(float), bias.astype(float))
    return Estimate(fit, iter_draws, lowest, 1.0, is_integer=True)


def _build_fit(marks: Marks, score: Floats, bias: Floats) -> Fit:
    """For a model without a noise parameter, `sd` is the root mean square of the residuals."""
    residuals = marks.value - score[marks.proposal] - bias[marks.reviewer]
    return Fit(score, bias, np.sqrt(np.bincount(marks.reviewer, residuals**2) / marks.per_reviewer))
