"""Describe each result of the Classical Model in one sentence."""

import numpy as np
import pandas as pd

from sejxl.classical.numerics.crossval import CrossValidation
from sejxl.classical.numerics.holdout import Holdout
from sejxl.classical.numerics.model import ADDITIONAL_METHODS, FIXED_METHODS, Model
from sejxl.classical.numerics.reh import RandomExpertTest
from sejxl.classical.numerics.robustness import Robustness
from sejxl.classical.numerics.weighting import PERFORMANCE_METHODS, find_pooled_items
from sejxl.core.formatting import format_count, format_list
from sejxl.tables.levels import format_level

SIGNIFICANCE_LEVEL = 0.05

METHOD_NAMES = {
    "equal": "equal weights",
    "global": "global weights",
    "global_opt": "optimised global weights",
    "item": "item weights",
    "item_opt": "optimised item weights",
    "user": "user weights",
    "quantile_mean": "averaged quantiles",
    "quantile_loss": "quantile-loss weights",
    "erf": "ERF weights",
}
_WEIGHT_DESCRIPTIONS = {
    "equal": "Every expert had the same weight",
    "quantile_mean": "Every expert had the same weight",
    "user": "The experts' weights were set by the analyst",
    "global": "An expert's weight was proportional to calibration times mean information",
    "item": "An expert's weight on an item was proportional to calibration times their "
    "information on that item",
    "erf": "An expert's weight was proportional to their expected relative frequency: the mean "
    "probability, under a triangular distribution, within 5% of a seed's realisation",
    "quantile_loss": "An expert's weight was proportional to exp(−1.5·√n·z), with z the mean "
    "logarithm of their quantile loss on n seeds; this rule is sejxl's own",
}
_NO_SEEDS = "No expert answered a seed, so the experts cannot be scored against realisations."


def format_percent(share: float) -> str:
    """A share in whole percent, never rounding an intermediate value to 0% or 100%."""
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def format_p_value(value: float) -> str:
    """Two digits, or as many more as show which side of the significance level it is on."""
    digits = 2
    while (float(f"{value:.{digits}g}") < SIGNIFICANCE_LEVEL) != (value < SIGNIFICANCE_LEVEL):
        digits += 1
    return f"{value:.{digits}g}"


def describe_scores(model: Model) -> str:
    if not model.sample_size:
        return _NO_SEEDS
    scores = model.expert_scores
    scored_count = int((model.seeds_answered > 0).sum())
    accurate_count = int((scores.calibration >= SIGNIFICANCE_LEVEL).sum())
    best_index = int(np.nanargmax(scores.combined))
    name = format_expert(model.panel.experts[best_index])
    return (
        f"Of {format_count(scored_count, 'scored expert')}, {accurate_count or 'none'} "
        f"{'are' if accurate_count > 1 else 'is'} statistically accurate (calibration of at least "
        f"{SIGNIFICANCE_LEVEL:g}, with N = {model.sample_size}), and {name} has the best combined "
        f"score, {scores.combined[best_index]:.3g}."
    )


def describe_weights(model: Model) -> str:
    method = model.options.method
    weights, experts = model.get_weights(method), model.panel.experts
    shares = model.compute_mean_weights(method)
    weighted_count, max_index = np.count_nonzero(shares), int(shares.argmax())
    prefix = f"With {METHOD_NAMES[method]}"
    if method in PERFORMANCE_METHODS and (cutoff := model.get_weighting(method).cutoff[0]):
        prefix += f" (cut-off {cutoff:.3g})"
    if weighted_count == 1:
        return f"{prefix}, {format_expert(experts[max_index])} has all the weight."
    subject = (
        f"all {weighted_count:,}"
        if weighted_count == len(experts)
        else f"{weighted_count:,} of the {len(experts):,}"
    )
    if np.allclose(shares[shares > 0], shares[max_index]):
        return f"{prefix}, {subject} experts have the same weight."
    qualifier = " on average over the items" if weights.by_item else ""
    return (
        f"{prefix}, {subject} experts have weight, and {format_expert(experts[max_index])} has "
        f"the most: {format_percent(shares[max_index])}{qualifier}."
    )


