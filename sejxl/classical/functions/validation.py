"""The cell functions that validate the weighting."""

from collections.abc import Callable, Collection
from itertools import pairwise
from typing import Literal, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sejxl.classical.functions import sentences
from sejxl.classical.functions.arguments import ANSWERS, EXPERTS, ITEMS, METHOD
from sejxl.classical.functions.decision_maker import build_model
from sejxl.classical.functions.protocols import tabulate_agreement
from sejxl.classical.numerics import diagnostics
from sejxl.classical.numerics.crossval import (
    CrossValidation,
    get_main_training_size,
    list_training_sizes,
    run_cross_validation,
)
from sejxl.classical.numerics.holdout import run_holdout
from sejxl.classical.numerics.meta_analysis import run_percentile_tests
from sejxl.classical.numerics.model import Model
from sejxl.classical.numerics.reh import STATISTICS, RandomExpertTest, run_random_expert_test
from sejxl.classical.numerics.robustness import Robustness, compute_robustness
from sejxl.classical.options import ClassicalSettings
from sejxl.core.arrays import Floats
from sejxl.core.errors import InputError
from sejxl.core.formatting import format_list
from sejxl.io.cells import format_cell, normalise_word
from sejxl.io.grid import Grid
from sejxl.output.values import ResultColumns, return_frame
from sejxl.study.declaration import SETTINGS, Argument, declare_function, read_single_value
from sejxl.study.loading import StudyInput
from sejxl.tables.levels import format_level
from sejxl.tables.numbers import read_grid_numbers

NOTHING_LEFT_OUT = "(none)"

_DESCRIBERS: dict[str, Callable[[Model], str]] = {
    "scores": sentences.describe_scores,
    "weights": sentences.describe_weights,
    "compare": sentences.describe_comparison,
    "quantiles": sentences.describe_quantiles,
    "reh": lambda model: sentences.describe_reh(run_random_expert_test(model.panel, model.options)),
    "robustness": lambda model: sentences.describe_robustness(
        compute_robustness(model, "items", 1)
    ),
    "robustness_experts": lambda m: sentences.describe_robustness(
        compute_robustness(m, "experts", 1)
    ),
    "crossval": lambda model: sentences.describe_crossval(
        model, run_cross_validation(model, [get_main_training_size(model)])[0]
    ),
    "diagnose": sentences.describe_diagnostics,
    "holdout": lambda model: sentences.describe_holdout(model, run_holdout(model)),
    "agreement": lambda model: sentences.describe_agreement(model, tabulate_agreement(model)),
}
_LEAVE_OUT = {"items": "items", "seeds": "items", "experts": "experts"}


def _parse_choice(name: str, value: object, choices: Collection[str]) -> str:
    """The choice that a value names, in the singular or the plural."""
    for choice in choices:
        if normalise_word(value).removeprefix("sej").removesuffix("s") == normalise_word(
            choice
        ).removesuffix("s"):
            return choice
    options = format_list(choices, len(choices), "or")
    raise InputError.from_location("", f"{name} must be {options}, not {format_cell(value)}.")


def _read_percentiles(grid: Grid) -> Floats:
    values = read_grid_numbers(grid)
    for row, column in np.argwhere((values < 0) | (values > 1))[:1].tolist():
        raise InputError.from_location(
            grid.locate_cell(row, column), _describe_invalid_percentile(values[row, column])
        )
    return values


def _describe_invalid_percentile(value: float) -> str:
    return f"a percentile must be from 0 to 1, as 0.85 or 85% is, not {format_cell(float(value))}."


SCRAMBLES = Argument(
    "scrambles", "How many scrambled panels to compare with. Default: 10000.", setting="scrambles"
)
LEAVE_OUT = Argument(
    "leave_out",
    "What to leave out: items (the seeds; the default) or experts.",
    read=read_single_value,
)
UP_TO = Argument("up_to", "The most to leave out at a time. Default: 1.", setting="up_to")
TRAINING = Argument(
    "training",
    "How many seeds to fit the weights on, or all for every number. Default: 80% of them.",
    setting="training",
)
RESULT = Argument(
    "result",
    f"The result to explain: {', '.join(_DESCRIBERS)}. Default: weights.",
    read=read_single_value,
)
PERCENTILES = Argument(
    "percentiles",
    "One percentile from SEJ_REH for each study, from 0 to 1, without a header.",
    required=True,
    read=_read_percentiles,
)


