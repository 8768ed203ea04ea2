"""Least-squares fits of parametric distributions to quantiles, for all items at once.

Each family is parametrised by a location and a log spread on the scale where it is nearly normal
(identity, log or logit), so one Levenberg-Marquardt solver and one set of starts serve them all.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from sejxl.core.arrays import Bools, Floats, Ints

T_DEGREES_OF_FREEDOM = 3
_DIFFERENCE_STEP = 1e-6
_SCREENING_ITERATIONS = 3
_MAX_ITERATIONS = 200
_RELATIVE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Family:
    """A two-parameter family. `has_lower` and `has_upper` say which ends of its support are finite.

    `compute_cdf` takes the values on the family's scale, the location and the spread.
    """

    has_lower: bool
    has_upper: bool
    compute_cdf: Callable[[Floats, Floats, Floats], Floats]
    get_parameters: Callable[[Floats, Floats], tuple[Floats, Floats]] = lambda *pair: pair


@dataclass(frozen=True)
class Fits:
    """One fit per item. Where there is none, the family is "" and the numbers are NaN."""

    families: tuple[str, ...]
    parameters: Floats  # (I, 2)
    sum_of_squares: Floats  # (I,)
    lower: Floats  # (I,), the origin of a lognormal, gamma or beta


def _compute_normal_cdf(values: Floats, location: Floats, spread: Floats) -> Floats:
    return special.ndtr((values - location) / spread)


def _compute_t_cdf(values: Floats, location: Floats, spread: Floats) -> Floats:
    """The closed form for 3 degrees of freedom."""
    ratio = (values - location) / (spread * np.sqrt(3))
    return 0.5 + (ratio / (1 + ratio**2) + np.arctan(ratio)) / np.pi


def _estimate_shape(spread: Floats) -> Floats:
    """Solve 1/shape + 1/shape² = spread², which approximates the variance of a gamma's log."""
    return (0.5 + np.sqrt(0.25 + spread**2)) / spread**2


def _get_gamma_parameters(location: Floats, spread: Floats) -> tuple[Floats, Floats]:
    shape = _estimate_shape(spread)
    # The median at rate 1 is near 2^(-1/shape) (shape + 0.36) (Lyon 2021).
    return shape, (shape + 0.36) * np.exp(-np.log(2) / shape - location)


def _compute_gamma_cdf(values: Floats, location: Floats, spread: Floats) -> Floats:
    shape, rate = _get_gamma_parameters(location, spread)
    return special.gammainc(shape, rate * np.exp(values))


def _get_beta_parameters(location: Floats, spread: Floats) -> tuple[Floats, Floats]:
    shape = _estimate_shape(spread)
    return shape * (1 + np.exp(location)), shape * (1 + np.exp(-location))


def _compute_beta_cdf(values: Floats, location: Floats, spread: Floats) -> Floats:
    return special.betainc(*_get_beta_parameters(location, spread), special.expit(values))


FAMILIES = {
    "normal": Family(False, False, _compute_normal_cdf),
    "t": Family(False, False, _compute_t_cdf),
    "lognormal": Family(True, False, _compute_normal_cdf),
    "gamma": Family(True, False, _compute_gamma_cdf, _get_gamma_parameters),
    "beta": Family(True, True, _compute_beta_cdf, _get_beta_parameters),
    "mirror_lognormal": Family(False, True, _compute_normal_cdf),
    "mirror_gamma": Family(False, True, _compute_gamma_cdf, _get_gamma_parameters),
}


def fit_quantiles(
    levels: Floats, quantiles: Floats, lower: Floats, upper: Floats, family: str = "best"
) -> Fits:
    """Minimise Σ (F(quantile) − level)² for each row of `quantiles` (I, Q), skipping NaN.

    `family` "best" tries the families whose support is [`lower`, `upper`]. A named family is
    fitted wherever its own bounds are finite; positive quantiles without `lower` start at 0.
    """
    if family != "best":
        is_positive = np.fmin.reduce(quantiles, axis=1) > 0
        lower = np.where(np.isinf(lower) & is_positive, 0, lower)
    names = np.full(len(quantiles), "", dtype=object)
    parameters, best = np.full((len(quantiles), 2), np.nan), np.full(len(quantiles), np.inf)
    has_lower, has_upper = np.isfinite(lower), np.isfinite(upper)
    for name, candidate in FAMILIES.items():
        if family == "best":
            mask = (has_lower == candidate.has_lower) & (has_upper == candidate.has_upper)
        else:
            mask = (has_lower >= candidate.has_lower) & (has_upper >= candidate.has_upper)
        if family not in ("best", name) or not mask.any():
            continue
        rows = np.flatnonzero(mask)
        # Quantiles on a bound give infinities, and rejected trial steps can overflow.
        with np.errstate(all="ignore"):
            fitted, sums = _fit_family(candidate, levels, quantiles[rows], lower[rows], upper[rows])
        is_better = sums < best[rows] - 1e-15
        rows = rows[is_better]
        names[rows], parameters[rows], best[rows] = name, fitted[is_better], sums[is_better]
    return Fits(tuple(names), parameters, np.where(np.isinf(best), np.nan, best), lower)


