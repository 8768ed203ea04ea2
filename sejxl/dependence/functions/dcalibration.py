"""The cell functions that score experts' matrices and pool them."""

from typing import Unpack

import numpy as np
import pandas as pd

from sejxl.classical.functions.arguments import ANSWERS, EXPERTS, ITEMS
from sejxl.classical.numerics.model import Model
from sejxl.classical.options import ClassicalOptions
from sejxl.classical.tables.reader import read_panel
from sejxl.core.errors import InputError
from sejxl.dependence.functions.networks import (
    MATRICES,
    declare_grid_argument,
    read_model_name,
    require_grid,
    tabulate_matrix,
)
from sejxl.dependence.numerics.bootstrap import SIGNIFICANCE_LEVEL
from sejxl.dependence.numerics.panel import MatrixPanel, get_weighting_method
from sejxl.dependence.numerics.pooling import compute_divergence, to_d_calibration, to_distance
from sejxl.dependence.options import DependenceOptions, DependenceSettings
from sejxl.dependence.tables.reader import TARGETS, read_dependence, read_estimates
from sejxl.study.declaration import SETTINGS, Argument, declare_function
from sejxl.study.loading import StudyInput, resolve_study
from sejxl.study.model import Study

REFERENCE = Argument(
    "reference",
    "The true dependence of the seed model: a matrix, arcs, or observations with their header.",
    True,
    "Reference",
)
ESTIMATES = Argument(
    "estimates",
    "The experts' Arcs table, or their stacked matrices, with the header.",
    True,
    "Arcs",
)
PANEL = (REFERENCE, ESTIMATES, SETTINGS, EXPERTS, MATRICES)


@declare_function("SEJ_DCALIBRATION", "dependence", *PANEL, ANSWERS.as_optional(), ITEMS)
def dcalibration(study: StudyInput, **settings: Unpack[DependenceSettings]) -> pd.DataFrame:
    """Each expert's distance from the reference, d-calibration and weight.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
        The experts' Arcs or Matrices, with Reference or Observations.
    **settings
        Overrides of the study's settings.

    Returns
    -------
    DataFrame
        `expert`, `distance`, `d_calibration`, `weight`. With Answers also `calibration`, the same
        expert's score in the Classical Model.

    Notes
    -----
    d-calibration is 1 minus the Hellinger distance (see `SEJ_HELLINGER`) from the reference.
    """
    study = resolve_study(study, settings, "Arcs")
    panel, options = _read_panel(study)
    divergences, experts = panel.compute_divergences(), panel.get_matrices("seed").experts
    columns = {
        "expert": experts,
        "distance": to_distance(divergences),
        "d_calibration": to_d_calibration(divergences),
        "weight": panel.compute_weighting(
            "seed", get_weighting_method(options), options.cutoff
        ).weights,
    }
    if "Answers" in study.tables:
        classical = Model(read_panel(study), study.get_options(ClassicalOptions))
        names = map(str.casefold, classical.panel.experts)
        scores = dict(zip(names, classical.expert_scores.calibration, strict=True))
        columns["calibration"] = np.array(
            [scores.get(entry.casefold(), np.nan) for entry in experts]
        )
    return pd.DataFrame(columns)


@declare_function("SEJ_DCOMPARE", "dependence", *PANEL)
def dcompare(study: StudyInput, **settings: Unpack[DependenceSettings]) -> pd.DataFrame:
    """How near each way of weighting brings the pooled seed model to the reference.

    A method that gives no expert any weight is left out.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
        The experts' Arcs or Matrices, with Reference or Observations.
    **settings
        Overrides of the study's settings.

    Returns
    -------
    DataFrame
        `method`, `cutoff`, `experts` (how many have weight), `distance`, `d_calibration`.

    References
    ----------
    Morales-Nápoles, Hanea and Worm, *Experimental results about the assessments of conditional
    rank correlations by experts*.
    """
    panel, options = _read_panel(resolve_study(study, settings, "Arcs"))
    reference, rows = panel.require_reference().rank, []
    for method in ("equal", "global", "global_opt", "user"):
        try:
            weighting = panel.compute_weighting("seed", method, options.cutoff)
        except InputError:
            continue
        pool_divergence = compute_divergence(reference, panel.pool_model("seed", weighting).rank)
        scores = float(to_distance(pool_divergence)), float(to_d_calibration(pool_divergence))
        rows.append((method, weighting.cutoff, np.count_nonzero(weighting.weights), *scores))
    return pd.DataFrame(rows, columns=["method", "cutoff", "experts", "distance", "d_calibration"])