def describe_comparison(model: Model) -> str:
    if not model.sample_size:
        return _NO_SEEDS
    method = model.options.method
    model.require_method(method)
    method_scores = model.score_methods((method, "equal"))
    if np.isnan(method_scores.combined[0]):
        return "Nobody with weight answered a seed, so the decision maker cannot be scored."
    verb = "is" if method_scores.calibration[0] >= SIGNIFICANCE_LEVEL else "is not"
    sentence = (
        f"The decision maker with {METHOD_NAMES[method]} {verb} statistically accurate "
        f"(calibration {format_p_value(method_scores.calibration[0])}) and has a combined score of "
        f"{method_scores.combined[0]:.3g}"
    )
    if method == "equal":
        return f"{sentence}."
    qualifier = "" if method in FIXED_METHODS else ", on the same seeds that set the weights"
    return f"{sentence}, against {method_scores.combined[1]:.3g} for equal weights{qualifier}."


def describe_quantiles(model: Model) -> str:
    method = model.options.method
    unpooled_count = int((~find_pooled_items(model.distributions, model.get_weights(method))).sum())
    level = format_level(min(model.options.levels or model.panel.levels))
    return (
        f"These are the experts' distributions pooled with {METHOD_NAMES[method]}: the pool gives "
        f"a chance of {level} that an item's true value is at or below its {level} quantile"
        + (
            f"; nobody with weight answered {format_count(unpooled_count, 'item')}."
            if unpooled_count
            else "."
        )
    )


def describe_reh(test: RandomExpertTest) -> str:
    sentence = (
        "The best expert's combined score beats the best in "
        f"{format_percent(test.percentile[0])} of panels with the answers shuffled among the "
        f"experts (p = {format_p_value(test.p_value[0])})"
    )
    if test.p_value[0] < SIGNIFICANCE_LEVEL:
        return f"{sentence}, so luck alone is an unlikely explanation of that score."
    return (
        f"{sentence}, so this study alone neither rules out luck nor shows that experts are alike."
    )


def describe_robustness(result: Robustness) -> str:
    """Describe the rows that exclude a single seed or expert."""
    names = [left_out[0] for left_out in result.left_out if len(left_out) == 1]
    single_rows = slice(1, 1 + len(names))
    shifts, calibrations = result.shift[single_rows], result.scores.calibration[single_rows]
    prefix = f"Leaving out any one {result.noun}"
    if np.isnan(shifts).all():
        return f"{prefix} leaves no decision maker to compare with the full one."
    max_index = int(np.nanargmax(shifts))
    sentence = f"{prefix} moves none of the decision maker's medians"
    if shifts[max_index]:
        name = names[max_index]
        shift = shifts[max_index]
        size = f"{shift:.1%} of" if shift < 1 else f"{shift:.3g} times"
        sentence = (
            f"{prefix} moves the decision maker's medians by up to {size} the width of its outer "
            f"interval (without {format_expert(name) if result.noun == 'expert' else name})"
        )
    if not np.isnan(calibrations).all():
        low, high = format_p_value(np.nanmin(calibrations)), format_p_value(np.nanmax(calibrations))
        span = low if low == high else f"between {low} and {high}"
        sentence += f", and its calibration is then {span}"
    essential_names = [names[index] for index in np.flatnonzero(np.isnan(shifts))]
    return (
        f"{sentence}; without {format_list(essential_names)}, nobody has weight."
        if essential_names
        else f"{sentence}."
    )


