"""Warnings about answers that are valid but probably not what was meant."""

from collections.abc import Iterator

import numpy as np

from sejxl.classical.numerics import model
from sejxl.classical.options import ClassicalOptions
from sejxl.classical.tables.reader import Elicitation, read_elicitation
from sejxl.core.arrays import Floats
from sejxl.core.errors import Problem
from sejxl.io.cells import is_percent_unit
from sejxl.study.model import Study

OUTLIER_FACTOR = 100
ORDERS_OF_MAGNITUDE = 4


def collect_warnings(study: Study) -> list[Problem]:
    elicitation = study.read_validated(read_elicitation)
    panel = elicitation.panel
    answered, level_mask = panel.answered, panel.level_mask
    warnings: list[Problem] = []
    for item in np.flatnonzero(answered.any(axis=0)).tolist():
        experts = np.flatnonzero(answered[:, item]).tolist()
        answers = panel.answers[experts, item][:, level_mask[item]]
        warnings += _check_item(elicitation, item, experts, answers)
    return warnings + model.collect_coverage_warnings(panel, study.get_options(ClassicalOptions))


def _check_item(
    elicitation: Elicitation, item: int, experts: list[int], answers: Floats
) -> Iterator[Problem]:
    panel = elicitation.panel
    realisation, middles = panel.realisations[item], answers[:, answers.shape[1] // 2]
    lowest, highest = answers[:, 0].min(), answers[:, -1].max()
    if realisation < lowest or realisation > highest:
        message = (
            f"the realisation {realisation:g} is outside every expert's range ({lowest:g} to "
            f"{highest:g}). Check its value and unit."
        )
        if 0 < realisation <= 1 and lowest <= 100 * realisation <= highest:
            message += f" A spreadsheet stores a typed {realisation:.0%} as {realisation:g}."
        yield Problem("warning", elicitation.locate_realisation(item), message)
    for index, message in _find_unit_outliers(
        answers, middles, is_percent_unit(elicitation.units[item])
    ):
        yield Problem("warning", elicitation.locate_answer(experts[index], item), message)
    if lowest > 0 and not panel.log[item]:
        typical_ratio = np.sort(answers[:, -1] / answers[:, 0])[len(answers) // 2]
        if middles.max() >= middles.min() * 10**ORDERS_OF_MAGNITUDE or typical_ratio >= 1000:
            yield Problem(
                "warning",
                f"Item {panel.items[item]}",
                f"the answers span orders of magnitude ({lowest:g} to {highest:g}) on a uniform "
                "scale. Consider the scale log.",
            )


def _find_unit_outliers(
    answers: Floats, middles: Floats, is_percent: bool
) -> Iterator[tuple[int, str]]:
    """Yield the answers that seem to be in another unit than the others."""
    if len(answers) < 2:
        return
    sizes = np.abs(middles)
    low, high = _compute_other_medians(sizes)
    others = np.where(sizes > high, high, low)
    is_fraction = (answers[:, 0] >= 0) & (answers[:, -1] <= 1)
    are_percentages = answers.min() >= 0 and answers.max() <= 100 and is_fraction.mean() <= 0.5
    is_fraction &= (others >= (5 if is_percent else 20)) & are_percentages
    # Near zero, as for a change that may go either way, a ratio says nothing about units.
    is_one_sided = answers[:, 0] * answers[:, -1] > 0
    factor = OUTLIER_FACTOR * (1 - 1e-9)
    is_outlier = is_one_sided & (is_one_sided.mean() > 0.5) & (others > 0)
    is_outlier &= (sizes >= factor * others) | (factor * sizes <= others)
    for index in np.flatnonzero(is_fraction | is_outlier).tolist():
        value, typical = f"{middles[index]:g}", f"{others[index]:g}"
        if is_fraction[index]:
            yield (
                index,
                f"this looks like a fraction ({value}) among percentages (about {typical}).",
            )
        else:
            yield (
                index,
                (
                    f"this answer ({value}) is {OUTLIER_FACTOR} or more times away from the rest "
                    "of "
                    f"the panel (about {typical}). Check its unit."
                ),
            )


def _compute_other_medians(values: Floats) -> tuple[Floats, Floats]:
    """For each value, return the two middle ones of the rest; their mean follows an outlier."""
    order = np.argsort(values)
    rank = np.argsort(order)
    low, high = (len(values) - 2) // 2, (len(values) - 1) // 2
    return values[order[low + (rank <= low)]], values[order[high + (rank <= high)]]
