"""One tab of a browser: its settings, and which of the browser's uploads it is using."""

import hashlib
import io
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from engine import Analysis, Cache, ExpressionData, ReadOptions, Settings, add_symbols, read_files
from engine.analysis.cohort import Cohort
from engine.data.read import Reading, read_study, understand_labels
from engine.types import Progress, no_progress

from . import storage

Purpose = Literal["data", "new samples", "study"]

PRIVATE = "private"
"""The data set's name in the settings and the address while the visitor's own data is in use."""


@dataclass(frozen=True)
class File:
    name: str
    content: bytes

    def open(self) -> io.BytesIO:
        stream = io.BytesIO(self.content)
        stream.name = self.name
        return stream


@dataclass(frozen=True)
class Recipe:
    """How to make data from files, kept so that they can be read again with corrections.

    Attributes:
        start: the files that were given together, or data that came from no upload, such as a bundled set.
        labels: files of labels that were added later, each with the column that it is joined on, if that was chosen.
        symbols: a platform table or a map of gene symbols that was added later.
    """

    start: tuple[File, ...] | ExpressionData
    options: ReadOptions = ReadOptions()  # noqa: RUF009 (it is frozen)
    labels: tuple[tuple[File, str | None], ...] = ()
    symbols: File | None = None
    purpose: Purpose = "data"

    @property
    def files(self) -> tuple[File, ...]:
        later = (*(file for file, _ in self.labels), self.symbols)
        return (*(self.start if isinstance(self.start, tuple) else ()), *filter(None, later))

    def corrected(self, option: str, value: Any) -> "Recipe":
        if option == "join_column" and self.labels:
            return replace(self, labels=(*self.labels[:-1], (self.labels[-1][0], value)))
        return replace(self, options=self.options.corrected(option, value))

    def with_labels(self, files: tuple[File, ...]) -> "Recipe":
        return replace(self, labels=(*self.labels, *((file, None) for file in files)))

    def read(self, earlier: "Upload | None" = None, progress: Progress = no_progress) -> "Upload":
        """`earlier` is what this recipe gave before its last files were added, which spares reading it again."""
        if earlier:
            data, reading = earlier.data, earlier.reading
        elif isinstance(self.start, tuple):
            reader = read_files if self.purpose == "new samples" else read_study
            data, reading = reader([file.open() for file in self.start], options=self.options, progress=progress)
        else:
            data, reading = self.start, Reading(format="")
        for file, column in self.labels[len(earlier.recipe.labels) if earlier else 0 :]:
            options = replace(self.options, join_column=column)
            data, reading = understand_labels(data, file.open(), options=options, reading=reading)
        if self.symbols and not (earlier and earlier.recipe.symbols is self.symbols):
            data = add_symbols(data, self.symbols.open())
        _ = data.digest  # which takes a while for a large file, and every page needs
        return Upload(self, data, reading)


@dataclass(eq=False)
class Upload:
    """Private data.

    Attributes:
        is_confirmed: whether the visitor has said that it was read rightly.
        cohort: its samples as last selected, held here so that they are let go with it.
    """

    recipe: Recipe
    data: ExpressionData
    reading: Reading
    is_confirmed: bool = False
    cohort: Cohort | None = None

    @property
    def size(self) -> int:
        """The files, the values in double precision, the cohort's in single, and the annotations."""
        tables = (self.data.samples, self.data.genes)
        annotations = sum(int(table.memory_usage(deep=True).sum()) for table in tables)
        return sum(len(file.content) for file in self.recipe.files) + 12 * self.data.values.size + annotations


def is_upload(name: str) -> bool:
    """Whether this is the key of an upload, rather than the name of data that anyone can load."""
    return name.startswith("~")


