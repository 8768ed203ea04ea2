"""The answers of earlier rounds, and what of the group's may be shown to an expert."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import floor, inf, isfinite, log10

import numpy as np

from sejxl.classical.numerics.model import Model
from sejxl.classical.options import ClassicalOptions
from sejxl.classical.tables.export import list_value_columns
from sejxl.classical.tables.reader import read_elicitation
from sejxl.core.arrays import Floats
from sejxl.io.cells import parse_boolean, to_text
from sejxl.study.export import StudyExport, TableData
from sejxl.study.redaction import Redactor
from sejxl.study.registry import create_study

ROUND, REASONING, SHARE = "round", "reasoning", "share"
# From the pool of two, either expert could derive the other's answer.
MIN_GROUP_SIZE = 3

Record = dict[str, object]


@dataclass(frozen=True)
class GroupAnswer:
    """Rounded quantiles at `levels`: the pool's, and each expert's by case-folded id."""

    levels: Sequence[float]
    pooled: Sequence[float]
    by_expert: dict[str, list[float]]


def get_round(record: Record) -> int:
    text = to_text(record.get(ROUND))
    return int(text) if text.isdecimal() else 1


def get_key(record: Record) -> tuple[str, str]:
    return to_text(record["expert"]).casefold(), to_text(record["item"]).casefold()


def index_history(export: StudyExport) -> dict[tuple[str, str], list[Record]]:
    """Return the rows that have values, oldest first, by case-folded expert and item."""
    columns = list_value_columns(export)
    history: dict[tuple[str, str], list[Record]] = {}
    for record in sorted(export.tables["Answers"].to_records(), key=get_round):
        if any(record[name] is not None for name in columns):
            history.setdefault(get_key(record), []).append(record)
    return history


def get_last_round(export: StudyExport) -> int:
    return max((get_round(rows[-1]) for rows in index_history(export).values()), default=0)


def create_redactor(export: StudyExport) -> Redactor:
    names = export.tables["Experts"].get_column("name")
    return Redactor([*export.list_ids("expert"), *names], keep_lower_case=True)


def list_shared_reasoning(records: Iterable[Record], redactor: Redactor) -> list[str]:
    """List the reasoning that the analyst approved: `share` is yes, or the text to show."""
    texts = (
        to_text(record.get(SHARE) if is_approved is None else record.get(REASONING))
        for record in records
        if (is_approved := parse_boolean(record.get(SHARE))) is not False
    )
    return sorted({redactor.redact_text(text) for text in texts if text})


def compute_group_answers(export: StudyExport) -> dict[str, GroupAnswer]:
    """Pool with equal weights, by case-folded item, where enough experts answered.

    Realisations are removed first, since they would stretch the items' ranges.
    """
    items = export.tables["Items"]
    header = [name for name in items.canonical_columns if name not in ("type", "realisation")]
    blind_items = TableData.from_columns({name: items.get_column(name) for name in header})
    grids = replace(export, tables={**export.tables, "Items": blind_items}).to_grids()
    method = "quantile_mean" if export.settings.get("method") == "quantile_mean" else "equal"
    study = create_study(grids).with_settings(
        **export.settings | {"method": method}, mapping=export.mapping
    )
    panel = study.read_validated(read_elicitation).panel
    pooled = Model(panel, study.get_options(ClassicalOptions)).compute_quantiles(
        method, panel.levels
    )
    return {
        item.casefold(): GroupAnswer(
            panel.levels.tolist(),
            _round_quantiles(pooled[index]),
            {
                panel.experts[expert].casefold(): _round_quantiles(panel.answers[expert, index])
                for expert in np.flatnonzero(panel.answered[:, index])
            },
        )
        for index, item in enumerate(panel.items)
        if panel.answered[:, index].sum() >= MIN_GROUP_SIZE
    }


def _round_quantiles(quantiles: Floats) -> list[float]:
    """Round to three digits, or as many more as keep the quantiles well apart."""
    gaps = np.diff(quantiles, prepend=-inf, append=inf)
    steps = np.fmin(np.abs(quantiles) / 100, np.fmin(gaps[:-1], gaps[1:]) / 10)
    return [
        round(value, -floor(log10(step))) if step > 0 and isfinite(step) else value
        for value, step in zip(quantiles.tolist(), steps.tolist(), strict=True)
    ]
