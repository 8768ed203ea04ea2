"""Validate Answers, Items and Experts, and build the panel."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from sejxl.classical import limits
from sejxl.classical.numerics.panel import Panel
from sejxl.classical.numerics.ties import spread_ties
from sejxl.classical.options import ClassicalOptions
from sejxl.classical.tables.answers import Answers, AnswerValidator
from sejxl.classical.tables.columns import FOUR_STEP
from sejxl.classical.tables.experts import Experts, parse_groups, read_experts
from sejxl.classical.tables.items import Item
from sejxl.classical.tables.rows import AnswerRows, parse_rows, read_rounds
from sejxl.classical.tables.unused_columns import reject_unused_facts
from sejxl.core.arrays import Bools, Floats, Ints
from sejxl.core.errors import InputError, Problems
from sejxl.core.formatting import format_count, format_list
from sejxl.core.limits import check_limit
from sejxl.io.grid import is_blank
from sejxl.study.model import Study
from sejxl.tables.levels import format_level


@dataclass(frozen=True, eq=False)
class Elicitation:
    """An elicitation's validated answers, and the texts of its included items."""

    panel: Panel  # what is analysed: the included experts, with any ties spread
    everyone: Panel  # all experts, as they answered
    included: Bools  # over `everyone`
    questions: tuple[str, ...]
    units: tuple[str, ...]
    labels: tuple[str, ...]
    sections: tuple[str, ...]
    backgrounds: tuple[str, ...]
    rounds: tuple[tuple[int, Panel], ...]  # `panel` after each round; empty if there is only one
    # (E, I, 4) over `everyone`: lowest, best, highest, and the confidence as a fraction.
    four_step: Floats | None
    locate_answer: Callable[[int, int], str]  # by expert and item of `panel`
    locate_realisation: Callable[[int], str]


def read_panel(study: Study) -> Panel:
    return study.read_validated(read_elicitation).panel


def read_items(study: Study) -> list[Item]:
    """Return the included items in the listed order. The study may have no answers yet."""
    problems = Problems()
    rows = parse_rows(study, problems)
    read_experts(study, rows.experts, problems)
    rows.facts.validate_values(require_realisations=False)
    items = rows.facts.list_items()
    problems.raise_errors()
    return [items[index] for index in list_item_order(rows) if rows.facts.included[index]]


def list_item_order(rows: AnswerRows) -> list[int]:
    """Return the items' indices as Items lists them, and then as Answers does."""
    listed: list[int] = []
    if roster := rows.item_roster:
        listed = roster.ids.find_indices(rows.facts.names)[np.argsort(roster.rows)].tolist()
    return [index for index in dict.fromkeys([*listed, *rows.items.tolist()]) if index >= 0]


