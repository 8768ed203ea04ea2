"""The template model: input sheets, and blocks of live results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sejxl.core.options import get_option_defaults, get_option_rules
from sejxl.io.grid import Grid, Rows
from sejxl.tables.setting_values import format_setting


@dataclass(frozen=True)
class Column:
    """An input column. `help` appears when its header is selected.

    Entries are limited to `choices`, or offered from the first column of the table `ids_from`,
    or, with `number`, must be numbers. A `text` column keeps ids such as 1-2 from becoming dates.
    """

    name: str
    help: str = ""
    width: float = 12
    choices: Sequence[str] = ()
    ids_from: str = ""
    number: bool = False
    text: bool = False
    wrap: bool = False


@dataclass(frozen=True)
class Block:
    """A live result: one formula, with a reserved range for hosts without dynamic arrays.

    Every table of the template that the function takes is passed to it. `arguments` gives the
    others by name: a value, the name of a table as a `TableReference`, or None to leave one out.
    The note under the title is `note`, or what the formula `meaning` returns, or the block's
    error message.
    """

    title: str
    function: str
    note: str = ""
    arguments: Mapping[str, object] = field(default_factory=dict)
    rows: int = 101
    columns: int = 0  # by default, as many as the stored result has
    widths: Sequence[float] = ()  # minimum widths of the first columns; all fit the stored result
    heat_map: bool = False
    boolean_columns: Sequence[str] = ()  # shown as yes and no, since LibreOffice gets 1 and 0
    meaning: "Block | None" = None


@dataclass(frozen=True)
class TableReference:
    """A block's argument that is one of the template's tables."""

    name: str


@dataclass(frozen=True)
class InputSheet:
    """A table on the sheet of its name, with the header in row 1 and the defined name SEJ.Table.

    The name grows with the rows, and with up to `spare_columns` more columns. `highlights` are
    (column name, formula for that column's cell in row 2). A block `beside` the table has its
    header in row 1 too, so its rows line up with the table's.
    """

    table: str
    columns: Sequence[Column]
    rows: Rows = ()
    highlights: Sequence[tuple[str, str]] = ()
    spare_columns: int = 30
    beside: Block | None = None

    @property
    def grid(self) -> Grid:
        return Grid([[column.name for column in self.columns], *self.rows], sheet=self.table)


@dataclass(frozen=True)
class LiveSheet:
    """Bands of blocks from the top down; the blocks of one band stand side by side.

    A result that can grow without bound belongs in the last band, so that it can spill in Excel.
    """

    name: str
    bands: Sequence[Sequence[Block]]


@dataclass(frozen=True)
class Template:
    """`read_me` is headings with their paragraphs. `settings` overrides or adds to defaults."""

    options_type: type
    title: str
    read_me: Sequence[tuple[str, Sequence[str]]]
    inputs: Sequence[InputSheet]
    results: Sequence[LiveSheet]
    settings: Mapping[str, object] = field(default_factory=dict)

    @property
    def settings_sheet(self) -> InputSheet:
        values = get_option_defaults(self.options_type) | {**self.settings}
        rules = get_option_rules(self.options_type)
        return InputSheet(
            "Settings",
            [
                Column("name", width=24),
                Column("value", width=18),
                Column("meaning", width=90, wrap=True),
            ],
            [
                [name, format_setting(value), rules[name].help if name in rules else None]
                for name, value in values.items()
            ],
            spare_columns=0,
        )

    @property
    def tables(self) -> dict[str, Grid]:
        return {sheet.table: sheet.grid for sheet in (*self.inputs, self.settings_sheet)}


CHECK_SHEET = LiveSheet(
    "Check",
    [
        [
            Block(
                "Check",
                "SEJ_CHECK",
                "An error stops the results. A warning does not, but is worth a look.",
                rows=201,
                widths=[10, 48, 100],
            )
        ]
    ],
)
WITHOUT_ADDIN = (
    "With and without the add-in",
    (
        "Sheets with a blue tab are for typing in, and rows added at the bottom are picked up. The "
        "results are live formulas, which need the sejxl add-in. Without it, Excel shows the saved "
        "values until it recalculates, and LibreOffice shows none.",
        "For a report with charts that anybody can open, save the workbook and give the command "
        '"sejxl run" its name.',
    ),
)
