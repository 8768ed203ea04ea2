"""The paper's model with its priors estimated from the marks, by mean-field variational Bayes."""

import math

import numpy as np
from scipy.special import digamma, zeta

from sejxl.core.arrays import Floats
from sejxl.ranking.numerics.fixed_point import find_fixed_point
from sejxl.ranking.numerics.marks import Marks
from sejxl.ranking.numerics.normal import Priors, Solution, StandardisedMarks

# In units of the variance of all marks. These values also count as one pseudo-proposal and one
# pseudo-reviewer, which keeps the estimates of a small call finite.
INITIAL_PRIORS = Priors(mean=0.0, variance=1 / 3, shrinkage=4.0, dof=20.0, noise=1 / 3)
MIN_DOF, MAX_DOF = 4.0, 400.0
MIN_NOISE = 1e-4


def fit_model(marks: Marks) -> Solution:
    """Fit marks that are not all equal. docs/methods/ranking.md gives the equations."""
    data = StandardisedMarks(marks, float(marks.value.mean()), marks.spread)
    reviewer_count = len(marks.reviewers)
    start = _pack_state(
        np.zeros(reviewer_count), np.full(reviewer_count, 1 / INITIAL_PRIORS.noise), INITIAL_PRIORS
    )

    def update_state(state: Floats) -> Floats:
        return _pack_state(*_update_parameters(data, *_unpack_state(state)))

    bias, weight, priors = _unpack_state(find_fixed_point(update_state, start, 1e-9, "learned"))
    score, _ = data.compute_score_posterior(bias, weight, priors)
    return Solution(data, score, bias, weight, priors)


def _update_parameters(
    data: StandardisedMarks, bias: Floats, weight: Floats, priors: Priors
) -> tuple[Floats, Floats, Priors]:
    score, variance = data.compute_score_posterior(bias, weight, priors)
    group_means = data.compute_group_means(score, bias, weight, priors)
    mean = group_means.estimate_prior_mean()[0].item()
    score += group_means.estimate_shift(mean)[0][data.marks.groups[0]]
    sums, squares = data.sum_residuals(score, variance)
    bias_factor = 1 / (data.counts + priors.shrinkage)
    bias = sums * bias_factor
    residual_ss = squares - sums * bias
    dof, noise = _update_noise_prior(data, residual_ss, float(priors.dof), float(priors.noise))
    weight = (dof + data.counts) / (dof * noise + residual_ss)
    score -= mean
    score_dof = len(score) + 1 - variance.sum() / priors.variance
    score_variance = (score @ score + INITIAL_PRIORS.variance) / score_dof
    shrinkage = (1 + data.counts @ bias_factor) / (weight @ bias**2 + 1 / INITIAL_PRIORS.shrinkage)
    return bias, weight, Priors(mean, score_variance, shrinkage, dof, noise)


def _update_noise_prior(
    data: StandardisedMarks, residual_ss: Floats, dof: float, noise: float
) -> tuple[float, float]:
    """Take one Newton step towards the ν and s that maximise the likelihood of `residual_ss`.

    The step is taken in 1/ν and ln s, in which the likelihood is nearly quadratic.
    """
    counts, reviewer_counts = data.workloads
    ratio = residual_ss / (dof * noise)
    share = ratio / (1 + ratio)
    shapes = (dof + data.counts) / 2
    share_sum, total, hessian_s = share.sum(), shapes @ share, shapes @ (share * (1 - share))
    gradient_s = total - len(data.marks.value) / 2
    # Derivatives of the log likelihood in ν, and its mixed derivative.
    gamma_gradient = reviewer_counts @ (digamma((dof + counts) / 2) - digamma(dof / 2))
    gamma_hessian = reviewer_counts @ (zeta(2, (dof + counts) / 2) - zeta(2, dof / 2))
    gradient = (gamma_gradient - np.log1p(ratio).sum()) / 2 + gradient_s / dof
    hessian = gamma_hessian / 4 + share_sum / dof - (hessian_s + gradient_s) / dof**2
    mixed = share_sum / 2 - hessian_s / dof
    if noise > MIN_NOISE or gradient_s > 0:
        gradient += mixed * gradient_s / hessian_s
        hessian += mixed**2 / hessian_s
    # The relative change in 1/ν; where the likelihood is not concave, a bounded ascent step.
    concavity = max(-(dof * hessian + 2 * gradient), 2 * abs(gradient), 1e-300)
    next_dof = min(max(dof / (1 - gradient / concavity), MIN_DOF), MAX_DOF)
    log_change = (gradient_s + mixed * dof * (1 - dof / next_dof)) / hessian_s
    return next_dof, max(noise * math.exp(min(max(log_change, -1), 1)), MIN_NOISE)


def _pack_state(bias: Floats, weight: Floats, priors: Priors) -> Floats:
    log_parameters = np.log(np.array([priors.variance, priors.shrinkage, priors.noise]))
    return np.concatenate([bias, np.log(weight), [priors.mean, 1 / priors.dof], log_parameters])


def _unpack_state(state: Floats) -> tuple[Floats, Floats, Priors]:
    reviewer_count = (len(state) - 5) // 2
    mean, inverse_dof = state[-5:-3].tolist()
    variance, shrinkage, noise = np.exp(state[-3:]).tolist()
    dof = 1 / min(max(inverse_dof, 1 / MAX_DOF), 1 / MIN_DOF)
    priors = Priors(mean, variance, shrinkage, dof, noise)
    return state[:reviewer_count], np.exp(state[reviewer_count:-5]), priors
