"""Keeping results, in ways that threads can share."""

import pickle
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakValueDictionary

from .types import Progress, no_progress

T = TypeVar("T")


def size_of(value: Any) -> int:
    """Roughly the bytes that a value holds. Pickling walks any object, and hands over arrays without copying them."""
    buffers: list[pickle.PickleBuffer] = []
    return len(pickle.dumps(value, protocol=5, buffer_callback=buffers.append)) + sum(b.raw().nbytes for b in buffers)


@dataclass
class _Shelf:
    """Results with their sizes, the least recently used first."""

    entries: OrderedDict[Hashable, tuple[Any, int]] = field(default_factory=OrderedDict)
    size: int = 0

    def drop(self, key: Hashable) -> None:
        self.size -= self.entries.pop(key, (None, 0))[1]


@dataclass
class _Turn:
    """Held by the thread that is working out a result, with the share that it has done."""

    lock: threading.RLock = field(default_factory=threading.RLock)
    share: float = 0.0


class Cache:
    """Keeps results up to `limit` bytes, dropping the least recently used. The default keeps nothing.

    A result above an eighth of the limit is not kept, since a few such would push out everything else. Those marked
    `interim` have a shelf of their own, and the fuller shelf gives way, so they cannot push out what is made of them.
    """

    def __init__(self, limit: int = 0) -> None:
        self.limit = limit
        self._shelves = _Shelf(), _Shelf()
        self._lock = threading.Lock()
        self._underway: WeakValueDictionary[Hashable, _Turn] = WeakValueDictionary()

    @property
    def size(self) -> int:
        return sum(shelf.size for shelf in self._shelves)

    def get(self, key: Hashable) -> Any:
        """The result kept under `key`, or None."""
        with self._lock:
            for shelf in self._shelves:
                if key in shelf.entries:
                    shelf.entries.move_to_end(key)
                    return shelf.entries[key][0]
        return None

    def put(self, key: Hashable, value: Any, *, interim: bool = False) -> None:
        if not self.limit or (size := size_of(value)) > self.limit // 8:
            return
        with self._lock:
            shelf = self._shelves[interim]
            shelf.drop(key)
            shelf.entries[key] = value, size
            shelf.size += size
            while self.size > self.limit:
                fuller = max(self._shelves, key=lambda shelf: shelf.size)
                fuller.drop(next(iter(fuller.entries)))

    def compute(self, key: Hashable, function: Callable[[], T], *, interim: bool = False) -> T:
        """The result kept under `key`, or else `function()`. Threads that want one result wait for the first."""
        return self.run(key, lambda _: function(), no_progress, interim=interim)

    def run(self, key: Hashable, work: Callable[[Progress], T], progress: Progress, *, interim: bool = False) -> T:
        """`compute` for long work. A thread that waits is told the first one's progress, and so can be stopped too."""
        if (value := self.get(key)) is not None:
            return value
        with self._lock:
            turn = self._underway.setdefault(key, _Turn())

        def shared_progress(share: float) -> None:
            turn.share = share
            progress(share)

        while not turn.lock.acquire(timeout=0.2):
            progress(turn.share)
        try:
            if (value := self.get(key)) is None:
                value = work(shared_progress)
                self.put(key, value, interim=interim)
            return value
        finally:
            turn.lock.release()


_in_use: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
_turns = Cache()


def shared(key: Hashable, make: Callable[[], T]) -> T:
    """One copy of a large object for all who use it, which is freed when the last of them lets go."""
    return _turns.compute(key, lambda: _in_use.get(key) or _in_use.setdefault(key, make()))


class _UnlockedProperty:
    """`functools.cached_property` without Python 3.11's lock, on which all the instances of a class take turns."""

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else vars(instance).setdefault(self.compute.__name__, self.compute(instance))


if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:
    cached_property = _UnlockedProperty
