"""Gibbs sampling of the normal model, several chains at once: each array has a row for each."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace

import numpy as np
from scipy.special import gammaln

from sejxl.core.arrays import Floats
from sejxl.ranking.numerics import learned
from sejxl.ranking.numerics.normal import Priors, Solution, StandardisedMarks

# In units of the variance of all marks. Unbounded, the noise of a small call has no finite mean.
MAX_NOISE = 4.0


@dataclass(frozen=True)
class Schedule:
    """How chains are run. With `is_antithetic`, the second half mirrors the first half's normal
    deviates: each is still a valid chain, and the errors of a pair largely cancel."""

    chain_count: int
    burn_in_sweeps: int = 60
    batch_sweeps: int = 50
    target_error: float = 0.008  # under the documented 0.01, as the errors are estimates too
    is_antithetic: bool = False

    def draw_normals(self, rng: np.random.Generator, size: int) -> Floats:
        if not self.is_antithetic:
            return rng.standard_normal((self.chain_count, size))
        deviates = rng.standard_normal((self.chain_count // 2, size))
        return np.concatenate([deviates, -deviates])

    def draw_chi_squares(self, rng: np.random.Generator, dof: Floats) -> Floats:
        if not self.is_antithetic:
            return rng.chisquare(dof)
        # One round of Marsaglia and Tsang's (2000) exact method, from antithetic deviates.
        shape, deviates = dof / 2 - 1 / 3, self.draw_normals(rng, dof.shape[1])
        root = np.maximum(1 + deviates / np.sqrt(9 * shape), 1e-30)
        cube = root * root * root
        log_acceptance = deviates**2 / 2 + shape * (1 - cube + np.log(cube))
        is_rejected = -rng.standard_exponential(dof.shape) >= log_acceptance
        draws = 2 * shape * cube
        draws[is_rejected] = rng.chisquare(dof[is_rejected])
        return draws


@dataclass(frozen=True, eq=False)
class Draw:
    """Scores, with their full conditional means and standard deviations."""

    score: Floats
    mean: Floats
    sd: Floats


def iter_draws(
    start: Solution, schedule: Schedule, rng: np.random.Generator, *, learn: bool
) -> Iterator[Draw]:
    """Yield draws indefinitely. With `learn`, the hyperparameters are sampled too."""
    data, group, chain_count = start.data, start.data.marks.groups[0], schedule.chain_count
    priors = Priors(*(np.full((chain_count, 1), value) for value in astuple(start.priors)))
    bias, weight = np.tile(start.bias, (chain_count, 1)), np.tile(start.weight, (chain_count, 1))
    hyperparameter_sampler = _HyperparameterSampler(data, rng)

    def sample_normal(mean: Floats, variance: Floats) -> Floats:
        return mean + np.sqrt(variance) * schedule.draw_normals(rng, mean.shape[1])

    sweep = 0
    while True:
        sweep += 1
        mean, variance = data.compute_score_posterior(bias, weight, priors)
        sd = np.sqrt(variance)
        score = mean + sd * schedule.draw_normals(rng, mean.shape[1])
        if sweep > schedule.burn_in_sweeps:
            yield Draw(score, mean, sd)
        group_means = data.compute_group_means(score, bias, weight, priors)
        if learn:
            priors = replace(priors, mean=sample_normal(*group_means.estimate_prior_mean()))
        score = score + sample_normal(*group_means.estimate_shift(priors.mean)).take(group, axis=1)
        sums, squares = data.sum_residuals(score)
        if learn:
            score_ss = ((score - priors.mean) ** 2).sum(axis=1, keepdims=True)
            variance = (score_ss + learned.INITIAL_PRIORS.variance) / rng.chisquare(
                score.shape[1] + 1, score_ss.shape
            )
            priors = replace(priors, variance=variance)
            priors = hyperparameter_sampler.sample_priors(
                priors, sums**2, squares, tune=sweep <= schedule.burn_in_sweeps
            )
        bias_factor = 1 / (data.counts + priors.shrinkage)
        bias = sums * bias_factor
        residual_ss = priors.dof * priors.noise + squares - sums * bias
        weight = schedule.draw_chi_squares(rng, priors.dof + data.counts) / residual_ss
        bias = sample_normal(bias, bias_factor / weight)


class _HyperparameterSampler:
    """Metropolis steps for ln λ, ln ν and ln s, with every reviewer's own values integrated out.

    Conditional on those values they would mix slowly. The priors of ν and s are uniform in the
    logarithm, and that of λ is the Gamma that `learned` assumes.
    """

    LOWER_BOUNDS = np.log([1e-9, learned.MIN_DOF, learned.MIN_NOISE])
    UPPER_BOUNDS = np.log([1e9, learned.MAX_DOF, MAX_NOISE])

    def __init__(self, data: StandardisedMarks, rng: np.random.Generator) -> None:
        self.data, self.rng = data, rng
        self.step_sizes = np.array([0.5, 0.5, 2 / np.sqrt(len(data.marks.value))])

    def sample_priors(
        self, priors: Priors, squared_sums: Floats, squares: Floats, *, tune: bool
    ) -> Priors:
        log_parameters = np.log(np.column_stack([priors.shrinkage, priors.dof, priors.noise]))
        log_parameters = log_parameters.clip(self.LOWER_BOUNDS, self.UPPER_BOUNDS)
        log_density = self._compute_log_density(log_parameters, squared_sums, squares)
        steps = self.rng.standard_normal((3, len(log_parameters))) * self.step_sizes[:, None]
        acceptance_margins = self.rng.standard_exponential(steps.shape)
        for parameter_index in range(3):
            candidate = log_parameters.copy()
            candidate[:, parameter_index] += steps[parameter_index]
            clipped = candidate.clip(self.LOWER_BOUNDS, self.UPPER_BOUNDS)
            candidate_density = self._compute_log_density(clipped, squared_sums, squares)
            accepted = candidate_density > log_density - acceptance_margins[parameter_index]
            accepted &= (clipped == candidate)[:, parameter_index]
            log_parameters[accepted] = candidate[accepted]
            log_density[accepted] = candidate_density[accepted]
            if tune:
                self.step_sizes[parameter_index] *= np.exp((accepted.mean() - 0.44) / 2)
        shrinkage, dof, noise = np.exp(log_parameters.T)[:, :, None]
        return replace(priors, shrinkage=shrinkage, dof=dof, noise=noise)

    def _compute_log_density(
        self, log_parameters: Floats, squared_sums: Floats, squares: Floats
    ) -> Floats:
        data = self.data
        counts, reviewer_counts = data.workloads
        shrinkage, dof, noise = np.exp(log_parameters.T)[:, :, None]
        log_residual_ss = np.log(dof * noise + squares - squared_sums / (data.counts + shrinkage))
        workload_terms = (
            gammaln((dof + counts) / 2)
            - gammaln(dof / 2)
            + (dof * np.log(dof * noise) - np.log1p(counts / shrinkage)) / 2
        )
        prior = log_parameters[:, 0] - shrinkage[:, 0] / learned.INITIAL_PRIORS.shrinkage
        reviewer_terms = dof[:, 0] * log_residual_ss.sum(axis=1) + log_residual_ss @ data.counts
        return workload_terms @ reviewer_counts + (prior - reviewer_terms) / 2
