"""A cache bounded in bytes, which threads can share."""

import pickle
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")


def size_of(value: Any) -> int:
    """Roughly the bytes that a value holds. Pickling walks any object, and hands over arrays without copying them."""
    buffers: list[pickle.PickleBuffer] = []
    return len(pickle.dumps(value, protocol=5, buffer_callback=buffers.append)) + sum(b.raw().nbytes for b in buffers)


class Cache:
    """Keeps results up to `limit` bytes, dropping the least recently used. The default keeps nothing.

    A result above an eighth of the limit is not kept, since a few such would push out everything else.
    """

    def __init__(self, limit: int = 0) -> None:
        self.limit = limit
        self.size = 0
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()
        self._underway: WeakValueDictionary[Hashable, threading.RLock] = WeakValueDictionary()

    def get(self, key: Hashable) -> Any:
        """The result kept under `key`, or None."""
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def put(self, key: Hashable, value: Any) -> None:
        if not self.limit or (size := size_of(value)) > self.limit // 8:
            return
        with self._lock:
            self.size += size - self._entries.pop(key, (None, 0))[1]
            self._entries[key] = value, size
            while self.size > self.limit:
                self.size -= self._entries.popitem(last=False)[1][1]

    def compute(self, key: Hashable, function: Callable[[], T]) -> T:
        """The result kept under `key`, or else `function()`. Threads that want one result wait for the first."""
        with self._lock:
            turn = self._underway.setdefault(key, threading.RLock())
        with turn:
            if (value := self.get(key)) is None:
                value = function()
                self.put(key, value)
            return value