def read_elicitation(study: Study, problems: Problems) -> Elicitation:
    study.require_table("Answers")
    rows, options = parse_rows(study, problems), study.get_options(ClassicalOptions)
    facts, source = rows.facts, rows.table.source
    if not rows.has_answer.any():
        raise InputError.from_location(source, "there are no answers yet.")
    experts = _add_groups(read_experts(study, rows.experts, problems), rows, problems)
    if not experts.ids or not facts.names:
        problems.raise_errors()
    facts.validate_values(require_realisations=True)
    branches, rounds = facts.read_branches(), read_rounds(rows, problems)
    round_numbers = np.unique(rounds[rows.has_answer]).tolist() if "round" in rows.table else [1]
    cell_count = len(experts.ids) * len(facts.names) * len(rows.columns) * len(round_numbers)
    check_limit(limits.PANEL_CELLS, cell_count, "experts times items times quantiles times rounds")
    reject_unused_facts(rows, problems)
    is_analysed = np.append(experts.included, True)[rows.experts.codes]
    answers = AnswerValidator(rows, is_analysed, options, problems).validate_rows(rounds)
    for table, mask in (("Experts", experts.included), ("Items", facts.included)):
        if not mask.any():
            problems.add_error(table, f"every {table[:-1].lower()} is switched off.")
    if not problems.has_errors and not (answers.is_valid & is_analysed).any():
        problems.add_error(source, "there is no complete answer yet.")
    problems.raise_errors()

    # Switching off is the same as deleting, so whoever has no row left is no expert.
    kept_rows = rows.has_answer & rows.included & facts.included[rows.items]
    expert_mask = np.bincount(rows.experts.codes[kept_rows], minlength=len(experts.ids)) > 0
    item_mask = facts.included.copy()
    if not rows.item_roster and not rows.included.all():
        item_mask &= np.isin(np.arange(len(item_mask)), rows.items[rows.included])
    item_indices, included = np.flatnonzero(item_mask).tolist(), experts.included[expert_mask]
    empty_panel = Panel(
        experts.ids,
        tuple(facts.names),
        answers.levels,
        np.empty((len(experts.ids), len(facts.names), 0)),
        *facts.arrays,
        experts.weights,
        groups=experts.groups,
        branches=tuple(branches) if any(compress(branches, item_mask)) else (),
    )
    is_whole = expert_mask.all() and item_mask.all()
    empty_panel = empty_panel if is_whole else empty_panel.select_subset(expert_mask, item_mask)
    usable = _select_usable_rows(rows, answers.is_valid, is_analysed, rounds, problems)

    def find_sources(last_round: int) -> Ints:
        """Return the row (E, I) of each latest answer, or -1."""
        sources = np.full((len(experts.ids), len(facts.names)), -1)
        for number in (x for x in round_numbers if x <= last_round):
            indices = np.flatnonzero(usable & (rounds == number))
            sources[rows.experts.codes[indices], rows.items[indices]] = indices
        return sources if is_whole else sources[expert_mask][:, item_mask]

    sources = find_sources(round_numbers[-1])
    analysed_sources = sources[included]

    def locate_answer(expert: int, item: int) -> str:
        return rows.locate_cell(int(analysed_sources[expert, item]), rows.columns[0])

    def select_analysed(panel: Panel) -> Panel:
        return (
            panel if included.all() else panel.select_subset(included, np.arange(len(panel.items)))
        )

    everyone = _fill_panel(empty_panel, answers, sources)
    panels = [
        select_analysed(_fill_panel(empty_panel, answers, find_sources(x)))
        for x in round_numbers[:-1]
    ]
    panels.append(select_analysed(everyone))
    if options.ties == "spread":
        tied, panels = panels[-1], list(map(spread_ties, panels))
        _report_spread_ties(tied, panels[-1], locate_answer, problems)
    questions, units, labels, sections, backgrounds = (
        tuple(compress(facts.get_texts(x), item_mask))
        for x in ("question", "unit", "label", "section", "background")
    )
    return Elicitation(
        *(panels[-1], everyone, included),
        *(questions, units, labels, sections, backgrounds),
        rounds=tuple(zip(round_numbers, panels, strict=True)) if len(panels) > 1 else (),
        four_step=_gather_rows(answers.four_step, sources),
        locate_answer=locate_answer,
        locate_realisation=lambda item: facts.locate_cell("realisation", item_indices[item]),
    )


def _add_groups(experts: Experts, rows: AnswerRows, problems: Problems) -> Experts:
    """Take groups from a column beside the answers, where Experts gives none."""
    if experts.groups or "group" not in rows.table:
        return experts
    cells: dict[int, object] = {}
    for row, (code, cell) in enumerate(
        zip(rows.experts.codes.tolist(), rows.table["group"], strict=True)
    ):
        if code >= 0 and not is_blank(cell) and cells.setdefault(code, cell) != cell:
            message = "this column is not used, because an expert has different groups in it."
            problems.add_warning(rows.locate_cell(row, "group"), message)
            return experts
    return replace(experts, groups=parse_groups(list(map(cells.get, range(len(experts.ids))))))