def describe_crossval(model: Model, result: CrossValidation) -> str:
    method = model.options.method
    if method == "equal":
        return "The method is equal weights, so there are no fitted weights to test against them."
    if not result.split_count:
        return "No split of the seeds leaves a decision maker that answers a test seed."
    test_count = int(model.distributions.seeds.sum()) - result.training
    splits = format_count(result.split_count, "sampled split" if result.is_sampled else "split")
    return (
        f"Fitted on {format_count(result.training, 'seed')} and tested on the other "
        f"{test_count:,}, {METHOD_NAMES[method]} beat equal weights in "
        f"{format_percent(result.win_rate)} of {splits}, with a mean combined score of "
        f"{result.weighted[2]:.3g} against {result.equal[2]:.3g}; the splits overlap, so this is "
        "a description rather than a significance test."
    )


def describe_diagnostics(model: Model) -> str:
    if not model.sample_size:
        return _NO_SEEDS
    seeds = model.seed_pool.distributions
    if len(seeds.levels) == 1:
        return "With one quantile there are no intervals, whose width could be judged."
    counts = seeds.bin_indicators.sum(axis=(1, 2))
    outside, nominal = counts[[0, -1]].sum() / counts.sum(), seeds.masses[[0, -1]].sum()
    sentence = (
        f"Over all experts, {format_percent(outside)} of realisations fell outside the "
        f"{format_level(1 - nominal)} intervals, where {format_level(nominal)} should"
    )
    # The experts face the same realisations, so the seeds, not the answers, are the sample.
    tolerance = 2 * np.sqrt(nominal * (1 - nominal) / seeds.answered.any(axis=1).sum())
    if abs(outside - nominal) <= tolerance:
        return f"{sentence}, which is within what chance allows for this many seeds."
    direction = "narrow" if outside > nominal else "wide"
    return f"{sentence}, so on the whole the intervals were too {direction}."


def describe_holdout(model: Model, holdout: Holdout) -> str:
    def describe_pool(index: int) -> str:
        return (
            f"{holdout.relative_loss[index]:.2f} times the loss of equal weights, and "
            f"{format_percent(holdout.coverage[index])} of realisations inside the "
            f"{format_level(holdout.nominal_coverage)} intervals"
        )

    if holdout.expert_count == 1:
        return "Only one expert answered every seed, so all pools predict the seeds alike."
    # Rounded, so that the first of equivalent methods is named.
    best_index = int(np.nanargmin(holdout.relative_loss.round(9)))
    best_method, method = holdout.methods[best_index], model.options.method
    participants = ""
    if holdout.expert_count < len(model.panel.experts):
        participants = f" by the {holdout.expert_count} experts who answered all"
    details = describe_pool(best_index)
    sentence = (
        f"With each seed predicted from the others{participants}, {METHOD_NAMES[best_method]} had "
        f"the lowest loss ({details.partition(', and ')[2] if best_method == 'equal' else details})"
    )
    if method in holdout.methods and method not in (best_method, "equal"):
        index = holdout.methods.index(method)
        if not np.isnan(holdout.relative_loss[index]):
            sentence += f"; the {METHOD_NAMES[method]} used here had {describe_pool(index)}"
    return (
        f"{sentence}. {format_count(holdout.seed_count, 'seed')} are weak evidence for choosing a "
        "pool."
    )


def describe_agreement(model: Model, table: pd.DataFrame) -> str:
    """Describe the targets' rows of `table`, or the seeds' if no target has an agreement."""
    table = table.assign(is_seed=model.panel.seeds).dropna()
    if table.empty:
        return "Agreement needs an item with intervals from at least two experts."
    noun = "seed" if table["is_seed"].all() else "target"
    rows = table[table["is_seed"] == (noun == "seed")]
    values, items = rows["agreement"].to_numpy(), rows["item"].tolist()
    if len(values) == 1:
        return f"The experts' agreement on {items[0]} is {values[0]:.2f}."
    return (
        f"The experts' mean agreement on {format_count(len(values), noun)} is "
        f"{values.mean():.2f}, and it is lowest on {items[values.argmin()]} ({values.min():.2f})."
    )


