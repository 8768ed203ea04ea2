"""Invented studies of any size, as tables of rows."""

from pathlib import Path
from typing import Any

import numpy as np
import xlsxwriter

from benchmarks.ranking import simulate_rows

Tables = dict[str, list[list[Any]]]


def generate_elicitation(
    experts: int = 12, seeds: int = 12, targets: int = 15, seed: int = 0
) -> Tables:
    rng = np.random.default_rng(seed)
    names = [f"S{n}" for n in range(1, seeds + 1)] + [f"T{n}" for n in range(1, targets + 1)]
    true_values = rng.uniform(1, 7, len(names))
    medians = true_values + rng.normal(0, 0.3, (experts, len(names)))
    width = rng.uniform(0.1, 0.7, (experts, 1)) * rng.uniform(0.7, 1.3, medians.shape)
    answers = np.exp(medians[..., None] + width[..., None] * [-1, 0, 1]).round(2).tolist()
    items = [
        [
            name,
            round(float(np.exp(value)), 2) if index < seeds else None,
            "uni" if index % 3 else "log",
        ]
        for index, (name, value) in enumerate(zip(names, true_values, strict=True))
    ]
    rows = [
        [f"E{expert + 1}", name, *answers[expert][index]]
        for expert in range(experts)
        for index, name in enumerate(names)
    ]
    return {
        "Answers": [["expert", "item", "5%", "50%", "95%"], *rows],
        "Items": [["item", "realisation", "scale"], *items],
    }


def generate_dependence(experts: int = 12, variables: int = 8) -> Tables:
    rng = np.random.default_rng(0)
    arcs = [(child, parent) for child in range(variables) for parent in range(child)[-2:]]
    true_values = rng.uniform(-0.6, 0.6, len(arcs))
    columns = ["child", "parent", "method", "answer"]

    def build_rows(values: Any) -> list[list[Any]]:
        return [
            [f"X{child}", f"X{parent}", "conditional", round(float(value), 2)]
            for (child, parent), value in zip(arcs, values, strict=True)
        ]

    answers = [
        [f"E{expert + 1}", model, *row]
        for expert in range(experts)
        for model in ("seed", "target")
        for row in build_rows(np.clip(true_values + rng.normal(0, 0.15, len(arcs)), -0.9, 0.9))
    ]
    return {
        "Arcs": [["expert", "model", *columns], *answers],
        "Reference": [columns, *build_rows(true_values)],
    }


def generate_review(proposals: int = 250, reviewers: int = 66) -> Tables:
    rng = np.random.default_rng(0)
    header, *marks = simulate_rows(proposals, reviewers)
    rows = [
        [proposal, reviewer, round(mark + rng.normal(), 1), stage, criterion]
        for proposal, reviewer, mark in marks
        for stage in ("before", "after")
        for criterion in ("science", "impact")
    ]
    return {
        "Marks": [[*header, "stage", "criterion"], *rows],
        "Criteria": [["criterion", "weight", "threshold"], ["science", 2, 12], ["impact", 1, 10]],
        "Settings": [["best", "high"], ["stage", "after"], ["budget", proposals // 8]],
    }


def write_workbook(path: Path, tables: Tables) -> Path:
    with xlsxwriter.Workbook(path) as workbook:
        for name, rows in tables.items():
            sheet = workbook.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return path
