"""A study: its tables and settings, validated on demand."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from types import SimpleNamespace
from typing import Any, Protocol, TypeVar

import pandas as pd

from sejxl.core.cache import is_caching, memoise
from sejxl.core.errors import InputError, Problem, Problems, SejError
from sejxl.core.options import Rules, get_option_defaults
from sejxl.io.grid import Grid
from sejxl.tables.context import LogEntry, ReadContext
from sejxl.tables.layout import TableSpec, read_table
from sejxl.tables.mapping import MappingPairs
from sejxl.tables.model import Table
from sejxl.tables.settings import read_overrides

T = TypeVar("T")
Reader = Callable[["Study", Problems], T]


class Schema(Protocol):
    """The declarations of the registered study kinds, as far as a study uses them."""

    @property
    def rules(self) -> Rules: ...

    @property
    def defaults(self) -> Mapping[str, object]: ...

    @property
    def tables(self) -> Mapping[str, TableSpec]: ...

    def parse_mapping(self, mapping: object) -> dict[str, str]: ...

    def to_frames(self, study: "Study") -> dict[str, pd.DataFrame]: ...


class TableSet(Mapping[str, Sequence[Grid]]):
    """Immutable grids by table name, with a cache of the readers' results for these grids."""

    def __init__(self, grids: Mapping[str, Grid | Sequence[Grid]]) -> None:
        lists = {name: [x] if isinstance(x, Grid) else x for name, x in grids.items()}
        filled = {name: [x for x in each if not x.is_empty] for name, each in lists.items()}
        self._grids = {name: each for name, each in filled.items() if each}
        self.cache: dict[object, tuple[Any, Problems]] = {}

    def __getitem__(self, name: str) -> Sequence[Grid]:
        return self._grids[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._grids)

    def __len__(self) -> int:
        return len(self._grids)


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """One study's tables and settings. `sejxl.read` and `sejxl.from_tables` create it.

    Attributes
    ----------
    name : str
        The name of the file, followed by the sheet's where a file holds several studies.
    settings
        Every setting as an attribute, with its default where it was not given.
    """

    name: str
    tables: TableSet
    schema: Schema
    setting_values: Mapping[str, object]
    source_problems: tuple[Problem, ...] = ()  # of the Settings table, and of the file as a whole
    source_log: tuple[LogEntry, ...] = ()  # the sheets that hold no table
    mapping: MappingPairs = ()

    def __repr__(self) -> str:
        return f"<Study {self.name!r} with {', '.join(self.tables)}>"

    @property
    def settings(self) -> Any:
        return SimpleNamespace(**{**self.schema.defaults, **self.setting_values})

    @property
    def changed_settings(self) -> dict[str, object]:
        """The settings that differ from their defaults, in order of declaration."""
        values = self.setting_values
        defaults = self.schema.defaults.items()
        return {name: values[name] for name, x in defaults if values.get(name, x) != x}

    def to_frames(self) -> dict[str, pd.DataFrame]:
        """Return the parsed tables in the template's layout, whatever the source's layout was.

        Returns
        -------
        dict of str to DataFrame
            By table name in lower case, as `sejxl.from_tables` accepts them.
        """
        return self.schema.to_frames(self)

    def get_options(self, options_type: type[T]) -> T:
        """Return the settings that `options_type` declares, as an instance of it."""
        names = get_option_defaults(options_type).keys() & self.setting_values.keys()
        return options_type(**{name: self.setting_values[name] for name in names})

    def with_settings(self, **settings: object) -> "Study":
        mapping = self.schema.parse_mapping(settings.pop("mapping", None))
        values = read_overrides(settings, self.schema.rules)
        if not values and not mapping:
            return self
        pairs = tuple((dict(self.mapping) | mapping).items())
        return replace(self, setting_values={**self.setting_values, **values}, mapping=pairs)

    def with_tables(self, grids: Mapping[str, Grid]) -> "Study":
        return replace(self, tables=TableSet({**self.tables, **grids}))

    def with_validated(self, reader: Reader[T], value: T) -> "Study":
        """Return a copy, with a cache of its own, in which `value` is the reader's result."""
        study = self.with_tables({})
        study.tables.cache[reader, self._input_settings, self.mapping] = value, Problems()
        return study

    def with_problems(self, problems: Iterable[Problem]) -> "Study":
        return replace(self, source_problems=(*self.source_problems, *problems))

    def require_table(self, name: str) -> Grid:
        if name not in self.tables:
            raise InputError.from_location(name, "this table is missing or empty.")
        return self.tables[name][0]

    def create_context(self) -> ReadContext:
        settings = self.settings
        grids = [grid for each in self.tables.values() for grid in each]
        return ReadContext(self.mapping, settings.decimal, settings.missing_values, grids)

    def get_table(self, name: str, problems: Problems) -> Table | None:
        """Return a canonical table, read once; None if it is absent or `problems` has its error."""
        if name not in self.tables:
            return None
        table, table_problems = self._run_reader(_create_table_reader(name), name)
        problems += table_problems
        return table

    def read_validated(self, reader: Reader[T]) -> T:
        """Return the reader's result, or raise InputError with every problem."""
        self.collect_problems(reader).raise_errors()
        return self._run_reader(reader)[0]

    def collect_problems(self, reader: Reader[object]) -> Problems:
        return Problems([*self.source_problems, *self._run_reader(reader)[1]])

    @cached_property
    def _input_settings(self) -> frozenset[tuple[str, object]]:
        rules = self.schema.rules
        return frozenset(x for x in self.changed_settings.items() if rules[x[0]].shapes_input)

    def _run_reader(self, reader: Reader[Any], table: str = "") -> tuple[Any, Problems]:
        """Run a reader once. In a host, formulas with the same inputs share the result."""

        def read_tables() -> tuple[Any, Problems]:
            value, problems = None, Problems()
            try:
                value = reader(self, problems)
            except SejError as error:
                problems += error.problems
            return value, Problems(dict.fromkeys(problems))

        key = reader, self._input_settings, self.mapping
        if key not in self.tables.cache:
            others = self.schema.tables[table].depends_on if table else None
            names = self.tables.keys() & (self.tables if others is None else (table, *others))
            inputs = frozenset((name, *self.tables[name]) for name in names)
            is_comma = is_caching() and self.create_context().has_decimal_comma
            self.tables.cache[key] = memoise((key, inputs, is_comma), read_tables)
        return self.tables.cache[key]


@cache
def _create_table_reader(name: str) -> Reader[Table]:
    def read_named_table(study: Study, problems: Problems) -> Table:
        context = study.create_context()
        context.problems = problems
        return read_table(study.schema.tables[name], study.tables[name], context)

    return read_named_table