def describe_tail_effect(model: Model, means: pd.DataFrame) -> list[str]:
    """Return a sentence on the rows of `means` that depend on `tails`, if there are any."""
    rows = means.dropna()[["item", "mean_panel_tails", "mean_weighted_tails"]].to_numpy().tolist()
    pairs = [f"{item} ({panel:.3g} against {weighted:.3g})" for item, panel, weighted in rows]
    sentence = (
        "The mean with tails = panel differs by more than a tenth from that with tails = weighted, "
        f"which ignores the range of experts without weight, for {format_list(pairs)}; this study "
        f"uses tails = {model.options.tails}."
    )
    return [sentence] if pairs else []


def describe_rounds(table: pd.DataFrame) -> str:
    """Describe the change from the last round but one to the last."""
    if table["shift"].isna().all():
        return "No target has a pooled answer in two rounds."
    last_round = table["round"][table["shift"].notna()].max()
    previous_round = table["round"][table["round"] < last_round].max()
    before, after = (
        table[table["round"] == x].set_index("item") for x in (previous_round, last_round)
    )
    shifts, changes = after["shift"].abs(), (after["agreement"] - before["agreement"]).dropna()
    sentence = f"In round {last_round}, no pooled median moved"
    if shifts.max() > 1e-9:
        sentence = (
            f"In round {last_round}, the pooled medians moved by up to {shifts.max():.0%} of the "
            f"previous outer interval ({shifts.idxmax()})"
        )
    if changes.empty:
        return f"{sentence}."
    return (
        f"{sentence}, and agreement rose on {(changes > 1e-9).sum()} of "
        f"{format_count(len(changes), 'target')}."
    )


def describe_methods(model: Model) -> str:
    """Return the paragraph of a report on how the answers were pooled."""
    panel, options = model.panel, model.options
    method, log_item_count = options.method, int(panel.log.sum())
    is_classical = model.sample_size and method not in ADDITIONAL_METHODS
    levels = format_list(map(format_level, panel.levels), len(panel.levels))
    parts = ["The judgements were combined with Cooke's Classical Model."] if is_classical else []
    parts += [
        f"Each expert gave the {levels} quantiles of each item"
        + ("." if panel.level_mask.all() else ", or those of them that were asked for it."),
        "Probability was spread evenly between an expert's quantiles, over a range that covers all "
        f"answers{' and the realisation' if model.sample_size else ''} with an overshoot of "
        + format_level(options.overshoot)
        + (
            f", on a log scale for {format_count(log_item_count, 'item')}."
            if log_item_count
            else "."
        ),
    ]
    if panel.limits is not None:
        parts.append("Where an expert gave plausible limits, their distribution ended there.")
    if model.sample_size:
        parts.append(
            f"Calibration was tested with N = {model.sample_size}, the fewest seeds that a scored "
            f"expert answered, and a calibration power of {options.calibration_power:g}."
        )
    weighting = _WEIGHT_DESCRIPTIONS[method.removesuffix("_opt")]
    if method in PERFORMANCE_METHODS:
        cutoff = model.get_weighting(method).cutoff[0]
        weighting += (
            f", and 0 for a calibration below {cutoff:.4g}" if cutoff else ", with no cut-off"
        )
    if method.endswith("_opt"):
        weighting += ", the cut-off that gave the decision maker the best combined score"
    subject = "The decision maker" if is_classical else "The pooled distribution"
    parts += [
        f"{weighting}.",
        "The pooled quantiles are the means of the experts' quantiles."
        if method == "quantile_mean"
        else f"{subject} is the weighted mixture of the experts' distributions.",
    ]
    if options.tails == "weighted":
        parts.append("The pool's tails were shrunk to the range of the experts with weight.")
    return " ".join(parts)


def format_expert(name: str) -> str:
    return name if name.casefold().startswith("exp") else f"expert {name}"
