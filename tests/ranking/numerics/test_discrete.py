from itertools import islice, product

import numpy as np
import pytest
from scipy.special import beta

from benchmarks.ranking_validation import simulate_discrete_call
from sejxl.core.errors import InputError, LimitError
from sejxl.ranking.numerics.discrete import DiscreteModel
from tests.ranking.calls import build_grid_marks, build_ranking

LEVELS = 4
BIASES = range(1 - LEVELS, LEVELS)
ALL_SCORES = list(product(range(LEVELS), repeat=4))


def compute_posterior(table, scores, *, integrated=False):
    """Equation 9 with its priors; each reviewer's own values maximised or integrated out."""
    total = 1
    for column in np.transpose(table):
        terms = []
        for bias in BIASES:
            hits = sum(mark == score + bias for mark, score in zip(column, scores, strict=True))
            misses = len(column) - hits
            w = (hits + 3) / (len(column) + 4)
            likelihood = (
                beta(hits + 4, misses + 2)
                if integrated
                else w ** (hits + 3) * (1 - w) ** (misses + 1)
            )
            terms.append(likelihood * 2.0 ** -abs(bias) / (LEVELS - 1) ** misses)
        total *= sum(terms) if integrated else max(terms)
    return total


def simulate_small_grid(seed):
    rng = np.random.default_rng(seed)
    implied_marks = rng.integers(LEVELS, size=(4, 1)) + rng.choice([-1, 0, 0, 1], 3)
    random_marks = rng.integers(LEVELS, size=implied_marks.shape)
    return np.where(
        rng.random(implied_marks.shape) < 0.7, implied_marks.clip(0, LEVELS - 1), random_marks
    ).tolist()


@pytest.mark.slow
def test_against_enumeration_of_tiny_calls():
    shares = []
    for table in map(simulate_small_grid, range(60)):
        ranking = build_ranking(
            build_grid_marks(table), model="discrete", lowest_mark=0, highest_mark=LEVELS - 1
        )
        best = max(compute_posterior(table, scores) for scores in ALL_SCORES)
        shares.append(compute_posterior(table, ranking.estimate.fit.score) / best)
    assert shares == pytest.approx([1] * 60)


@pytest.mark.slow
def test_the_sampler_draws_from_the_enumerated_posterior():
    table = simulate_small_grid(3)
    weights = [compute_posterior(table, scores, integrated=True) for scores in ALL_SCORES]
    exact = np.average(np.eye(LEVELS)[ALL_SCORES], axis=0, weights=weights)
    chain = DiscreteModel(build_grid_marks(table), 0, LEVELS - 1).iter_draws(
        np.zeros(4, int), np.random.default_rng(0)
    )
    frequencies = np.eye(LEVELS)[list(islice(chain, 20_000))].mean(axis=0)
    assert frequencies == pytest.approx(exact, abs=0.03)


@pytest.mark.parametrize("levels", [5, 9, 31])
@pytest.mark.slow
def test_its_own_marks_are_recovered_better_than_by_the_rounded_mean(levels):
    call = simulate_discrete_call(1341, 588, levels, seed=0)
    ranking = build_ranking(call.marks, model="discrete", lowest_mark=0, highest_mark=levels - 1)
    by_model = np.abs(ranking.estimate.fit.score - call.truth)
    by_mean = np.abs(np.rint(call.marks.means) - call.truth)
    assert (by_model == 0).mean() > 1.5 * (by_mean == 0).mean()
    assert by_model.mean() < by_mean.mean()


def test_fractions_and_very_fine_scales_are_refused():
    with pytest.raises(InputError, match=r"needs whole marks, and there is a mark of 2\.5"):
        _ = build_ranking(build_grid_marks([[1, 2.5]]), model="discrete").estimate
    with pytest.raises(LimitError, match="1,001 possible marks"):
        _ = build_ranking(build_grid_marks([[0, 1000]]), model="discrete").estimate
