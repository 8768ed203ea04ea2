"""A section's table as readers see it. The workbook and the Word report both render this."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum
from typing import NamedTuple

import pandas as pd

from sejxl.output.numbers import get_number_format
from sejxl.output.report import Colour, ColumnStyle, Section
from sejxl.output.values import Value, to_plain_rows


class DisplayRow(NamedTuple):
    values: Sequence[Value]
    number_format: str = ""
    colour: Colour | None = None
    group: str = ""


@dataclass(frozen=True)
class DisplayTable:
    """`totals` has a row for each group and then, unless there is one group, a row for all."""

    header: Sequence[str]
    rows: Sequence[DisplayRow]
    totals: Sequence[DisplayRow]
    number_formats: Sequence[str]
    is_numeric: Sequence[bool]

    def get_number_format(self, row: DisplayRow, column: int, value: float) -> str:
        row_format = "" if isinstance(value, int) else row.number_format  # counts keep their own
        return self.number_formats[column] or row_format or get_number_format(value)


def build_display_table(section: Section, names: Sequence[str] = ()) -> DisplayTable:
    """Apply the section's styles to the columns in `names`, or to all; absent ones are skipped."""
    frame = pd.DataFrame() if section.table is None else section.table
    all_names = [str(name) for name in frame.columns]
    id_indices = range(
        len(all_names) if section.ids_from is None else section.ids_from, len(all_names)
    )
    if section.captions:
        frame = pd.concat([frame, pd.DataFrame(section.captions).set_axis(frame.index)], axis=1)
        all_names += section.captions
    columns = list(zip(*to_plain_rows(frame), strict=True)) or [()] * len(all_names)
    # A caption replaces the column of its name.
    index_by_name = {name: x for x, name in enumerate(all_names) if x not in id_indices}
    indices = [index_by_name[name] for name in names or index_by_name if name in index_by_name]
    indices += id_indices

    header, values, number_formats, total_mask = [], [], [], []
    for index in indices:
        name, column = all_names[index], columns[index]
        style = (
            ColumnStyle(name) if index in id_indices else section.styles.get(name, ColumnStyle())
        )
        header.append(style.heading or format_heading(name))
        has_labels = style.labels or bool in set(map(type, column))
        values.append([_get_label(value, style) for value in column] if has_labels else column)
        number_formats.append(_get_column_format(style, values[-1], section.heat_map))
        total_mask.append(style.has_total)

    colours: list[Colour | None] = [None] * len(frame)
    for name, style in section.styles.items():
        if style.colours and name in index_by_name:
            pairs = zip(columns[index_by_name[name]], colours, strict=True)
            colours = [style.colours.get(str(value), colour) for value, colour in pairs]
    blanks = [""] * len(frame)
    groups = (
        columns[index_by_name[section.group_by]] if section.group_by in index_by_name else blanks
    )
    row_formats = section.row_formats or blanks
    rows = list(map(DisplayRow, zip(*values, strict=True), row_formats, colours, map(str, groups)))
    is_numeric = [bool(set(map(type, column)) - {str}) for column in values]
    return DisplayTable(header, rows, _compute_totals(rows, total_mask), number_formats, is_numeric)


def format_heading(name: str) -> str:
    return name[:1].upper() + name[1:].replace("_", " ")


def _get_label(value: Value, style: ColumnStyle) -> Value:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return style.labels.get(value, value) if isinstance(value, str) else value


def _get_column_format(style: ColumnStyle, column: Sequence[Value], is_heat_map: bool) -> str:
    if style.number_format == "shared":
        magnitudes = [abs(value) for value in column if isinstance(value, float)]
        return get_number_format(max(*magnitudes, 0.1)) if magnitudes else ""
    return style.number_format or ("0.00" if is_heat_map else "")


def _compute_totals(rows: Sequence[DisplayRow], total_mask: Sequence[bool]) -> list[DisplayRow]:
    if not any(total_mask) or not rows:
        return []
    groups: dict[str, list[DisplayRow]] = {}
    for row in rows:
        groups.setdefault(row.group, []).append(row)
    parts = [*groups.items(), ("", list(rows))] if len(groups) > 1 else [("", list(rows))]
    totals = []
    for group, members in parts:
        values: list[Value] = [
            fsum(x for row in members if not isinstance(x := row.values[index], str))
            if has_total
            else ""
            for index, has_total in enumerate(total_mask)
        ]
        values[0] = values[0] if total_mask[0] else f"Total, {group}" if group else "Total"
        totals.append(DisplayRow(values, group=group))
    return totals
