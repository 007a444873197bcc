"""The roles of a study's annotations as a user sees them: what they are, what follows, and what else they could be."""

from dataclasses import dataclass

import pandas as pd

from ..cache import cached_property
from ..core.annotations import SAMPLE_NAME, as_text, grouping, has_groups, is_numeric, levels, split_sides
from ..core.expression import ExpressionData
from ..wording import counted, listing
from .design import Design
from .name_parts import CROSS, NAME_PARTS, annotation, crossed_names, date_parts, derived_name, source_and_part
from .resolving import has_classes, trait_columns
from .roles import propose_roles, remembered, split_columns


@dataclass(frozen=True, eq=False)
class RoleChoices:
    """For a design whose blanks are filled in."""

    data: ExpressionData
    design: Design

    @cached_property
    def annotations(self) -> pd.DataFrame:
        """Every annotation, derived ones too, starting with the batch, the classes and the subject as text."""
        design = self.design
        names = design.batch, design.label * has_classes(self.data, design), design.subject
        first = {name: annotation(self.data, name) for name in names if name}
        others = {str(name): column for name, column in self.data.samples.items() if name not in first}
        return pd.DataFrame(first | others, self.data.samples.index)

    def table(self) -> pd.DataFrame:
        design = self.design
        roles = dict.fromkeys(design.covariates or (), "Covariate") | {design.split: "Training or test set"}
        roles |= dict.fromkeys((design.batch, *crossed_names(self.data, design.batch or "")), "Batch")
        roles |= {design.time: "Time", design.event: "Event", design.subject: "Subject", design.label: "Class"}
        rows = [(name, roles.get(name, ""), *_described(column)) for name, column in self.annotations.items()]
        table = pd.DataFrame(rows, columns=["Annotation", "Role", "Type", "Values"])
        return table.sort_values("Role", key=lambda role: role == "", kind="stable", ignore_index=True)

    def consequences(self) -> list[str]:
        """A sentence for each role that bears on the accuracy."""
        design, sentences = self.design, []
        if design.split and design.scheme in ("split", "training"):
            count = (split_sides(self.data.samples[design.split]) == "test").sum()
            why = ", and is not scored, as it lacks two labelled classes" * self._is_unscored
            sentences.append(f"The test set of {counted(count, 'sample')} is held out{why}.")
        if design.subject:
            sentences.append(f"Samples of one “{design.subject}” stay in one fold.")
        if design.batch:
            sentences.append(f"Accuracy is measured within each “{design.batch}”.")
        return sentences

    @property
    def _is_unscored(self) -> bool:
        design, samples = self.design, self.data.samples
        if design.scheme != "training" or not design.label:
            return False
        return samples[design.label][split_sides(samples[design.split]) == "test"].nunique() < 2

    @property
    def labels(self) -> list[str]:
        """What can be the class, and then the measurements that can be followed as a trend."""
        return list(dict.fromkeys([*self.data.label_columns, *trait_columns(self.data)]))

    @property
    def splits(self) -> list[str]:
        return [name for name in split_columns(self.data) if name != self.design.label]

    @property
    def covariates(self) -> list[str]:
        taken = (self.design.label, self.design.subject, self.design.batch, self.design.split)
        varied = (str(name) for name, column in self.data.samples.items() if _can_be_modelled(column))
        return list(dict.fromkeys([*(name for name in varied if name not in taken), *(self.design.covariates or ())]))

    @property
    def sources(self) -> list[str]:
        """What a subject or a batch can be taken from, whole or in part."""
        return remembered(self.data, ("sources", self.design.label, self.design.batch), self._sources)

    def _sources(self) -> list[str]:
        proposed = propose_roles(self.data, self.design.label if has_classes(self.data, self.design) else None)
        offered = (name for question in proposed.questions for name in question.choices)
        crossed = (name for name in (proposed.batch, self.design.batch, *offered) if name and CROSS in name)
        names = dict.fromkeys((*map(str, self.data.samples), SAMPLE_NAME, *map(self.source, crossed)))
        usable = (name for name in names if name != self.design.label)
        return [name for name in usable if has_groups(annotation(self.data, name)) or self.readings(name)]

    def source(self, name: str) -> str:
        return source_and_part(self.data, name)[0] if name else ""

    def readings(self, source: str) -> dict[str, str]:
        """The ways to take groups from a source, by the name that a design gives each, in words with an example."""
        return remembered(self.data, ("readings", source), lambda: self._readings(source))

    def _readings(self, source: str) -> dict[str, str]:
        whole, found, seen = annotation(self.data, source), {}, set()
        is_text = not is_numeric(self.data.samples[source]) if source in self.data.samples else source == SAMPLE_NAME
        for part in ("", *date_parts(whole), *NAME_PARTS) if is_text else ("",):
            cells = annotation(self.data, derived_name(source, part))
            if has_groups(cells) and grouping(cells) not in seen:
                seen.add(grouping(cells))
                sample = cells.first_valid_index()
                example = f"{whole[sample][:30]} → {cells[sample][:30]}, " * bool(part)
                found[str(cells.name)] = f"{(part or 'whole').capitalize()} ({example}{cells.nunique()} groups)"
        return found


def _can_be_modelled(column: pd.Series) -> bool:
    return column.nunique() > 1 if is_numeric(column) else has_groups(column)


def _described(column: pd.Series) -> tuple[str, str]:
    gaps = f"; {column.isna().sum():,} missing" * bool(column.isna().any())
    if is_numeric(column):
        return "Numbers", f"{column.min():g} to {column.max():g}{gaps}"
    return "Text", listing(levels(as_text(column)), 3, quoted=False) + gaps