@declare_function("SEJ_REH", "elicitation", ANSWERS, ITEMS, SCRAMBLES, SETTINGS, EXPERTS)
@return_frame
def reh(study: StudyInput, **settings: Unpack[ClassicalSettings]) -> ResultColumns:
    """Tests whether the best expert was just lucky (the Random Expert Hypothesis), by comparing
    the panel with panels whose answers are shuffled among the experts.

    Experts who left a seed unanswered are excluded. The setting `random_seed` fixes the scrambles.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    **settings
        Overrides of the study's settings.

    Returns
    -------
    DataFrame
        `statistic`, the max, mean, sd or min over the panel of the combined score or of
        calibration; its `observed` value; `percentile`, the share of scrambled panels strictly
        below it; and `p_value`, for a value as high (for min, as low).

    References
    ----------
    Harkema (2022), *Is every expert equal?*, chapter 3; Marti, Mazzuchi and Cooke (2021).
    """
    model = build_model(study, settings)
    return build_reh_columns(run_random_expert_test(model.panel, model.options))


@declare_function(
    "SEJ_REH_TEST", "elicitation", PERCENTILES, example={"percentiles": [[0.91], [0.47], [0.84]]}
)
def reh_test(percentiles: ArrayLike) -> pd.DataFrame:
    """Tests the Random Expert Hypothesis over several studies, from each one's percentile.

    Parameters
    ----------
    percentiles : array_like
        One value from 0 to 1 for each study. Blanks are ignored.

    Returns
    -------
    DataFrame
        `test`, `statistic` and the one-sided `p_value`. `binomial` counts the percentiles above
        0.5; `sum` compares their sum with a normal distribution, and `sum exact` with Irwin-Hall's.

    References
    ----------
    Harkema (2022), *Is every expert equal?*, chapter 3.
    """
    try:
        values = np.asarray(percentiles, dtype=float).ravel()
    except (TypeError, ValueError):
        raise InputError.from_location("percentiles", "these must be numbers.") from None
    values = values[~np.isnan(values)]
    if not len(values):
        raise InputError.from_location("percentiles", "at least one is needed.")
    for invalid in values[(values < 0) | (values > 1)][:1]:
        raise InputError.from_location("percentiles", _describe_invalid_percentile(invalid))
    return pd.DataFrame(run_percentile_tests(values))


@declare_function(
    "SEJ_ROBUSTNESS", "elicitation", ANSWERS, ITEMS, LEAVE_OUT, UP_TO, METHOD, SETTINGS, EXPERTS
)
@return_frame
def robustness(
    study: StudyInput,
    *,
    leave_out: Literal["items", "seeds", "experts"] = "items",
    **settings: Unpack[ClassicalSettings],
) -> ResultColumns:
    """Shows how the decision maker changes when seeds or experts are left out and the whole
    analysis is redone.

    The first row leaves nothing out. A row is blank if no remaining expert has weight.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    leave_out : {"items", "seeds", "experts"}
        What to exclude, at most `up_to` at a time; "items" means the seeds.
    **settings
        Overrides of the study's settings.

    Returns
    -------
    DataFrame
        `left_out`; the decision maker's `calibration`, `information`, `information_all` and
        `combined`; and `shift`.

    Notes
    -----
    `shift` is the largest change in a remaining item's median, divided by the width of the full
    decision maker's outer interval. Ranges, N and the cut-off are recomputed for each row.
    """
    model, axis = (
        build_model(study, settings),
        _LEAVE_OUT[_parse_choice("leave_out", leave_out, _LEAVE_OUT)],
    )
    return build_robustness_columns(compute_robustness(model, axis, model.options.up_to))


@declare_function(
    "SEJ_CROSSVAL", "elicitation", ANSWERS, ITEMS, TRAINING, METHOD, SETTINGS, EXPERTS
)
def crossval(study: StudyInput, **settings: Unpack[ClassicalSettings]) -> pd.DataFrame:
    """Fits the weights on some seeds and tests them against equal weights on the others, over
    every way to split the seeds.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    **settings
        Overrides of the study's settings.

    Returns
    -------
    DataFrame
        `training`, the number of seeds fitted on; the `splits` used; the mean test scores of
        performance weights (`pw_`) and of equal weights (`ew_`); `pw_wins`, the share of splits
        in which performance weights have the higher combined score; `skipped`, the splits in
        which they answer no test seed; and `sampled`, yes if 10,000 of over 400,000 were drawn.

    References
    ----------
    Colson and Cooke (2017), *Cross validation for the classical model of structured expert
    judgment*.
    """
    model = build_model(study, settings)
    return tabulate_crossval(run_cross_validation(model, list_training_sizes(model)))


