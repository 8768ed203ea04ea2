from itertools import islice

import numpy as np
import pytest
from scipy import stats

from benchmarks.ranking_validation import SIZES, simulate_call, tabulate_coverage
from sejxl.core.errors import LimitError
from sejxl.ranking import limits
from sejxl.ranking.numerics import uncertainty
from sejxl.ranking.numerics.gibbs import Schedule
from sejxl.ranking.numerics.marks import Marks
from tests.ranking.calls import build_grid_marks, build_ranking


@pytest.mark.parametrize(("size", "runs"), list(zip(SIZES, (20, 4, 1, 1), strict=True)))
@pytest.mark.slow
def test_90_percent_intervals_cover_the_truth_of_simulated_calls(size, runs):
    table = tabulate_coverage(*size, runs)
    assert 0.87 <= table["score_covered"].mean() <= 0.93
    assert table["rank_covered"].mean() >= 0.87
    assert table["p_funded_se"].max() <= 0.01
    likely = table[table["p_funded"] > 0.5]
    assert likely["deserved"].mean() == pytest.approx(likely["p_funded"].mean(), abs=0.08)


@pytest.mark.slow
def test_the_papers_posterior_against_numerical_integration():
    """With each reviewer's bias and variance integrated out, two scores remain."""
    table = np.array([[28, 22, 30], [12, 19, 25]])
    axis = np.linspace(-15, 45, 601)
    scores = np.stack(np.meshgrid(axis, axis, indexing="ij"))
    log_density = -((scores - 15) ** 2).sum(axis=0) / (2 * 7.5**2)
    for column in table.T:
        residuals = column[:, None, None] - scores
        log_density -= 3 * np.log(
            2 * 7.5**2 + (residuals**2).sum(axis=0) - residuals.sum(axis=0) ** 2 / 6
        )
    density = np.exp(log_density) / np.exp(log_density).sum()
    actual = build_ranking(
        build_grid_marks(table), model="paper", lowest_mark=0, highest_mark=30, budget=1
    ).uncertainty
    first_wins = np.tril(density, -1).sum() + np.trace(density) / 2
    assert actual.probability[0] == pytest.approx(first_wins, abs=0.006)
    interval = np.interp([0.05, 0.95], density.sum(axis=1).cumsum(), axis + 0.05)
    assert actual.scores[:, 0] == pytest.approx(interval, abs=0.3)


@pytest.mark.slow
def test_the_learned_posterior_against_importance_sampling():
    """Draw the priors' parameters and the precisions; the rest is normal, and exact."""
    marks = build_grid_marks([[5, 4, 6], [3, 3, None], [4, None, 2], [None, 1, 2]])
    value = (marks.value - marks.value.mean()) / marks.spread
    rng, count = np.random.default_rng(0), 200_000
    g, lam = 1 / 3 / rng.chisquare(1, count), 4 * rng.chisquare(1, count)
    nu, s = np.exp(rng.uniform(np.log([4, 1e-4]), np.log([400, 4]), (count, 2))).T
    v = ((nu * s) / rng.chisquare(nu, (3, count))).T[:, marks.reviewer]
    same_proposal, same_reviewer = (ids[:, None] == ids for ids in (marks.proposal, marks.reviewer))
    # A variance of 1,000 stands in for the flat prior of the scores' mean.
    covariance = 1e3 + g[:, None, None] * same_proposal
    covariance += v[:, None] * (same_reviewer / lam[:, None, None] + np.eye(len(value)))
    solved = np.linalg.solve(covariance, value)
    weights = np.exp(-(solved @ value + np.linalg.slogdet(covariance)[1]) / 2)
    means = 1e3 * solved.sum(axis=1)[:, None] + g[:, None] * solved @ np.eye(4)[marks.proposal]
    draws = islice(
        build_ranking(marks).estimate.iter_draws(Schedule(64), np.random.default_rng(1)), 800
    )
    actual = np.mean([draw.mean for draw in draws], axis=(0, 1))
    assert actual == pytest.approx(np.average(means, axis=0, weights=weights), abs=0.025)


def test_the_plain_mean_gets_students_intervals():
    table = np.array([[3, 4, 6], [1, 2, 2], [5, 5, 6]])
    half = stats.t.ppf(0.95, 6) * np.sqrt(table.var(axis=1, ddof=1).mean() / 3)
    actual = build_ranking(build_grid_marks(table), model="mean").uncertainty.scores
    assert actual == pytest.approx(table.mean(axis=1) + np.array([[-half], [half]]), abs=0.06)


@pytest.mark.slow
@pytest.mark.parametrize("size", SIZES[1:3])
def test_the_stated_standard_errors_match_the_scatter_between_seeds(size):
    marks = simulate_call(*size, 0).marks
    runs = [build_ranking(marks, budget=50, random_seed=seed).uncertainty for seed in range(5)]
    scatter = np.var([run.probability for run in runs], axis=0, ddof=1).mean()
    stated = np.mean([run.standard_error**2 for run in runs])
    assert np.sqrt(scatter / stated) == pytest.approx(1, abs=0.25)


@pytest.mark.slow
def test_keeping_fewer_draws_of_a_huge_call_gives_the_same_intervals(monkeypatch):
    marks = simulate_call(32, 33, 0).marks
    full = build_ranking(marks).uncertainty
    monkeypatch.setattr(uncertainty, "MAX_STORED_VALUES", 150_000)
    assert build_ranking(marks).uncertainty.scores == pytest.approx(full.scores, abs=0.25)


def test_too_many_proposals_for_intervals_are_refused():
    count = limits.SAMPLED_PROPOSALS + 1
    marks = Marks.from_indices(np.arange(count), np.zeros(count, int), np.arange(count) % 5.0)
    with pytest.raises(LimitError, match="can be ranked, but not given intervals"):
        _ = build_ranking(marks, model="mean").uncertainty


@pytest.mark.parametrize("dof", [5, 40])
def test_antithetic_chi_squares_follow_scipys_distribution(dof):
    schedule = Schedule(2, is_antithetic=True)
    draws = schedule.draw_chi_squares(np.random.default_rng(0), np.full((2, 50_000), dof))
    assert all(stats.kstest(row, stats.chi2(dof).cdf).pvalue > 0.01 for row in draws)
    assert np.corrcoef(draws)[0, 1] < -0.7
