"""One tab of a browser: its settings, and which of the browser's uploads it is using."""

import hashlib
import io
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import joblib
import pandas as pd

from engine import Analysis, Cache, Design, ExpressionData, GeneSets, ReadOptions, Settings, add_symbols, read_files
from engine.analysis.cohort import Cohort
from engine.data.datasets import DEFAULT_DATASET
from engine.data.read import Reading, read_study, understand_labels
from engine.prediction.matching import content_id
from engine.storage.model_file import SavedModel
from engine.types import Progress, no_progress

from . import internals, storage

Purpose = Literal["data", "new samples", "study"]

PRIVATE = "private"
"""The data set's name in the settings and the address while the visitor's own data is in use."""


def is_upload(name: str) -> bool:
    """Whether this is the key of something uploaded, rather than the name of data that anyone can load."""
    return name.startswith("~")


@dataclass(frozen=True)
class UploadedFile:
    name: str
    content: bytes

    def open(self) -> io.BytesIO:
        stream = io.BytesIO(self.content)
        stream.name = self.name
        return stream


@dataclass(frozen=True, eq=False)
class Labels:
    """A sample sheet or a CLS file, with the column that it is joined on if that was chosen."""

    file: UploadedFile
    join_column: str | None = None


@dataclass(frozen=True, eq=False)
class Symbols:
    """A platform's table, or a map of gene symbols."""

    file: UploadedFile


@dataclass(frozen=True, eq=False)
class Annotations:
    """Columns that were made on a page, by sample name. They were `found` if they came from the values themselves."""

    columns: pd.DataFrame
    found: bool

    def added_to(self, data: ExpressionData) -> ExpressionData:
        columns = self.columns.reindex(data.samples.index).infer_objects()
        columns = columns.astype({name: float if own.kind in "fiu" else "str" for name, own in columns.dtypes.items()})
        found = (*(name for name in data.found_groups if name not in columns), *(columns if self.found else ()))
        return replace(data, samples=data.samples.assign(**dict(columns.items())), found_groups=found)


Addition = Labels | Symbols | Annotations


@dataclass(frozen=True)
class Recipe:
    """How to make data from files, kept so that they can be read again with corrections.

    Attributes:
        start: the files that were given together, or data that came from no upload, such as a bundled set.
        additions: what was added later, in its order.
    """

    start: tuple[UploadedFile, ...] | ExpressionData
    options: ReadOptions = ReadOptions()  # noqa: RUF009 (it is frozen)
    additions: tuple[Addition, ...] = ()
    purpose: Purpose = "data"

    @property
    def files(self) -> tuple[UploadedFile, ...]:
        later = (addition.file for addition in self.additions if not isinstance(addition, Annotations))
        return *(self.start if isinstance(self.start, tuple) else ()), *later

    @property
    def last_labels(self) -> Labels | None:
        return next((addition for addition in reversed(self.additions) if isinstance(addition, Labels)), None)

    def adding(self, *additions: Addition) -> "Recipe":
        return replace(self, additions=(*self.additions, *additions))

    def without(self, *unwanted: object) -> "Recipe":
        return replace(self, additions=tuple(addition for addition in self.additions if addition not in unwanted))

    def corrected(self, option: str, value: Any) -> "Recipe":
        if option == "join_column" and (last := self.last_labels):
            joined = (Labels(last.file, value) if addition is last else addition for addition in self.additions)
            return replace(self, additions=tuple(joined))
        return replace(self, options=self.options.corrected(option, value))

    def read(self, earlier: "Upload | None" = None, progress: Progress = no_progress) -> "Upload":
        """`earlier` is what this recipe gave before its last additions, which spares reading the files again."""
        if earlier:
            data, reading = earlier.data, earlier.reading
        elif isinstance(self.start, tuple):
            reader = read_files if self.purpose == "new samples" else read_study
            data, reading = reader([file.open() for file in self.start], options=self.options, progress=progress)
        else:
            data, reading = self.start, Reading(format="")
        for addition in self.without(*(earlier.recipe.additions if earlier else ())).additions:
            match addition:
                case Labels(file, join_column):
                    options = replace(self.options, join_column=join_column)
                    data, reading = understand_labels(data, file.open(), options=options, reading=reading)
                case Symbols(file):
                    data = add_symbols(data, file.open())
                case Annotations():
                    data = addition.added_to(data)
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

    def adding(self, addition: Symbols | Annotations, *superseded: Addition) -> "Upload":
        """With an addition that leaves the reading as it is, and so raises no new doubt about it."""
        upload = self.recipe.without(*superseded).adding(addition).read(self)
        upload.is_confirmed = self.is_confirmed or not self.recipe.files
        return upload


