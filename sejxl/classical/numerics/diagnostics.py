"""Each expert's overconfidence, location bias, discrepancy and goodness of fit."""

from dataclasses import dataclass

import numpy as np

from sejxl.classical.numerics import uniformity
from sejxl.classical.numerics.distributions import PROBABILITY_TOLERANCE
from sejxl.classical.numerics.model import Model
from sejxl.classical.numerics.scores import compute_mean
from sejxl.core.arrays import Floats, Ints

ACCURACY_TESTS = {
    "ks": uniformity.run_ks_test,
    "cvm": uniformity.run_cvm_test,
    "ad": uniformity.run_ad_test,
    "crps": uniformity.run_crps_test,
}


@dataclass(frozen=True)
class Diagnostics:
    """(E,) each. All but the discrepancy are NaN for an expert who answered no seed."""

    counts: Ints  # (Q + 1, E): realisations in each bin
    overconfidence: Floats
    location_bias: Floats
    discrepancy: Floats
    accuracy: dict[str, Floats]  # p-values, by the names of `ACCURACY_TESTS`


def compute_diagnostics(model: Model) -> Diagnostics:
    seeds, answer_counts = model.seed_pool.distributions, model.seeds_answered
    counts = seeds.bin_indicators.sum(axis=2).astype(np.intp)
    overconfidence = (
        compute_mean(counts[0] + counts[-1], answer_counts) - seeds.masses[[0, -1]].sum()
    )
    location_bias = (
        compute_mean((seeds.positions > 0.5 + PROBABILITY_TOLERANCE).sum(axis=0), answer_counts)
        - 0.5
    )
    accuracy = {name: np.full(len(answer_counts), np.nan) for name in ACCURACY_TESTS}
    positions = np.sort(np.where(seeds.answered, seeds.positions, np.inf).T, axis=1)
    for count in np.unique(answer_counts[answer_counts > 0]):
        expert_mask = answer_counts == count
        for name, test in ACCURACY_TESTS.items():
            accuracy[name][expert_mask] = test(positions[expert_mask, :count])
    return Diagnostics(
        counts, overconfidence.round(15), location_bias, _compute_discrepancy(model), accuracy
    )


def _compute_discrepancy(model: Model) -> Floats:
    """The mean, over the items answered, of KL(expert, equal-weight mixture).

    That is the expert's information less their expectation of the mixture's log density.
    """
    distributions, pool = model.distributions, model.pool
    densities = pool.compute_densities(model.get_weights("equal").compute_shares(distributions))[
        :, :, 0
    ]
    areas = np.log(np.where(densities > 0, densities, 1)) * pool.gaps
    areas = np.pad(areas, ((0, 0), (0, 1)))
    # Summed bin by bin, since a difference of running totals would lose a narrow bin.
    starts = pool.compute_knot_indices() + np.arange(0, areas.size, areas.shape[1])[:, None, None]
    by_bin = np.add.reduceat(areas.ravel(), starts.ravel()).reshape(starts.shape)[:, :, :-1]
    relative = distributions.information - (by_bin * pool.heights).sum(axis=2)
    total = (np.maximum(relative, 0) * distributions.answered).sum(axis=0)
    return compute_mean(total, distributions.answered.sum(axis=0)).round(12)
