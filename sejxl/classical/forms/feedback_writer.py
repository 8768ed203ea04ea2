"""One expert's feedback. It is given nothing about any other expert."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import isnan

import numpy as np
import pandas as pd

from sejxl.core.formatting import format_count
from sejxl.output.book import MAX_COLUMN_WIDTH, Book, compute_row_height
from sejxl.output.charts import ChartDrawer
from sejxl.output.report import Chart, Section, Series
from sejxl.output.sections import HEADER_ROW, write_section
from sejxl.tables.levels import format_level

_SIGNIFICANT = 0.05
_GROUP = (
    "In the group's answer every expert counts equally. It is rounded, and blank where fewer than "
    "three experts answered."
)


@dataclass(frozen=True)
class Line:
    """One question. For an answered seed, `bin` and `position` say where its realisation fell."""

    number: str  # as on the expert's form
    label: str
    question: str
    unit: str
    realisation: float
    group: Sequence[float] = ()
    answer: Sequence[float] = ()
    typed: Mapping[str, object] = field(default_factory=dict)  # limits, or a four-step answer
    bin: int = -1
    position: float = 0


@dataclass(frozen=True)
class Score:
    calibration: float
    information: float


@dataclass(frozen=True)
class Feedback:
    study: str
    expert: str
    levels: Sequence[float]
    lines: Sequence[Line]
    score: Score | None
    group_score: Score | None
    weight: float | None

    @property
    def counts(self) -> list[int]:
        """How many realisations fell in each interval between the expert's quantiles."""
        return [sum(x.bin == index for x in self.lines) for index in range(len(self.levels) + 1)]

    @property
    def intervals(self) -> list[str]:
        names = [format_level(level) for level in self.levels]
        between = (f"{low} to {high}" for low, high in pairwise(names))
        return [f"below {names[0]}", *between, f"above {names[-1]}"]


def build_feedback_workbook(feedback: Feedback) -> bytes:
    book = Book(f"Feedback on {feedback.study}")
    book.write_page(
        "Your results", f"{feedback.study}: feedback for {feedback.expert}", _build_page(feedback)
    )
    drawer = ChartDrawer(book)
    if feedback.score:
        write_section(book, _build_score_section(feedback, feedback.score), drawer)
    for seeds in (True, False):
        if lines := [line for line in feedback.lines if isnan(line.realisation) != seeds]:
            section = _build_answer_section(feedback, lines, seeds)
            write_section(book, section, drawer)
            sheet = book.workbook.get_worksheet_by_name(section.title)
            for row, line in enumerate(lines, HEADER_ROW + 1):
                sheet.set_row(row, compute_row_height(line.question, MAX_COLUMN_WIDTH - 2))
    drawer.write_chart_data()
    return book.to_bytes()


def _build_page(feedback: Feedback) -> list[tuple[str, Sequence[str]]]:
    opening = "Thank you for taking part. This workbook is for you alone."
    if not feedback.score:
        unscored = "You answered no question with a known true value, and so have no scores."
        return [("", [opening, unscored])]
    return [
        ("", [opening]),
        ("How you did", _list_findings(feedback, feedback.score)),
        (
            "What the scores mean",
            [
                "Seeds are the questions whose true values, the realisations, are known. Only "
                "they are scored; the targets are what the study set out to learn.",
                "Calibration runs from 0 to 1. It is the chance that realisations would stray "
                "this far from an expert's stated probabilities if those were exactly right. "
                "Scores below 0.05 are common, also among leading experts.",
                "Information is larger for narrower ranges. It compares experts within this study "
                "only. The combined score is calibration times information.",
                "The scores measure how well you state your uncertainty, and not how much you "
                "know. That skill improves with practice.",
            ],
        ),
    ]


