"""What the server keeps for each browser, within one memory budget."""

import gc
import os
import threading
import time
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import psutil

from engine import Cache, InputError, Settings, wording
from engine.analysis.link import Query
from engine.cache import size_of

HOURS_KEPT = 12
BUDGET = int(float(os.environ.get("ARRAYLAB_MEMORY_GB") or 0) * 1e9) or psutil.virtual_memory().total // 2
"""The bytes that all visitors' uploads and all kept results may take together."""

CACHE_BYTES = min(256 * 2**20, BUDGET // 4)
SHARED_CACHE = Cache(CACHE_BYTES)
"""Results on data that every visitor can load."""


class _PrivateCache(Cache):
    """Keeps results for one browser alone, which still gains from those that all visitors share."""

    def __init__(self) -> None:
        super().__init__(CACHE_BYTES)

    def get(self, key: Hashable) -> Any:
        return SHARED_CACHE.get(key) if (value := super().get(key)) is None else value


@dataclass(frozen=True)
class Item:
    """Something private that is kept, with what to call it in a notice."""

    value: Any
    title: str
    size: int


@dataclass(frozen=True)
class LastUse:
    """Settings, with the new samples and other studies that were in use when they were made."""

    settings: Settings
    new_key: str = ""
    studies: tuple[str, ...] = ()

    def settings_for(self, new_key: str, studies: tuple[str, ...]) -> Settings:
        """What the visitor has said of a cohort, such as that it is mixed, does not carry over to another."""
        prediction = self.settings.prediction
        if new_key != self.new_key:
            prediction = replace(prediction, align=False, anchors=(), new_column="", new_classes=())
        if set(studies) - set(self.studies):
            prediction = replace(prediction, align_studies=False)
        return replace(self.settings, prediction=prediction)


@dataclass(eq=False)
class Belongings:
    """All that is kept for one browser, whichever of its tabs made it.

    Attributes:
        items: uploads, and whatever pages keep.
        has_kept: whether there has ever been an item.
        choices: the latest for each data set.
        sessions: those of its tabs.
        tasks: the files that are being read.
        notices: for the next page that this browser shows.
    """

    items: dict[str, Item] = field(default_factory=dict)
    has_kept: bool = False
    cache: Cache = field(default_factory=_PrivateCache)
    choices: dict[str, LastUse] = field(default_factory=dict)
    sessions: set[str] = field(default_factory=set)
    last_address: Query = field(default_factory=dict)
    tasks: list[Any] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    last_seen: float = field(default_factory=time.time)

    @property
    def size(self) -> int:
        return sum(item.size for item in [*self.items.values()])

    def keep(self, key: str, value: Any, title: str, size: int | None = None) -> None:
        """Keep a value, at the cost of other browsers' if need be, but never of this one's own."""
        item = Item(value, title, size_of(value) if size is None else size)
        with _lock:
            replaced = self.items[key].size if key in self.items else 0
            if self.size - replaced + item.size > BUDGET - CACHE_BYTES:
                way_out = "Remove an upload under Your data" if self.size else "Use a smaller file"
                raise InputError(
                    f"There is no room for {title}: it needs {megabytes(item.size)}, and this server has "
                    f"{megabytes(BUDGET - CACHE_BYTES)} for all uploads. {way_out}, or start ArrayLab with more memory."
                )
            self.items[key], self.has_kept = item, True
            make_room(sparing=self)

    def drop(self, key: str) -> None:
        """Let go of an item, and of every result that may have come from it."""
        if self.items.pop(key, None):
            self.cache = _PrivateCache()


_browsers: dict[str, Belongings] = {}
_lock = threading.RLock()


def megabytes(size: int) -> str:
    return f"{max(size / 1e6, 0.1):,.{int(size < 1e7)}f} MB"


def belongings(token: str) -> Belongings:
    return _browsers.get(token) or _browsers.setdefault(token, Belongings())


def forget(token: str) -> None:
    _browsers.pop(token, None)


def make_room(*, sparing: Belongings | None = None) -> None:
    """Get within the budget. Results go first, since they can be worked out again; then those away longest give way."""
    with _lock:
        holders = sorted((own for own in [*_browsers.values()] if own.has_kept), key=lambda own: own.last_seen)
        excess = CACHE_BYTES + sum(own.size + own.cache.size for own in holders) - BUDGET
        for own in holders:
            if excess > 0:
                excess -= own.cache.size
                own.cache = _PrivateCache()
        for own in holders:
            evicted = []
            while excess > 0 and own.items and own is not sparing:
                evicted.append(own.items.pop(next(iter(own.items))))
                excess -= evicted[-1].size
            if evicted:
                own.notices.append(
                    "The server ran short of memory and had to let go of "
                    f"{wording.listing([item.title for item in evicted], quoted=False)}. Your settings are kept."
                )


def expire() -> None:
    """Forget the browsers that have been away for too long."""
    away = [token for token, own in [*_browsers.items()] if time.time() - own.last_seen > HOURS_KEPT * 3600]
    for token in away:
        forget(token)
    make_room()
    gc.collect()
