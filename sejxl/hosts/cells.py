"""Formula evaluation for both hosts, with a least-recently-used result cache."""

import pickle
import traceback
from collections import OrderedDict
from collections.abc import Sequence
from hashlib import blake2b
from io import BytesIO

from sejxl.core.cache import CacheStore, use_cache
from sejxl.hosts.probe import PROBE, build_probe_result, get_addin_functions
from sejxl.hosts.wrappers import get_defined_name, list_table_arguments
from sejxl.io.grid import Grid
from sejxl.output.values import ERROR_MARK, Result
from sejxl.study.declaration import CellFunction
from sejxl.study.dispatch import call
from sejxl.study.registry import get_kind

MISSING_TABLES_MESSAGE = f"{ERROR_MARK} Give this formula its tables"
MAX_CACHED_RESULTS = 256
MAX_CACHED_CELLS = 2_000_000
MAX_CACHED_RANGES = 32
_MAX_STALE_ROWS = 20_000

_result_cache: OrderedDict[bytes, Result] = OrderedDict()
_grid_cache: OrderedDict[object, tuple[bytes, Grid]] = OrderedDict()
_shared_values: CacheStore = OrderedDict()  # such as parsed tables and fitted models


def calculate_formula(name: str, arguments: Sequence[object]) -> Result:
    """Like `call`, with a range as a dict of a Grid's fields. It never raises."""
    digests = list(map(_hash_value, arguments))
    key = _hash_value((name, digests))
    if key in _result_cache:
        _result_cache.move_to_end(key)
        return _result_cache[key]
    try:
        with use_cache(_shared_values):
            result = _dispatch_formula(name, list(map(_intern_range, arguments, digests)))
    except Exception as error:
        traceback.print_exc()
        return f"{ERROR_MARK} sejxl failed on this input; please report it. ({error!r})"
    _result_cache[key] = result
    while len(_result_cache) > 1 and (
        len(_result_cache) > MAX_CACHED_RESULTS or _count_cached_cells() > MAX_CACHED_CELLS
    ):
        _result_cache.popitem(last=False)
    return result


def clear_caches() -> None:
    for cache in (_result_cache, _grid_cache, _shared_values):
        cache.clear()


def _intern_range(value: object, digest: bytes) -> object:
    """Return the same Grid for an unchanged range, so that formulas share what is read from it."""
    if not isinstance(value, dict):
        return value
    origin = value["sheet"], value["top"], value.get("left")
    entry = _grid_cache.pop(origin, None)
    if entry is None or entry[0] != digest:
        if entry and len(entry[1].rows) > _MAX_STALE_ROWS:
            _shared_values.clear()  # would hold a copy of the range for each edit
        entry = digest, Grid(**value)
    _grid_cache[origin] = entry
    if len(_grid_cache) > MAX_CACHED_RANGES:
        _grid_cache.popitem(last=False)
    return entry[1]


def _hash_value(value: object) -> bytes:
    pickler = pickle.Pickler(content := BytesIO())
    pickler.fast = True  # no memoisation, so object identity does not affect the hash
    pickler.dump(value)
    return blake2b(content.getbuffer()).digest()


def _dispatch_formula(name: str, arguments: Sequence[object]) -> Result:
    function = get_addin_functions().get(name)
    if function is None or len(arguments) != len(function.arguments):
        return (
            f"{ERROR_MARK} The add-in is from another version of sejxl. "
            "Close this program, and run sejxl-setup.exe or 'sejxl addin install' again."
        )
    if function is PROBE:
        return build_probe_result(*arguments)
    values = dict(zip(function.arguments, arguments, strict=True))
    table_arguments = list_table_arguments(function)
    if table_arguments and all(values[table] in (None, "") for table in table_arguments):
        return (
            f"{MISSING_TABLES_MESSAGE}, so that it follows every edit. "
            f"In a template: {_format_template_formula(function)}"
        )
    return call(name, *arguments)


def _format_template_formula(function: CellFunction) -> str:
    tables = get_kind(function.category).build_template(False).tables
    names = (
        get_defined_name(argument)
        if argument.table in tables
        else argument.name
        if argument.required
        else ""
        for argument in function.arguments
    )
    return f"={function.name}({','.join(names).rstrip(',')})"


def _count_cached_cells() -> int:
    return sum(
        len(rows) * len(rows[0]) for rows in _result_cache.values() if isinstance(rows, list)
    )
