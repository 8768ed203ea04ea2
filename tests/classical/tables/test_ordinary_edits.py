"""An ordinary edit gives the clean panel, or an error whose line restores it."""

from copy import deepcopy
from random import Random

import pytest

from tests.classical.tables.sheets import (
    describe_panel,
    list_messages,
    list_offered_mappings,
    read_sheets,
)

EXPERTS = ("Ana", "Ben", "Cleo", "Dirk")
ITEMS = ("Rain", "Wind", "Depth", "Load", "Cost")
LEVELS = ("5%", "50%", "95%")


def build_sheets(rng, layout):
    centres = {item: rng.uniform(20, 500) for item in ITEMS}
    answers = {
        (expert, item): [
            round(centres[item] * rng.uniform(*x), 2) for x in ((0.3, 0.8), (0.85, 1.2), (1.3, 2))
        ]
        for expert in EXPERTS
        for item in ITEMS
    }
    long = [[*key, *values] for key, values in answers.items()]
    main = {
        "answer": {"Answers": [["expert", "item", *LEVELS], *long]},
        "quantile": {
            "Answers": [
                ["expert", "item", "quantile", "value"],
                *(
                    [*key, *x]
                    for key, values in answers.items()
                    for x in zip(LEVELS, values, strict=True)
                ),
            ]
        },
        "expert": {
            "Answers": [
                ["expert", *(f"{item} - {x}" for item in ITEMS for x in LEVELS)],
                *([name, *(x for item in ITEMS for x in answers[name, item])] for name in EXPERTS),
            ]
        },
        "sheet": {
            name: [["item", *LEVELS], *(row[1:] for row in long if row[0] == name)]
            for name in EXPERTS
        },
    }[layout]
    items = [
        [x, round(centres[x], 1) if x != "Cost" else None, "log" if x == "Wind" else "uni"]
        for x in ITEMS
    ]
    experts = [[name, "no" if name == "Dirk" else "yes"] for name in EXPERTS]
    return main | {
        "Items": [["item", "realisation", "scale"], *items],
        "Experts": [["expert", "include"], *experts],
    }


# Each edit changes `sheets`, and returns the true meaning of every name that it introduced.
def add_sheet(sheets, name, rng):
    sheets["Minutes"] = rng.choice(
        [[["We met on Monday"]], [["cost", "euros"], ["Room", 120], ["Lunch", 80]]]
    )
    return {"Minutes": "ignore"}


def add_column(sheets, name, rng):
    header, make_cell = rng.choice(
        [
            ("Notes", lambda: "fine"),
            ("Minutes taken", lambda: rng.randint(1, 9)),
            ("Checked", lambda: "yes"),
            ("Guess", lambda: rng.uniform(1, 900)),
            ("Year", lambda: 2024),
        ]
    )
    index = rng.randint(0, len(sheets[name][0]))
    for number, row in enumerate(sheets[name]):
        row.insert(index, make_cell() if number else header)
    return {header: "ignore"}


def add_row(sheets, name, rng):
    rows = sheets[name]
    index, added = rng.choice(
        [
            (0, [["Flood study"], []]),
            (2, [[]]),
            (3, [rows[0]]),
            (len(rows), [[], ["Source: the workshop"]]),
        ]
    )
    rows[index:index] = added
    return {}


def add_summary_row(sheets, name, rng):
    label, rows = rng.choice(["Total", "Average"]), sheets[name]
    rows.append([label, *(x + 1 if isinstance(x, float) else None for x in rows[1][1:])])
    return {label: "ignore"}


def rename_header(sheets, name, rng):
    header = sheets[name][0]
    index = rng.randrange(len(header))
    original, header[index] = header[index], rng.choice(["Spalte", "col x"])
    meaning = {"quantile": "level"}.get(original, original)
    return {header[index]: meaning}


def split_table(sheets, name, rng):
    rows, other = sheets[name], rng.choice(["Late", f"{name} (2)", "Sheet7"])
    index = rng.randrange(4, len(rows), 3) if len(rows) > 6 else 3  # between whole answers
    sheets[name], sheets[other] = rows[:index], [rows[0], *rows[index:]]
    return {other: name}


def add_hidden_copy(sheets, name, rng):
    sheets["Old hidden"] = deepcopy(sheets[name])
    return {"Old hidden": "ignore"}


def rename_like_a_summary(sheets, name, rng):
    label = rng.choice(["Sum", "Total", "Max", "Mean"])
    for title in list(sheets):
        rows = sheets.pop(title)
        sheets[label if title == "Ben" else title] = [
            [label if x == "Ben" else x for x in row] for row in rows
        ]
    return {label: "Answers" if label in sheets else "expert"}


EDITS = (
    add_sheet,
    add_column,
    add_row,
    add_summary_row,
    rename_header,
    split_table,
    add_hidden_copy,
    rename_like_a_summary,
)


def check_edit(edit, layout, seed):
    rng = Random(seed)
    sheets = build_sheets(rng, layout)
    clean = deepcopy(sheets)
    # Half of one expert's sheet under another name would be another expert.
    name = rng.choice([x for x in sheets if edit is not split_table or x not in EXPERTS])
    meanings, mapping = edit(sheets, name, rng), {}
    if "include" in meanings.values():  # an unknown column of yes and no gets a warning
        assert any(
            f'"{key}" holds yes and no' in x
            for key in meanings
            for x in list_messages(sheets, "warning")
        )
        mapping = meanings
    elif errors := list_messages(sheets):
        assert any(key in message for key in meanings for message in errors), errors
        offers = [x for message in errors for x in list_offered_mappings(message)]
        if " - " in str(*meanings.values()):  # a mapping cannot give a column its item
            return
        mapping = next((x for x in offers if x.items() <= meanings.items()), None)
        assert mapping, errors
    expected, actual = read_sheets(clean).panel, read_sheets(sheets, mapping=mapping).panel
    if edit is rename_like_a_summary:
        order = sorted(
            range(3), key=lambda x: actual.experts[x] if actual.experts[x] in EXPERTS else "Ben"
        )
        actual, expected = actual.answers[order].tolist(), expected.answers.tolist()
        assert actual == expected
    else:
        assert describe_panel(actual) == describe_panel(expected)


@pytest.mark.parametrize("layout", ["answer", "quantile", "expert", "sheet"])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_harmless(edit, layout):
    check_edit(edit, layout, 0)


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["answer", "quantile", "expert", "sheet"])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_harmless_for_many_seeds(edit, layout):
    for seed in range(1, 25):
        check_edit(edit, layout, seed)
