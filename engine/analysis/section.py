"""What the sections of an analysis share: their results are kept, under the choices that they depend on."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, ClassVar, Generic, ParamSpec, Protocol, TypeVar

import numpy as np

from ..cache import Cache
from ..evaluation.evaluate import plan
from ..methods.model import Model
from ..types import Progress, no_progress

if TYPE_CHECKING:
    from .analysis import Analysis

T = TypeVar("T")
P = ParamSpec("P")

CACHE_BYTES = 256 * 2**20

_progress: ContextVar[Progress] = ContextVar("progress of the result in hand", default=no_progress)


class Watcher(Protocol):
    """Runs a piece of work, and shows its progress under a label."""

    def __call__(self, label: str, work: Callable[[Progress], T], /) -> T: ...


def unwatched(label: str, work: Callable[[Progress], T], /) -> T:
    return work(no_progress)


@dataclass(frozen=True)
class Job(Generic[T]):
    """Work that is expected to take `seconds`, for the caller to start when it sees fit."""

    cache: Cache
    key: Hashable
    work: Callable[[Progress], T]
    seconds: float

    @property
    def is_done(self) -> bool:
        return self.cache.get(self.key) is not None

    def run(self, progress: Progress = no_progress) -> T:
        return self.cache.run(self.key, self.work, progress)


def cached(*choices: str, label: str = "Working") -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Keep a method's result in the cache of its object, which has `cache`, `watcher` and `key(choices)`.

    The key is the method's name, its arguments, and the present value of the `choices` that the result depends on:
    see `Analysis.key`. The result must be something that pickle takes. While it is worked out, its progress is shown
    under `label`, and `progress` reports on it.
    """

    def decorate(method: Callable[P, T]) -> Callable[P, T]:
        def as_job(owner: Any, *arguments: Any, seconds: float = 0, **keywords: Any) -> Job[T]:
            key = type(owner).__name__, method.__name__, owner.key(choices), frozen(arguments), frozen(keywords)
            return Job(owner.cache, key, partial(_reporting, partial(method, owner, *arguments, **keywords)), seconds)

        @wraps(method)
        def kept(owner: Any, *arguments: Any, **keywords: Any) -> T:
            job = as_job(owner, *arguments, **keywords)
            return owner.watcher(label, job.run) if (result := job.cache.get(job.key)) is None else result

        kept.as_job = as_job  # type: ignore[attr-defined]
        return kept  # type: ignore[return-value]

    return decorate


def _reporting(call: Callable[[], T], report: Progress) -> T:
    outer = _progress.set(report)
    try:
        return call()
    finally:
        _progress.reset(outer)


def job(method: Callable[..., T], *arguments: Any, seconds: float) -> Job[T]:
    """A call of a `cached` method, which is too long a wait to start unasked."""
    return method.as_job(method.__self__, *arguments, seconds=seconds)  # type: ignore[attr-defined]


def progress(share: float) -> None:
    """The `Progress` of the `cached` method that is running."""
    _progress.get()(share)


def frozen(value: Any) -> Hashable:
    """A value as part of a key. Data stands in by its `digest`, and a model by the steps that it fits."""
    if isinstance(value, Model):
        return plan(value)[-1].key
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, tuple(value.flat) if value.dtype == object else value.tobytes()
    if isinstance(value, Mapping):
        return tuple((name, frozen(part)) for name, part in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(frozen, value))
    return getattr(value, "digest", value)


@dataclass(frozen=True, eq=False)
class Section:
    """The results of an analysis on one subject.

    Attributes:
        depends_on: the choices that all its `cached` results depend on, beside those that each names itself.
    """

    analysis: "Analysis"
    depends_on: ClassVar[tuple[str, ...]] = ()

    @property
    def cache(self) -> Cache:
        return self.analysis.cache

    @property
    def watcher(self) -> Watcher:
        return self.analysis.watcher

    def key(self, choices: Iterable[str]) -> Hashable:
        return self.analysis.key((*self.depends_on, *choices))