@dataclass(eq=False)
class Visitor:
    """It holds nothing private but keys, so that whatever the storage lets go of is freed.

    Attributes:
        token: the browser's secret.
        upload_key: the upload in use while the settings' data set is `PRIVATE`.
        new_key: the upload of samples to predict.
        studies: the other studies, each an upload's key or a public name.
        loaded: the public data in use, by name, each after the version of its files.
        public_cohort: held so that it is selected once for all who use it.
        checked_design: the data's digest and the design, when they were last checked against each other.
        notices, news: to be shown once, as a warning at the top of the next page or as a passing message.
        last_notices, told_once: the notices of the last run, and those that are never repeated.
        times_used: of each uploader, which starts afresh after each use.
    """

    token: str
    settings: Settings = field(default_factory=Settings)
    upload_key: str = ""
    new_key: str = ""
    studies: tuple[str, ...] = ()
    loaded: dict[str, tuple[Hashable, ExpressionData]] = field(default_factory=dict)
    public_cohort: Cohort | None = None
    checked_design: Hashable = None
    notices: list[str] = field(default_factory=list)
    news: list[str] = field(default_factory=list)
    last_notices: list[str] = field(default_factory=list)
    told_once: set[str] = field(default_factory=set)
    times_used: dict[str, int] = field(default_factory=dict)
    image_format: str = "png"
    is_connected: bool = True

    @property
    def belongings(self) -> storage.Belongings:
        return storage.belongings(self.token)

    def tell_once(self, notice: str) -> None:
        if notice not in self.told_once:
            self.told_once.add(notice)
            self.notices.append(notice)

    def kept(self, key: str) -> Any:
        """What was kept under `key`; None if nothing was, or it has been forgotten or evicted since."""
        return item.value if (item := self.belongings.items.get(key)) else None

    def keep(self, key: str, value: Any, title: str) -> None:
        """Keep something private for this browser. Its size is measured now, so keep it again after changing it.

        Raises:
            InputError: if the server has no room for it.
        """
        self.belongings.keep(key, value, title)

    def drop(self, key: str) -> None:
        self.belongings.drop(key)

    @property
    def own_cache(self) -> Cache:
        return self.belongings.cache

    @property
    def cache(self) -> Cache:
        """Where results go. Once a visitor has kept anything private, theirs may come from it, and are not shared."""
        return self.own_cache if self.belongings.has_kept else storage.SHARED_CACHE

    @property
    def data_name(self) -> str:
        """The public name or the upload's key of the data in use."""
        return self.upload_key or PRIVATE if self.settings.dataset == PRIVATE else self.settings.dataset

    def data_named(self, name: str) -> ExpressionData | None:
        if is_upload(name):
            return upload.data if (upload := self.kept(name)) else None
        return self.loaded[name][1] if name in self.loaded else None

    @property
    def data(self) -> ExpressionData | None:
        """The data in use. None means private data that is not here, for which nothing else may stand in."""
        return self.data_named(self.data_name)

    @property
    def upload(self) -> Upload | None:
        return self.kept(self.upload_key) if self.settings.dataset == PRIVATE else None

    @property
    def new_samples(self) -> ExpressionData | None:
        return self.data_named(self.new_key)

    @property
    def other_studies(self) -> tuple[ExpressionData, ...]:
        return tuple(filter(None, map(self.data_named, self.studies)))

    def upload_titles(self) -> dict[str, str]:
        """What to call each upload, by key. Namesakes are numbered."""
        titles, seen = {}, Counter[str]()
        for key, item in [*self.belongings.items.items()]:
            if is_upload(key):
                seen[name := item.value.data.name] += 1
                titles[key] = name if seen[name] == 1 else f"{name} ({seen[name]})"
        return titles

    def was_uploaded_here(self, key: str) -> bool:
        """In this browser, even if the server has lost it since."""
        return key.startswith(f"~{self._mark()}")

    def has_lost(self, key: str) -> bool:
        return self.was_uploaded_here(key) and key not in self.belongings.items

    def hold(self, upload: Upload, key: str = "") -> str:
        """Keep an upload, in place of the one under `key` if that is given, and return its key.

        The same data gets the same key in the same browser, so uploading it again brings its settings back.
        """
        content = upload.data.digest + upload.recipe.purpose
        while not key:
            key, content = f"~{self._mark()}{self._mark(content)}", f"{content}+"
            if (held := self.kept(key)) and held.data.digest != upload.data.digest:
                key = ""
            elif held:
                upload = held
        self.belongings.keep(key, upload, f"“{upload.data.name}”", upload.size)
        return key

    def _mark(self, content: str = "") -> str:
        return hashlib.sha256(f"{self.token}{content}".encode()).hexdigest()[:6]

    @property
    def choices(self) -> storage.Choices:
        return storage.Choices(self.settings, self.new_key, self.studies)

    def last_settings(self, name: str) -> Settings | None:
        """Those with which any tab of this browser last left a data set."""
        last = self.belongings.choices.get(name)
        return last.settings_for(self.new_key, self.studies) if last else None

    def choose(self, name: str) -> None:
        """Make a public data set or an upload the one in use, with the choices that it was last left with."""
        if name != self.data_name:
            self.belongings.choices[self.data_name] = self.choices
            settings = self.last_settings(name) or self.settings.for_data(PRIVATE if is_upload(name) else name)
            self.settings = replace(settings, scan=self.settings.scan)
            self.upload_key = name if is_upload(name) else ""

    def use_own_data(self, data: ExpressionData) -> None:
        """Make private data that came from no file, such as a ratio matrix, the data in use."""
        self.choose(self.hold(Recipe(data).read()))

    def use_new_samples(self, key: str) -> None:
        self.settings = self.choices.settings_for(key, self.studies)
        self.new_key = key

    def add_studies(self, studies: Iterable[str | ExpressionData]) -> None:
        """Add other studies, by name or key; those given as data are held as uploads."""
        names = (study if isinstance(study, str) else self.hold(Recipe(study).read()) for study in studies)
        self.use_studies((*self.studies, *names))

    def use_studies(self, names: Sequence[str]) -> None:
        studies = tuple(dict.fromkeys(names))
        self.settings = self.choices.settings_for(self.new_key, studies)
        self.studies = studies

    def adopt(self, analysis: Analysis) -> None:
        """Carry on from an opened analysis. Its data becomes uploads, beside those that are already held."""
        key = self.hold(Recipe(analysis.data, analysis.settings.reading).read())
        new = self.hold(Recipe(analysis.new_samples, purpose="new samples").read()) if analysis.new_samples else ""
        studies = tuple(self.hold(Recipe(study).read()) for study in analysis.other_studies)
        self.choose(key)
        self.new_key, self.studies = new, tuple(dict.fromkeys(studies))
        self.settings = replace(analysis.settings, dataset=PRIVATE)
