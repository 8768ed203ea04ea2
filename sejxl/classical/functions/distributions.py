"""The cell function that fits named distributions to the pool, for use in a Monte Carlo model."""

from typing import Literal, Unpack

import numpy as np
import pandas as pd

from sejxl.classical.functions.arguments import ANSWERS, EXPERTS, ITEMS, METHOD
from sejxl.classical.functions.decision_maker import build_model
from sejxl.classical.numerics.fitting import FAMILIES, T_DEGREES_OF_FREEDOM, fit_quantiles
from sejxl.classical.numerics.model import Model
from sejxl.classical.options import ClassicalSettings
from sejxl.core.errors import InputError
from sejxl.core.formatting import format_list
from sejxl.io.cells import format_cell, normalise_word
from sejxl.study.declaration import SETTINGS, Argument, declare_function
from sejxl.study.loading import StudyInput

FamilyName = Literal[
    "best", "normal", "t", "lognormal", "gamma", "beta", "mirror_lognormal", "mirror_gamma"
]

_FAMILY = Argument(
    "family",
    "normal, t, lognormal, gamma or beta; blank for the best that fits the item's bounds.",
    read=lambda grid: grid.get_value(0, 0),
)
_FAMILY_NAMES = {normalise_word(name): name for name in ("best", *FAMILIES)} | {"": "best"}
_FORMULAS = {
    "normal": "NORM.INV(RAND(),{first},{second})",
    "t": f"{{first}}+{{second}}*T.INV(RAND(),{T_DEGREES_OF_FREEDOM})",
    "lognormal": "{offset}LOGNORM.INV(RAND(),{first},{second})",
    "gamma": "{offset}GAMMA.INV(RAND(),{first},{scale})",
    "beta": "BETA.INV(RAND(),{first},{second},{lower},{upper})",
    "mirror_lognormal": "{upper}-LOGNORM.INV(1-RAND(),{first},{second})",
    "mirror_gamma": "{upper}-GAMMA.INV(1-RAND(),{first},{scale})",
}


@declare_function(
    "SEJ_DISTRIBUTION", "elicitation", ANSWERS, ITEMS, _FAMILY, METHOD, SETTINGS, EXPERTS
)
def fit_distributions(
    study: StudyInput, *, family: FamilyName | None = None, **settings: Unpack[ClassicalSettings]
) -> pd.DataFrame:
    """Fits a named distribution to the decision maker's quantiles of every item, and gives a
    formula that draws from it in a Monte Carlo sheet.

    The default is the best family whose support is the item's range: normal (mean, sd) or t
    (location, scale, 3 degrees of freedom) without bounds; lognormal (mean and sd of the log) or
    gamma (shape, rate) of X − `min` with a `min` or a log scale; mirror_lognormal or mirror_gamma,
    of `max` − X, with only a `max`; and beta (two shapes) with both bounds. A row is blank where
    the item lacks the bounds that a named family needs, or has no pooled quantiles.

    Parameters
    ----------
    study : Study, path, DataFrame or mapping of tables
    family : str, optional
        The family for all items. Without a `min`, positive quantiles are taken to start at 0.
    **settings
        Overrides of the study's settings.

    Returns
    -------
    DataFrame
        `item`, `family`, `parameter_1` to `parameter_3`, `sum_of_squares` and `formula`, which is
        text in the English notation, without the leading =.

    Notes
    -----
    The parameters minimise Σ (F(q) − p)² over the pool's quantiles q at the item's elicited levels
    p, as in the Sheffield Elicitation Framework (Oakley and O'Hagan, SHELF).
    """
    name = _FAMILY_NAMES.get(normalise_word(family))
    if name is None:
        choices = format_list(("best", *FAMILIES), conjunction="or")
        raise InputError.from_location(
            "family", f"it must be {choices}, not {format_cell(family)}."
        )
    frame = tabulate_fits(build_model(study, settings), name)
    if frame["sum_of_squares"].isna().all():
        raise InputError.from_location(
            "family",
            f"no item can be fitted as {name}. A fit needs two different quantiles inside the "
            "bounds; beta needs a min and a max, and a mirrored family a max.",
        )
    return frame


def tabulate_fits(model: Model, family: str = "best") -> pd.DataFrame:
    panel = model.panel
    quantiles = model.compute_quantiles(model.options.method, panel.levels)
    quantiles = np.where(panel.level_mask, quantiles, np.nan)
    lower = np.where(panel.log, np.maximum(panel.lower, 0), panel.lower)
    fits = fit_quantiles(panel.levels, quantiles, lower, panel.upper, family)
    # Seven digits of the spread, however far from 0 the item lies.
    low, high = np.fmin.reduce(quantiles, axis=1), np.fmax.reduce(quantiles, axis=1)
    with np.errstate(all="ignore"):
        digits = np.fmin(7 + np.fmax(np.log10(np.abs(high) / (high - low)), 0), 15).astype(np.int64)
    rows = zip(
        fits.families,
        *(x.tolist() for x in (fits.parameters, fits.lower, panel.upper, digits)),
        strict=True,
    )
    return pd.DataFrame(
        {
            "item": panel.items,
            "family": fits.families,
            "parameter_1": fits.parameters[:, 0],
            "parameter_2": fits.parameters[:, 1],
            "parameter_3": [T_DEGREES_OF_FREEDOM if x == "t" else np.nan for x in fits.families],
            "sum_of_squares": fits.sum_of_squares,
            "formula": [_format_formula(*row) if row[0] else "" for row in rows],
        }
    )


def _format_formula(
    family: str, parameters: list[float], lower: float, upper: float, digits: int
) -> str:
    first, second = parameters
    return _FORMULAS[family].format(
        first=f"{first:.{digits}G}",
        second=f"{second:.{digits}G}",
        scale=f"{1 / second:.{digits}G}",
        offset=f"{lower:.15G}+" if lower else "",
        lower=f"{lower:.15G}",
        upper=f"{upper:.15G}",
    )
