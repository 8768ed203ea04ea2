"""The paper's estimator: the posterior mode under priors that only the scale determines."""

import numpy as np

from sejxl.core.arrays import Floats
from sejxl.ranking.numerics.fixed_point import find_fixed_point
from sejxl.ranking.numerics.marks import Marks
from sejxl.ranking.numerics.normal import Priors, Solution, StandardisedMarks

# The paper's equations 10 to 14, about the middle of the scale and in quarters of its length.
PRIORS = Priors(mean=0.0, variance=1.0, shrinkage=4.0, dof=4.0, noise=0.5)


def fit_model(marks: Marks, lowest: float, highest: float) -> Solution:
    """Minimise Σ r² + Σ [(n + 7)·ln v + (2 + 4b² + Σ(m − r − b)²)/v], from b = 0 and v = 1."""
    data = StandardisedMarks(marks, (lowest + highest) / 2, (highest - lowest) / 4)
    reviewer_count = len(marks.reviewers)

    def update_state(state: Floats) -> Floats:
        bias, weight = state[:reviewer_count], np.exp(state[reviewer_count:])
        score, _ = data.compute_score_posterior(bias, weight, PRIORS)
        shift, _ = data.compute_group_means(score, bias, weight, PRIORS).estimate_shift(PRIORS.mean)
        sums, squares = data.sum_residuals(score + shift[marks.groups[0]])
        bias = sums / (data.counts + PRIORS.shrinkage)
        residual_ss = PRIORS.dof * PRIORS.noise + squares - sums * bias
        return np.concatenate([bias, np.log((data.counts + PRIORS.dof + 3) / residual_ss)])

    state = find_fixed_point(update_state, np.zeros(2 * reviewer_count), 1e-12, "paper")
    bias, weight = state[:reviewer_count], np.exp(state[reviewer_count:])
    score, _ = data.compute_score_posterior(bias, weight, PRIORS)
    return Solution(data, score, bias, weight, PRIORS)