@declare_function(
    "SEJ_POOL_CORRELATION",
    "dependence",
    REFERENCE.as_optional(),
    ESTIMATES,
    declare_grid_argument(
        "targets", "The experts' target models, or the word seed or target to choose a model."
    ),
    Argument("method", "equal, global, global_opt (the default) or user.", setting="method"),
    *PANEL[2:],
)
def pool_correlation(
    study: StudyInput, *, targets: object = None, **settings: Unpack[DependenceSettings]
) -> pd.DataFrame:
    """The experts' pooled rank correlation matrix, with weights learned on the seed model.

    Without `targets`, it is the target model if the estimates have one, and else the seed model.
    For equal or user weights without a seed model, the reference can be the word `none`.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
        The experts' Arcs or Matrices, with Reference or Observations.
    targets : DataFrame, rows, "seed" or "target", optional
        The experts' target models, or the name of the model to pool.
    **settings
        Overrides of the study's settings.

    Returns
    -------
    DataFrame
        `variable` and a column per variable.

    Notes
    -----
    The pool is the weighted mean of the normal correlations 2 sin(πr/6), converted back to ranks.
    """
    study, model = resolve_study(study, settings, "Arcs"), None
    if targets is not None:
        grid = require_grid(targets, "targets")
        if len(grid.find_filled_cells()) == 1:
            model = read_model_name(grid)
        else:
            study, model = (study.with_tables({TARGETS: grid}), "target")
    panel, options = _read_panel(study)
    if model is None:
        # Unanswered target questions must give an error, never the seed model's pool.
        model_names = {entry.model for entry in study.read_validated(read_estimates)}
        model = "target" if "target" in model_names else "seed"
    weighting = panel.compute_weighting(model, get_weighting_method(options), options.cutoff)
    return tabulate_matrix(panel.pool_model(model, weighting))


@declare_function(
    "SEJ_BOOTSTRAP",
    "dependence",
    *PANEL[:2],
    Argument("sample_size", "The size of the samples to compare with.", setting="sample_size"),
    *PANEL[2:],
)
def bootstrap(study: StudyInput, **settings: Unpack[DependenceSettings]) -> pd.DataFrame:
    """Tests whether each expert is as near to the reference as a sample drawn from it would be.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
        The experts' Arcs or Matrices, with Reference or Observations.
    **settings
        Overrides of the study's settings.

    Returns
    -------
    DataFrame
        `expert`, `distance`, `sample_size`, `critical` (the largest distance that passes at 5%),
        `p_value`, `passes`, and `largest_size`: the largest sample size at which the expert
        passes, up to a million.

    Notes
    -----
    p = (1 + the number of samples at least as distant) / (1 + `resamples`).
    """
    panel, options = _read_panel(resolve_study(study, settings, "Arcs"))
    result = panel.run_bootstrap(options)
    return pd.DataFrame(
        {
            "expert": panel.get_matrices("seed").experts,
            "distance": to_distance(panel.compute_divergences()),
            "sample_size": panel.get_sample_size(options),
            "critical": float(to_distance(np.array(result.critical))),
            "p_value": result.p_values,
            "passes": result.p_values >= SIGNIFICANCE_LEVEL,
            "largest_size": pd.Series(result.largest_sizes).astype("Int64"),
        }
    )


def _read_panel(study: Study) -> tuple[MatrixPanel, DependenceOptions]:
    return study.read_validated(read_dependence).panel, study.get_options(DependenceOptions)