def _select_usable_rows(
    rows: AnswerRows, is_valid: Bools, is_analysed: Bools, rounds: Ints, problems: Problems
) -> Bools:
    """A seed counts only in the first round that asked it: later, the group's answer is known."""
    if "round" not in rows.table:
        return is_valid
    first_rounds = np.full(len(rows.facts.names), rounds.max())
    np.minimum.at(first_rounds, rows.items[is_valid & is_analysed], rounds[is_valid & is_analysed])
    is_seed = ~np.isnan(rows.facts.arrays[0])
    is_late = is_valid & is_seed[rows.items] & (rounds > first_rounds[rows.items])
    if count := int(np.count_nonzero(is_late & is_analysed)):
        problems.add_warning(
            rows.table.locate_cell(int(np.argmax(is_late & is_analysed)), "round"),
            "seeds count only in the first round that asked them; not used: "
            f"{format_count(count, 'later answer')}.",
        )
    return np.asarray(is_valid & ~is_late)


def _gather_rows(values: Floats | None, sources: Ints) -> Floats | None:
    """Return `values` by expert and item; None if no answer has any."""
    if values is None:
        return None
    gathered = np.where(sources[:, :, None] < 0, np.nan, values[sources])
    return None if np.isnan(gathered).all() else gathered


def _fill_panel(panel: Panel, answers: Answers, sources: Ints) -> Panel:
    quantiles = np.ascontiguousarray(answers.quantiles)[sources]
    quantiles[sources < 0] = np.nan
    return replace(panel, answers=quantiles, limits=_gather_rows(answers.limits, sources))


def _report_spread_ties(
    tied: Panel, spread: Panel, locate_answer: Callable[[int, int], str], problems: Problems
) -> None:
    for expert, item in np.argwhere(
        (np.abs(spread.answers - tied.answers) > 0).any(axis=2)
    ).tolist():
        before, after = (
            format_list(
                (f"{x:.10g}" for x in each.answers[expert, item] if x == x), limits.QUANTILES
            )
            for each in (tied, spread)
        )
        message = f"equal quantiles were spread: {before} became {after}."
        problems.add_warning(locate_answer(expert, item), message)


def describe_contents(study: Study) -> str:
    elicitation = study.read_validated(read_elicitation)
    panel, seed_count = elicitation.panel, int(elicitation.panel.seeds.sum())
    counts = {
        "expert": len(panel.experts),
        "seed": seed_count,
        "target": len(panel.items) - seed_count,
    }
    counts |= {"round": len(elicitation.rounds)} if elicitation.rounds else {}
    return ", ".join(format_count(count, noun) for noun, count in counts.items())


def rename_experts(elicitation: Elicitation, get_code: Callable[[str], str]) -> Elicitation:
    def rename_panel(panel: Panel) -> Panel:
        return replace(panel, experts=tuple(map(get_code, panel.experts)))

    panel = rename_panel(elicitation.panel)
    return replace(
        elicitation,
        panel=panel,
        everyone=rename_panel(elicitation.everyone),
        rounds=tuple((number, rename_panel(each)) for number, each in elicitation.rounds),
        # A cell's address can name the expert's sheet or file.
        locate_answer=lambda x, item: f"Expert {panel.experts[x]}, item {panel.items[item]}",
        locate_realisation=lambda item: f"Item {panel.items[item]}",
    )


def tabulate_four_step(elicitation: Elicitation) -> pd.DataFrame:
    """Return the analysed four-step answers as given, and their standardised quantiles."""
    panel, raw = elicitation.panel, elicitation.four_step
    raw = np.full((*panel.answered.shape, 4), np.nan) if raw is None else raw[elicitation.included]
    experts, items = np.nonzero(~np.isnan(raw[:, :, 0]))
    columns = [*FOUR_STEP, *map(format_level, panel.levels)]
    frame = pd.DataFrame(
        np.hstack([raw[experts, items], panel.answers[experts, items]]), columns=columns
    )
    frame.insert(0, "item", [panel.items[index] for index in items])
    frame.insert(0, "expert", [panel.experts[index] for index in experts])
    return frame