def _fit_family(
    family: Family, levels: Floats, quantiles: Floats, lower: Floats, upper: Floats
) -> tuple[Floats, Floats]:
    """Return the parameters (I, 2) and the sums of squares (I,), infinite where there is no fit."""
    values = quantiles
    if family.has_lower:
        values = np.log(quantiles - lower[:, None])
        if family.has_upper:
            values -= np.log(upper[:, None] - quantiles)
    elif family.has_upper:
        values, levels = np.log(upper[:, None] - quantiles)[:, ::-1], 1 - levels[::-1]
    # A skewed item has a local minimum near each pair of quantiles that the family can match.
    items, points = _compute_starts(levels, values)
    points, sums = _minimise(family, levels, values[items], points, _SCREENING_ITERATIONS)
    order = np.lexsort((sums, items))
    items, first = np.unique(items[order], return_index=True)
    points, sums = _minimise(family, levels, values[items], points[order[first]], _MAX_ITERATIONS)
    parameters, all_sums = np.full((len(values), 2), np.nan), np.full(len(values), np.inf)
    parameters[items] = np.column_stack(family.get_parameters(points[:, 0], np.exp(points[:, 1])))
    all_sums[items] = sums
    return parameters, all_sums


def _compute_starts(levels: Floats, values: Floats) -> tuple[Ints, Floats]:
    """Return the item (n,) and the point (n, 2) of the normal through each pair of quantiles.

    The pairs are those of an item's lowest, middle and highest finite values, and with five or
    more values also those of its quartile positions.
    """
    is_finite = np.isfinite(values)
    last = np.maximum(is_finite.sum(axis=1) - 1, 0)
    shares = [(0, 0.5), (0.5, 1)] + [(0, 1), (0.25, 0.75)] * (len(levels) > 3)
    ranks = np.rint(last[:, None, None] * np.array(shares)).astype(np.int64)
    items = np.arange(len(values))[:, None, None]
    columns = np.argsort(~is_finite, axis=1, kind="stable")[items, ranks]
    pairs, scores = values[items, columns], special.ndtri(levels)[columns]
    spread = (np.diff(pairs) / np.diff(scores))[:, :, 0]
    points = np.stack([pairs[:, :, 0] - spread * scores[:, :, 0], np.log(spread)], axis=2)
    is_valid: Bools = np.isfinite(points).all(axis=2)
    return np.nonzero(is_valid)[0], points[is_valid]


def _minimise(
    family: Family, levels: Floats, values: Floats, points: Floats, max_iterations: int
) -> tuple[Floats, Floats]:
    """Run Levenberg-Marquardt from `points` (n, 2), iterating only the unconverged rows."""

    def compute_residuals(values: Floats, location: Floats, log_spread: Floats) -> Floats:
        cdf = family.compute_cdf(values, location[:, None], np.exp(log_spread)[:, None])
        return np.where(np.isnan(values), 0, cdf - levels)

    points = points.copy()
    residuals = compute_residuals(values, *points.T)
    sums = np.nan_to_num(np.vecdot(residuals, residuals), nan=np.inf)
    damping, active = np.full(len(points), 1e-4), np.arange(len(points))
    for _ in range(max_iterations):
        if not len(active):
            break
        own, current, (location, log_spread) = values[active], residuals[active], points[active].T
        # The location moves in units of the spread, so the two derivatives are of one size.
        spread = np.exp(log_spread)
        by_location = compute_residuals(own, location + _DIFFERENCE_STEP * spread, log_spread)
        by_spread = compute_residuals(own, location, log_spread + _DIFFERENCE_STEP)
        jacobian = (np.stack([by_location, by_spread]) - current) / _DIFFERENCE_STEP
        gradient, diagonal = np.vecdot(jacobian, current), np.vecdot(jacobian, jacobian)
        diagonal += damping[active] * diagonal.sum(axis=0)
        cross = np.vecdot(*jacobian)
        step = cross * gradient[::-1] - diagonal[::-1] * gradient
        step /= diagonal.prod(axis=0) - cross**2
        predicted_gain = -(step * gradient).sum(axis=0)
        step /= np.maximum(np.abs(step).max(axis=0), 1)
        trial = np.column_stack([location + step[0] * spread, log_spread + step[1]])
        trial_residuals = compute_residuals(own, *trial.T)
        trial_sums = np.vecdot(trial_residuals, trial_residuals)
        is_better = trial_sums < sums[active]
        gain_ratio = (sums[active] - trial_sums) / predicted_gain
        damping[active] *= np.where(gain_ratio > 0.25, 1 / 3, 10)
        accepted = active[is_better]
        points[accepted], sums[accepted] = trial[is_better], trial_sums[is_better]
        residuals[accepted] = trial_residuals[is_better]
        active = active[predicted_gain > _RELATIVE_TOLERANCE * sums[active] + 1e-24]
    return points, sums
