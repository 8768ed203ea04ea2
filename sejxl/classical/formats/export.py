"""Export an elicitation to other programs, and report what their formats cannot hold."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from sejxl.classical.formats.anduryl import encode_anduryl_csv, encode_anduryl_json
from sejxl.classical.formats.excalibur import encode_excalibur
from sejxl.classical.formats.exchange import Exchange
from sejxl.classical.numerics.model import Model
from sejxl.classical.numerics.panel import Panel
from sejxl.classical.options import ClassicalOptions
from sejxl.classical.tables.columns import LIMITS
from sejxl.classical.tables.export import list_value_columns
from sejxl.classical.tables.reader import Elicitation, read_elicitation
from sejxl.core.errors import Problems
from sejxl.core.formatting import format_count, format_list
from sejxl.io.cells import to_text
from sejxl.study.export import StudyExport, list_distinct_ids
from sejxl.study.model import Study
from sejxl.study.operations import ExportFormat
from sejxl.study.registry import create_study
from sejxl.tables.setting_values import format_setting

_TABLES = ("Answers", "Items", "Experts")
_UNSUPPORTED_COLUMNS = (*LIMITS, "label", "background", "section", "branch_of", "total", "group")


def _declare_format(
    title: str,
    suffixes: tuple[str, ...],
    encode: Callable[[Exchange, Path, Problems], dict[Path, bytes]],
    lost_columns: tuple[str, ...] = (),
    kept_settings: tuple[str, ...] = (),
    **selectors: str,
) -> ExportFormat:
    def encode_export(export: StudyExport, path: Path) -> dict[Path, bytes]:
        grids = {name: export.tables[name].to_grid(name) for name in _TABLES}
        study = create_study(grids).with_settings(**export.settings)
        elicitation = study.with_settings(ties="spread").read_validated(read_elicitation)
        losses = list(_describe_losses(export, study, elicitation, lost_columns))
        if settings := [
            f"{name} = {to_text(format_setting(value))}"
            for name, value in export.settings.items()
            if name not in kept_settings
        ]:
            listed = format_list(settings, len(settings))
            losses.append(f"settings. For the same results, set these again: {listed}")
        for loss in losses:
            export.notes.add_warning("", f"{title} cannot hold {loss}.")
        return encode(_build_exchange(export, elicitation), path, export.notes)

    return ExportFormat(title, suffixes, encode_export, **selectors)


def _build_exchange(export: StudyExport, elicitation: Elicitation) -> Exchange:
    everyone = elicitation.everyone
    panel = everyone.select_subset(elicitation.included, np.ones(len(everyone.items), bool))
    indices = {item.casefold(): index for index, item in enumerate(panel.items)}
    items = [x.casefold() for x in list_distinct_ids(export.tables["Items"].get_column("item"))]
    experts = export.tables["Experts"].to_records()
    names = {to_text(record["expert"]).casefold(): record["name"] for record in experts}
    overshoot = export.settings.get("overshoot")
    return Exchange(
        panel,
        [indices[item] for item in items if item in indices],
        [to_text(names.get(expert.casefold())) for expert in panel.experts],
        elicitation.questions,
        elicitation.units,
        overshoot if isinstance(overshoot, float) else None,
    )


def _describe_losses(
    export: StudyExport, study: Study, elicitation: Elicitation, lost_columns: tuple[str, ...]
) -> Iterator[str]:
    panel, everyone, tables = elicitation.panel, elicitation.everyone, export.tables
    if others := [name for name in tables if name not in _TABLES and tables[name].rows]:
        yield f"other tables, so {format_list(others)} are left out"
    if excluded := [expert for expert in everyone.experts if expert not in panel.experts]:
        yield f"experts who are switched off, so these are left out: {format_list(excluded)}"
    respondents = {expert.casefold() for expert in everyone.experts}
    listed = list_distinct_ids(tables["Experts"].get_column("expert"))
    if absent := [expert for expert in listed if expert.casefold() not in respondents]:
        yield f"experts without answers, so these are left out: {format_list(absent)}"
    analysed = {item.casefold() for item in panel.items}
    listed = list_distinct_ids(tables["Items"].get_column("item"))
    if absent := [item for item in listed if item.casefold() not in analysed]:
        yield f"items that are switched off, so these are left out: {format_list(absent)}"
    for name in _TABLES:
        table = tables[name]
        unsupported = (*lost_columns, *_UNSUPPORTED_COLUMNS)
        lost = [x for x in table.canonical_columns if x in unsupported and table.has_values(x)]
        if lost := lost + table.extra_columns:
            effect = _describe_bounds_effect(panel, study) if {"min", "max"} & {*lost} else ""
            if set(LIMITS) & set(lost):
                effect = ". Without the limits, the results change"
            yield f"these columns of {name}: {format_list(lost, 20)}{effect}"
    if elicitation.four_step is not None:
        yield "four-step answers, so their standardised quantiles are written"
    end = 2 + len(list_value_columns(export))
    row_count = sum(row[2:end].count(None) < end - 2 for row in tables["Answers"].rows)
    if elicitation.rounds:
        yield "rounds, so each seed has its first answers and each target its latest"
    elif count := row_count - int(everyone.answered.sum()):
        yield (
            f"incomplete or switched-off answers, so {format_count(count, 'answer')} became "
            "unanswered"
        )
    items = {to_text(x["item"]).casefold(): x for x in tables["Items"].to_records()}
    targets = [item for item, is_seed in zip(panel.items, panel.seeds, strict=True) if not is_seed]
    if realised := [item for item in targets if items[item.casefold()]["realisation"] is not None]:
        yield f"the realisation of a target, so it is left out for {format_list(realised)}"


def _describe_bounds_effect(panel: Panel, study: Study) -> str:
    infinity = np.full(len(panel.items), np.inf)
    bounded, unbounded = (
        Model(each, study.get_options(ClassicalOptions)).expert_scores.information_all
        for each in (panel, replace(panel, lower=-infinity, upper=infinity))
    )
    change = np.nanmax(np.abs(unbounded - bounded) / np.maximum(bounded, 1e-12))
    if change < 1e-12:
        return ". The scores do not depend on them"
    return f". Without the bounds, the experts' information changes by up to {change * 100:.2g}%"


_BASIC_LOSSES = ("name", "weight", "min", "max")
EXPORT_FORMATS = (
    _declare_format("EXCALIBUR", (".dtt", ".rls"), encode_excalibur, (*_BASIC_LOSSES, "unit")),
    _declare_format(
        "Anduryl's JSON", (".json",), encode_anduryl_json, (), ("overshoot",), program="anduryl"
    ),
    _declare_format(
        "Anduryl's CSV",
        (".csv",),
        encode_anduryl_csv,
        _BASIC_LOSSES,
        program="anduryl",
        stem_suffix="assessments",
    ),
)