def _list_findings(feedback: Feedback, score: Score) -> list[str]:
    counts, levels = feedback.counts, feedback.levels
    total, (low, high) = sum(counts), (format_level(levels[index]) for index in (0, -1))
    inside, expected = sum(counts[1:-1]), total * (levels[-1] - levels[0])
    sentences = [
        f"You answered {format_count(total, 'seed')}. The realisation lay between your {low} and "
        f"{high} "
        f"values for {inside} of them; for a perfectly calibrated expert that would be about "
        f"{expected:.0f}. It was lower for {counts[0]} and higher for {counts[-1]}."
    ]
    verdict = "The realisations agree with the probabilities that you stated."
    if score.calibration < _SIGNIFICANT:
        verdict = "The realisations depart from your probabilities more than chance would explain."
        if inside < expected - 1:
            verdict += " Wider ranges would have served you better."
    sentences.append(f"Your calibration is {score.calibration:.2g}. {verdict}")
    if 0.5 in levels:
        above_median_count = sum(counts[levels.index(0.5) + 1 :])
        if abs(2 * above_median_count - total) > 2 * total**0.5:
            direction, side = (
                ("low", "above") if 2 * above_median_count > total else ("high", "at or below")
            )
            sentences.append(
                f"You tended to estimate too {direction}: "
                f"{max(above_median_count, total - above_median_count)} of the {total} "
                f"realisations were {side} your 50% value."
            )
    information = f"Your information is {score.information:.3g}."
    if group := feedback.group_score:
        information += f" That of the whole group, pooled, is {group.information:.3g}."
    sentences.append(information)
    if feedback.weight:
        share = f"{feedback.weight:.0%}" if feedback.weight >= 0.01 else "less than 1%"
        sentences.append(f"Your answers have {share} of the weight in the study's result.")
    elif feedback.weight == 0:
        sentences.append(
            "Your answers have no weight in the study's result. That is usual: the method often "
            "rests on a few experts. Your answers still helped to set the range of each question."
        )
    return sentences


def _build_score_section(feedback: Feedback, score: Score) -> Section:
    scores = {"You": score, "The group, with equal weights": feedback.group_score}
    table = pd.DataFrame(
        [
            (assessor, each.calibration, each.information, each.calibration * each.information)
            for assessor, each in scores.items()
            if each
        ],
        columns=["who", "calibration", "information", "combined"],
    )
    seeds = [line for line in feedback.lines if line.bin >= 0]
    expected = np.diff([0, *feedback.levels, 1]) * len(seeds)
    bins = Chart(
        "Where the realisations fell among your quantiles",
        "Interval of your answer",
        "Seeds",
        [
            Series("Found", feedback.counts, style="bars"),
            Series("If perfectly calibrated", expected, style="bars", colour="muted"),
        ],
        feedback.intervals,
    )
    edges = [
        Series(f"Your {format_level(x)}", [100 * x] * len(seeds), style="dashes", colour="muted")
        for x in dict.fromkeys((feedback.levels[0], feedback.levels[-1]))
    ]
    positions = Chart(
        "Each realisation as a percentile of your answer",
        "Question",
        "Percentile",
        [Series("Realisation", [100 * line.position for line in seeds], colour="accent"), *edges],
        [f"{line.number} {line.label}".strip() for line in seeds],
        y_range=(0, 100),
    )
    meaning = (
        "Higher is better in every score. For a well calibrated expert the bars are about equal "
        "in each pair, and the points scatter evenly from 0 to 100."
    )
    return Section("scores", "Scores", meaning, table, [bins, positions])


def _build_answer_section(feedback: Feedback, lines: list[Line], seeds: bool) -> Section:
    names = [format_level(level) for level in feedback.levels]
    columns: dict[str, Sequence[object]] = {"No.": [line.number for line in lines]}
    for title, texts in (
        ("label", [line.label for line in lines]),
        ("question", [line.question for line in lines]),
        ("unit", [line.unit for line in lines]),
    ):
        if any(texts):
            columns[title] = texts
    typed_names = dict.fromkeys(name for line in lines for name in line.typed)
    for name in typed_names:
        columns[f"your {name.replace('_', ' ')}"] = [line.typed.get(name) for line in lines]
    prefix = "standardised" if "confidence" in typed_names else "your"
    for index, name in enumerate(names):
        columns[f"{prefix} {name}"] = [
            line.answer[index] if line.answer else None for line in lines
        ]
    if seeds:
        interval_labels = [*feedback.intervals, "not answered"]
        columns["realisation"] = [line.realisation for line in lines]
        columns["it fell"] = [interval_labels[line.bin] for line in lines]
    meaning = (
        "Your answers beside the true values." if seeds else "Your answers to the open questions."
    )
    if "confidence" in typed_names:
        meaning += " Standardising stretches every expert's range to the same confidence."
    if any(line.group for line in lines):
        meaning += f" {_GROUP}"
        for index, name in enumerate(names):
            columns[f"group {name}"] = [line.group[index] if line.group else None for line in lines]
    title = "Seeds" if seeds else "Targets"
    return Section(title.lower(), title, meaning, pd.DataFrame(columns))
