"""Remembering results that users' input can make large, within one budget for the process."""

from collections.abc import Callable
from functools import cache
from typing import Any, ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")
# One job's rules can take 10 MB. They fit in each of their forms, and push none of those out.
MOST_BYTES = 64 << 20
#: What a character of JSON can become as Python objects.
BYTES_A_CHARACTER = 20
_ENTRY_BYTES = 2000
_caches: list[Any] = []
_held = 0


def cache_by_bytes(weigh: Callable[..., int]) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """`weigh` takes a result and its arguments, and gives about how many bytes they hold.

    Past the budget, every cache starts afresh. So a hit keeps no order, and runs no Python.
    """

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        def on_miss(*args: P.args, **kwargs: P.kwargs) -> T:
            result = function(*args, **kwargs)
            _make_room(_ENTRY_BYTES + weigh(result, *args, **kwargs))
            return result

        _caches.append(cached := cache(on_miss))
        return cast("Callable[P, T]", cached)

    return decorate


#: For a function of texts whose result is small.
cache_by_text = cache_by_bytes(lambda _, *texts: 4 * len(repr(texts)))


def _make_room(size: int) -> None:
    global _held
    _held += size
    if _held > MOST_BYTES:
        _held = size
        for cached in _caches:
            cached.cache_clear()