@dataclass(eq=False)
class Visitor:
    """It holds no private values, only keys, so that whatever the storage lets go of is freed.

    Attributes:
        token, session: the browser's secret, and Streamlit's name for this tab.
        upload_key: the upload in use while the settings' data set is `PRIVATE`.
        new_key, studies: the samples to predict and the other studies, each an upload's key or a public name.
        loaded: the public data in use, by name, each after the version of its files.
        public_cohort: held so that it is selected once for all who use it.
        checked_design, checked_digest: the data's name with its design, and its digest, when they last agreed.
        wanted_design: that design, before any choices that the data could not meet were dropped.
        notices, news: to be shown once, as a warning at the top of the next page or as a passing message.
        last_notices, told_once: the notices of the last run, and those that are never repeated.
        times_used: of each uploader, which starts afresh after each use.
        removals: how often this tab has removed something that the browser's other tabs may be showing.
    """

    token: str
    session: str = ""
    settings: Settings = field(default_factory=Settings)
    upload_key: str = ""
    new_key: str = ""
    gene_sets_key: str = ""
    model_key: str = ""
    studies: tuple[str, ...] = ()
    loaded: dict[str, tuple[Hashable, ExpressionData]] = field(default_factory=dict)
    public_cohort: Cohort | None = None
    checked_design: Hashable = None
    checked_digest: str = ""
    wanted_design: Design = field(default_factory=Design)
    notices: list[str] = field(default_factory=list)
    news: list[str] = field(default_factory=list)
    last_notices: list[str] = field(default_factory=list)
    told_once: set[str] = field(default_factory=set)
    times_used: dict[str, int] = field(default_factory=dict)
    removals: int = 0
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
    def cache(self) -> Cache:
        """Where results go. Once a visitor has kept anything private, theirs may come from it, and are not shared."""
        return self.belongings.cache if self.belongings.has_kept else storage.SHARED_CACHE

    @property
    def data_name(self) -> str:
        """The public name or the upload's key of the data in use."""
        return self.upload_key or PRIVATE if self.settings.dataset == PRIVATE else self.settings.dataset

    def upload_named(self, key: str) -> Upload | None:
        return value if isinstance(value := self.kept(key), Upload) else None

    def data_named(self, name: str) -> ExpressionData | None:
        if upload := self.upload_named(name):
            return upload.data
        return self.loaded[name][1] if name in self.loaded else None

    def as_upload(self, name: str) -> Upload | None:
        """Any data at hand, in the form that labels and symbols can be added to."""
        data = self.data_named(name)
        return self.upload_named(name) or (Recipe(data).read() if data else None)

    @property
    def data(self) -> ExpressionData | None:
        """The data in use. None means private data that is not here, for which nothing else may stand in."""
        return self.data_named(self.data_name)

    @property
    def upload(self) -> Upload | None:
        return self.upload_named(self.data_name)

    @property
    def new_samples(self) -> ExpressionData | None:
        return self.data_named(self.new_key)

    @property
    def other_studies(self) -> tuple[ExpressionData, ...]:
        return tuple(filter(None, map(self.data_named, self.studies)))

    @property
    def gene_sets(self) -> GeneSets | None:
        return value if isinstance(value := self.kept(self.gene_sets_key), GeneSets) else None

    @property
    def opened_model(self) -> SavedModel | None:
        return value if isinstance(value := self.kept(self.model_key), SavedModel) else None

    def upload_titles(self) -> dict[str, str]:
        """What to call each uploaded data set, by key. Namesakes are numbered."""
        titles, seen = {}, Counter[str]()
        for key, item in [*self.belongings.items.items()]:
            if isinstance(item.value, Upload):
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

        A key goes by the values, whatever their labels, so uploading lost data again brings its settings back.
        """
        if not key:
            keys = self._keys_for(upload)
            same = [key for key in keys if (held := self.data_named(key)) and held.digest == upload.data.digest]
            in_use = (self.upload_key, self.new_key, *self.studies)
            free = sorted((key for key in keys if not self.kept(key)), key=lambda key: key not in in_use)
            key = (*same, *free)[0]
            upload = self.upload_named(key) or upload
        self.belongings.keep(key, upload, f"“{upload.data.name}”", upload.size)
        return key

    def _keys_for(self, upload: Upload) -> list[str]:
        """More than are taken, since the same values may be held under several sets of labels."""
        content = f"{content_id(upload.data)} {upload.recipe.purpose}"
        return [self._key(f"{content} {number}") for number in range(len(self.belongings.items) + 10)]

    def _key(self, content: str) -> str:
        return f"~{self._mark()}{self._mark(content)}"

    def _mark(self, content: str = "") -> str:
        return hashlib.sha256(f"{self.token}{content}".encode()).hexdigest()[:6]

    def hold_in_place_of(self, name: str, upload: Upload) -> None:
        """Keep changed data. Where that was public, the visitor's own copy takes its place and its choices."""
        if (key := self.hold(upload, name if is_upload(name) else "")) == name:
            return
        self.studies = tuple(key if study == name else study for study in self.studies)
        self.new_key = key if self.new_key == name else self.new_key
        if name == self.data_name:
            self.belongings.choices[key] = replace(self.choices, settings=replace(self.settings, dataset=PRIVATE))
            self.choose(key)

    def annotate(self, columns: pd.DataFrame, found: bool = False) -> None:
        """Add annotations to the data in use, or replace those of the same names. Its settings stay.

        Args:
            columns: by sample name. Samples that are not in it get no value.
            found: whether they were found in the values themselves, as subtypes are.
        """
        if present := self.as_upload(self.data_name):
            earlier = (addition for addition in present.recipe.additions if isinstance(addition, Annotations))
            superseded = (addition for addition in earlier if set(addition.columns) <= set(columns))
            self.hold_in_place_of(self.data_name, present.adding(Annotations(columns.copy(), found), *superseded))

    @property
    def choices(self) -> storage.LastUse:
        return storage.LastUse(self.settings, self.new_key, self.studies)

    def choose(self, name: str) -> None:
        """Make a public data set or an upload the one in use, with the choices that any tab last left it with."""
        if name != self.data_name:
            self.belongings.choices[self.data_name] = self.choices
            if last := self.belongings.choices.get(name):
                settings = last.settings_for(self.new_key, self.studies)
            else:
                settings = self.settings.for_data(PRIVATE if is_upload(name) else name)
            self.settings = replace(settings, scan=self.settings.scan)
            self.upload_key = name if is_upload(name) else ""

    def use_own_data(self, data: ExpressionData) -> None:
        """Make private data that came from no file, such as a ratio matrix, the data in use."""
        self.choose(self.hold(Recipe(data).read()))

    def use_new_samples(self, name: str) -> None:
        self.settings = self.choices.settings_for(name, self.studies)
        self.new_key = name

    def use_studies(self, names: Sequence[str]) -> None:
        studies = tuple(dict.fromkeys(names))
        self.settings = self.choices.settings_for(self.new_key, studies)
        self.studies = studies

    def use_gene_sets(self, sets: GeneSets | None, name: str = "") -> None:
        """Test the visitor's own sets in this tab. None removes them."""
        if sets is None:
            self.remove(self.gene_sets_key)
        self.gene_sets_key = self._kept_by_content(sets, f"the gene sets {name}")

    def use_model(self, model: SavedModel | None, name: str = "") -> None:
        """Call new samples with a model file in this tab. None removes it."""
        if model is None:
            self.remove(self.model_key)
        self.model_key = self._kept_by_content(model, f"the model file {name}")

    def _kept_by_content(self, value: object, title: str) -> str:
        if value is None:
            return ""
        self.keep(key := self._key(joblib.hash(value)), value, title.strip())
        return key

    def adopt(self, analysis: Analysis) -> None:
        """Carry on from an opened analysis. Its parts become uploads, beside those that are already held."""
        key = self.hold(Recipe(analysis.data, analysis.settings.reading).read())
        new = self.hold(Recipe(analysis.new_samples, purpose="new samples").read()) if analysis.new_samples else ""
        studies = tuple(self.hold(Recipe(study).read()) for study in analysis.other_studies)
        sets = self._kept_by_content(analysis.gene_sets, f"the gene sets of “{analysis.data.name}”")
        model = self._kept_by_content(analysis.opened_model, f"the model file of “{analysis.data.name}”")
        self.choose(key)
        self.new_key, self.studies = new, tuple(dict.fromkeys(studies))
        self.gene_sets_key, self.model_key = sets, model
        self.settings = replace(analysis.settings, dataset=PRIVATE)

    def remove(self, key: str) -> None:
        """Stop using something that was kept, and let go of it in every tab, download buttons included."""
        if key == self.data_name:
            self.choose(DEFAULT_DATASET)
        if key == self.new_key:
            self.use_new_samples("")
        self.gene_sets_key, self.model_key = ("" if own == key else own for own in (self.gene_sets_key, self.model_key))
        self.studies = tuple(name for name in self.studies if name != key)
        self.belongings.choices.pop(key, None)
        self.drop(key)
        internals.withdraw_downloads([*self.belongings.sessions])
        self.removals += 1

    def forget(self) -> None:
        """Remove everything that this browser has on the server."""
        for key in [*self.belongings.items]:
            self.remove(key)
        if self.settings.dataset == PRIVATE:
            self.choose(DEFAULT_DATASET)
        storage.forget(self.token)
