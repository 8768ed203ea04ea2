"""Read sheets without a file, and follow the lines that errors offer."""

import re

import numpy as np

from sejxl.classical.tables.reader import read_elicitation
from sejxl.io.grid import Grid
from sejxl.study.assembly import assemble_studies
from sejxl.study.check import find_problems
from sejxl.study.table_names import match_table_name


def load_sheets(sheets, **settings):
    """A sheet whose name ends in "hidden" is hidden."""
    grids = [
        Grid(rows, sheet=name, is_hidden=name.endswith("hidden")) for name, rows in sheets.items()
    ]
    (study,) = assemble_studies("study", [(x, match_table_name(x.name)) for x in grids], settings)
    return study


def read_sheets(sheets, **settings):
    return load_sheets(sheets, **settings).read_validated(read_elicitation)


def list_messages(sheets, level="error", **settings):
    return [str(x) for x in find_problems(load_sheets(sheets, **settings)) if x.level == level]


def list_offered_mappings(message):
    lines = re.findall(r'(?:--map "[^"]*" )+', message)
    return [dict(re.findall(r'--map "([^"]*)=([^"=]*)"', line)) for line in lines]


def describe_panel(panel):
    """Return everything that results depend on, in a form that compares with ==."""
    return {
        name: repr(np.asarray(x).tolist() if isinstance(x, np.ndarray) else x)
        for name, x in vars(panel).items()
    }
