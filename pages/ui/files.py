"""A visitor's files, and the data that was read from them."""

import io
from dataclasses import dataclass, replace
from typing import Any, Literal

from ..engine import (
    Cohort,
    ExpressionData,
    Progress,
    Reading,
    ReadOptions,
    add_symbols,
    no_progress,
    read_files,
    read_study,
    understand_labels,
)

Purpose = Literal["data", "new samples", "study"]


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
