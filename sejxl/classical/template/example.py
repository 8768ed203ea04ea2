"""An invented elicitation about the dikes of an imaginary river."""

from collections.abc import Sequence
from math import exp
from random import Random
from statistics import NormalDist

TITLE = "The dikes of an imaginary river"
LEVELS = (0.05, 0.5, 0.95)

# The id, the question, the unit, the scale, the true value, and the errors' log-scale sd.
_QUESTIONS = (
    ("S1", "Peak discharge at the town gauge last winter", "m³/s", "uni", 1840, 0.2),
    ("S2", "Days above the warning level last year", "days", "uni", 23, 0.35),
    ("S3", "Settlement of the east dike over ten years", "mm", "uni", 64, 0.3),
    ("S4", "Seepage through the test section", "l/min", "log", 7.5, 0.9),
    ("S5", "Animal burrows found in the last inspection", "count", "log", 112, 0.7),
    ("S6", "Share of the revetment in poor condition", "%", "uni", 17, 0.35),
    ("S7", "Time taken to close the barrier in the last drill", "minutes", "uni", 48, 0.25),
    ("S8", "Permeability of the sand under the west dike", "m/day", "log", 31, 0.8),
    ("S9", "Cost of the last emergency repair", "thousand €", "log", 420, 0.6),
    ("S10", "Highest wave run-up in the autumn storm", "cm", "uni", 135, 0.25),
    ("T1", "Peak discharge that comes once in 100 years", "m³/s", "uni", 3100, 0.15),
    ("T2", "Yearly probability of a breach in the east dike", "per year", "log", 0.002, 0.9),
    ("T3", "Width of a breach after one day", "m", "uni", 85, 0.35),
    ("T4", "Damage from a breach in the east dike", "million €", "log", 240, 0.6),
)
# Each expert's error sd, interval width and bias, in units of the question's sd.
_ERROR_MODELS = {
    "A": (0.5, 0.5, 0.0),
    "B": (1.2, 0.5, 0.5),
    "C": (1.0, 1.1, 0.3),
    "D": (1.5, 0.4, -0.5),
    "E": (0.7, 0.65, 0.1),
    "F": (1.3, 0.7, -1.0),
}

ITEMS: list[list[object]] = [
    [
        item,
        question,
        unit,
        "seed" if seed else "target",
        realisation if seed else None,
        scale,
        *bounds,
    ]
    for item, question, unit, scale, realisation, _ in _QUESTIONS
    for seed in [item.startswith("S")]
    for bounds in [{"%": (0, 100), "per year": (0, 1)}.get(unit, (0, None))]
]
EXPERTS = [[expert, f"Expert {expert}", "yes", 1] for expert in _ERROR_MODELS]


TARGETS = [row for row in ITEMS if row[3] == "target"]


def generate_four_step_answers() -> list[list[object]]:
    rows = _select_targets(generate_answers((0.1, 0.5, 0.9)))
    confidences = dict(zip(_ERROR_MODELS, (80, 60, 90, 70, 80, 75), strict=True))
    return [
        [expert, item, low, high, best, confidences[str(expert)]]
        for expert, item, low, best, high in rows
    ]


def generate_quartile_answers() -> list[list[object]]:
    return _select_targets(generate_answers((0.002, 0.25, 0.5, 0.75, 0.998), digits=3))


def _select_targets(rows: list[list[object]]) -> list[list[object]]:
    return [row for row in rows if str(row[1]).startswith("T")]


def generate_answers(levels: Sequence[float], digits: int = 2) -> list[list[object]]:
    normal, rng = NormalDist(), Random(1416)
    rows: list[list[object]] = []
    for expert, (error, width, bias) in _ERROR_MODELS.items():
        for item, _, _, _, realisation, log_sd in _QUESTIONS:
            standardised_error = bias + error * normal.inv_cdf(rng.random())
            values = (
                realisation * exp(log_sd * (standardised_error + width * normal.inv_cdf(p)))
                for p in levels
            )
            rows.append([expert, item, *(float(f"{value:.{digits}g}") for value in values)])
    return rows