@declare_function("SEJ_DIAGNOSE", "elicitation", ANSWERS, ITEMS, SETTINGS, EXPERTS)
def diagnose(study: StudyInput, **settings: Unpack[ClassicalSettings]) -> pd.DataFrame:
    """Shows each expert's overconfidence, location bias and discrepancy from the others.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    **settings
        Overrides of the study's settings.

    Returns
    -------
    DataFrame
        `expert`; the number of realisations in each bin; `overconfidence`, the share outside the
        outer quantiles less the share expected; `location_bias`, the share above the median less
        a half; `discrepancy`, the mean information relative to the equal-weight mixture, over all
        items; and the p-values `ks`, `cvm`, `ad` and `crps`.

    Notes
    -----
    The p-values test whether the expert's distribution functions at the realisations are uniform:
    Kolmogorov-Smirnov, Cramér-von Mises, Anderson-Darling and CRPS (doi:10.1002/ffo2.70009).
    """
    return tabulate_diagnostics(build_model(study, settings))


@declare_function("SEJ_MEANING", "elicitation", ANSWERS, ITEMS, RESULT, SETTINGS, EXPERTS)
def meaning(
    study: StudyInput, *, result: str = "weights", **settings: Unpack[ClassicalSettings]
) -> str:
    """Says in plain words what one of the results means for this study.

    `robustness` and `robustness_experts` speak of leaving out one at a time, and `crossval` of
    training on 80% of the seeds unless the setting `training` is a number.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    result : str
        The name of a function, such as "weights" or "reh", or "robustness_experts".
    **settings
        Overrides of the study's settings.

    Returns
    -------
    str
        One sentence.
    """
    return _DESCRIBERS[_parse_choice("result", result, _DESCRIBERS)](build_model(study, settings))


def build_reh_columns(test: RandomExpertTest) -> ResultColumns:
    return {
        "statistic": STATISTICS,
        "observed": test.observed,
        "percentile": test.percentile,
        "p_value": test.p_value,
    }


tabulate_reh = return_frame(build_reh_columns)


def build_robustness_columns(result: Robustness) -> ResultColumns:
    return {
        "left_out": [", ".join(names) or NOTHING_LEFT_OUT for names in result.left_out],
        "calibration": result.scores.calibration,
        "information": result.scores.information,
        "information_all": result.scores.information_all,
        "combined": result.scores.combined,
        "shift": result.shift,
    }


tabulate_robustness = return_frame(build_robustness_columns)


def tabulate_crossval(results: list[CrossValidation]) -> pd.DataFrame:
    scores = [
        f"{weights}_{score}"
        for weights in ("pw", "ew")
        for score in ("calibration", "information", "combined")
    ]
    means = np.array([[*x.weighted, *x.equal, x.win_rate] for x in results])
    return pd.DataFrame(
        {
            "training": np.array([x.training for x in results]),
            "splits": np.array([x.split_count for x in results]),
            **dict(zip([*scores, "pw_wins"], means.T, strict=True)),
            "skipped": np.array([x.skipped_count for x in results]),
            "sampled": ["yes" if x.is_sampled else "no" for x in results],
        }
    )


def tabulate_diagnostics(model: Model) -> pd.DataFrame:
    result = diagnostics.compute_diagnostics(model)
    levels = [format_level(level) for level in model.seed_pool.distributions.levels]
    bins = [
        f"up to {levels[0]}",
        *(f"{a} to {b}" for a, b in pairwise(levels)),
        f"above {levels[-1]}",
    ]
    return pd.DataFrame(
        {
            "expert": model.panel.experts,
            **dict(zip(bins, result.counts, strict=True)),
            "overconfidence": result.overconfidence,
            "location_bias": result.location_bias,
            "discrepancy": result.discrepancy,
            **result.accuracy,
        }
    )
