"""A cache of intermediate results, which only a host's cell calls switch on.

The formulas of a sheet receive the same ranges, so they can share a parse, a fit or a simulation.
"""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
CacheStore = OrderedDict[Hashable, Any]
MAX_ENTRIES = 64
_STORE: ContextVar[CacheStore | None] = ContextVar("cache_store", default=None)


@contextmanager
def use_cache(store: CacheStore) -> Iterator[None]:
    token = _STORE.set(store)
    try:
        yield
    finally:
        _STORE.reset(token)


def is_caching() -> bool:
    return _STORE.get() is not None


def memoise(key: Hashable, compute: Callable[[], T]) -> T:
    """Return `compute()`, or within `use_cache` the value stored for `key`. Never mutate it."""
    store = _STORE.get()
    if store is None:
        return compute()
    value: T = store.pop(key) if key in store else compute()
    store[key] = value
    while len(store) > MAX_ENTRIES:
        store.popitem(last=False)
    return value
