"""Leave-one-seed-out comparison of the pools."""

from dataclasses import dataclass, replace

import numpy as np

from sejxl.classical.numerics.model import ADDITIONAL_METHODS, Model
from sejxl.classical.numerics.pooling import Weights
from sejxl.classical.numerics.reh import select_complete_answers
from sejxl.classical.numerics.scores import compute_calibration
from sejxl.classical.numerics.scoring_rules import compute_quantile_loss
from sejxl.classical.numerics.subsets import (
    MAX_OPERATIONS,
    compute_chunk_size,
    compute_subset_limit,
)
from sejxl.core.arrays import Floats
from sejxl.core.errors import InputError
from sejxl.core.formatting import format_count
from sejxl.core.limits import check_limit
from sejxl.core.progress import report_progress

# A realisation within this share of the equal pool's outer interval of a quantile equals it.
_TIE_TOLERANCE = 1e-10


@dataclass(frozen=True)
class Holdout:
    """Scores (M,) of each method's held-out predictions; NaN if a seed could not be predicted."""

    methods: tuple[str, ...]
    expert_count: int
    seed_count: int
    nominal_coverage: float
    coverage: Floats
    relative_loss: Floats
    calibration: Floats
    information: Floats


def run_holdout(full_model: Model, max_operations: int = MAX_OPERATIONS) -> Holdout:
    """Predict each seed by every method, without its realisation in the weights or the range."""
    expert_mask, seed_mask = select_complete_answers(full_model.panel)
    expert_count, seed_count = int(expert_mask.sum()), int(seed_mask.sum())
    if seed_count < 2 or not expert_count:
        raise InputError.from_location(
            "",
            "Predicting each seed from the others needs at least 2 seeds and an expert who "
            f"answered all of them. This study has {format_count(seed_count, 'answered seed')}"
            + (" and no such expert." if seed_count >= 2 else "."),
        )
    options = replace(full_model.options, method="global_opt")
    model = Model(full_model.panel.select_subset(expert_mask, seed_mask), options)
    levels = model.panel.levels
    if len(levels) < 2:
        raise InputError.from_location(
            "", "Coverage needs an interval, and the seeds have only 1 quantile level."
        )
    check_limit(
        compute_subset_limit(model, 1, max_operations // 2),
        seed_count,
        f"held-out seeds for {format_count(expert_count, 'expert')}",
    )
    methods = tuple(dict.fromkeys((*model.methods, *ADDITIONAL_METHODS)))
    blind_panel = replace(model.panel, realisations=np.full(seed_count, np.nan))
    blind_pool = Model(blind_panel, options).pool

    quantiles = np.empty((len(levels), seed_count, len(methods)))
    information = np.empty(quantiles.shape[1:])
    chunk_size = compute_chunk_size(model, seed_count)
    for start in range(0, seed_count, chunk_size):
        items = slice(start, min(start + chunk_size, seed_count))
        training_mask = np.arange(seed_count)[:, None] != np.arange(items.start, items.stop)
        weights: list[Weights] = model.fit_subsets(methods, training_mask)[0]
        quantiles[:, items], information[items] = blind_pool.pool_each_item(weights, items)
        report_progress("Predicting held-out seeds", items.stop, seed_count)

    realisations = model.distributions.realisations
    equal_index = methods.index("equal")
    widths = (quantiles[-1] - quantiles[0])[:, equal_index, None]
    errors = (realisations[:, None] - quantiles) / widths
    covered_mask = (errors[0] >= -_TIE_TOLERANCE) & (errors[-1] <= _TIE_TOLERANCE)
    losses = compute_quantile_loss(quantiles.transpose(1, 2, 0), levels, realisations) / widths
    mean_losses = losses.mean(axis=0)
    bins = (errors > _TIE_TOLERANCE).sum(axis=0)
    counts = (bins == np.arange(len(levels) + 1)[:, None, None]).sum(axis=1)
    sample_size = seed_count * options.calibration_power
    calibration = compute_calibration(counts, model.distributions.masses, sample_size)
    validity = np.where(np.isnan(mean_losses), np.nan, 1)
    return Holdout(
        methods,
        expert_count,
        seed_count,
        float(levels[-1] - levels[0]),
        covered_mask.mean(axis=0) * validity,
        mean_losses / mean_losses[equal_index],
        calibration * validity,
        information.mean(axis=0) * validity,
    )
