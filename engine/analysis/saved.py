"""A whole analysis as one file."""

import io
from dataclasses import replace
from typing import BinaryIO

from ..design.resolving import resolve_design
from ..errors import InputError
from ..reading.limits import within_limits
from ..reading.source import Source, source_name
from ..storage.analysis_file import MethodRecord, SavedAnalysis, read_saved, write_saved
from ..storage.model_file import open_model, save_model
from .analysis import Analysis
from .link import all_choices, with_stored_choice
from .script import software
from .settings import DECLARED, SHARED, Settings


def save_analysis(analysis: Analysis) -> bytes:
    """The content of the file. It spells out every setting, so that it does not depend on the defaults."""
    write_analysis(analysis, content := io.BytesIO())
    return content.getvalue()


def write_analysis(analysis: Analysis, file: BinaryIO) -> None:
    settings = replace(analysis.settings, design=analysis.cohort.settled_design)
    methods = {
        name: MethodRecord(
            settings.preset(name),
            {key: value for key, value in settings.values(name).items() if key not in SHARED},
            dict(settings.set_aside.get(name, {})),
        )
        for name in DECLARED
    }
    inputs = analysis.data, analysis.new_samples, analysis.other_studies, analysis.gene_sets
    model_file = save_model(analysis.opened_model) if analysis.opened_model else b""
    write_saved(SavedAnalysis(all_choices(settings), methods, *inputs, model_file), software(), file)


def open_analysis(source: Source) -> Analysis:
    """Read a path or an upload that `save_analysis` wrote, in this release or an earlier one.

    Raises:
        InputError: if the file is of another kind, damaged, too large, or from a newer ArrayLab.
    """
    saved = within_limits(read_saved, source)
    try:
        settings = _settings(saved)
        if resolve_design(settings.design, saved.data)[1]:
            raise InputError("Its design names a column, class or sample that its data lacks.")
        model = open_model(io.BytesIO(saved.model_file)) if saved.model_file else None
    except InputError as error:
        raise InputError(f"{source_name(source)} cannot be opened. {str(error)[:400]}") from error
    return Analysis(
        saved.data, settings, saved.new_samples, saved.other_studies, gene_sets=saved.gene_sets, opened_model=model
    )


def _settings(saved: SavedAnalysis) -> Settings:
    settings, set_aside = Settings(), {}
    for key, value in saved.choices.items():
        settings = with_stored_choice(settings, key, value)
    for name, method in saved.methods.items():
        settings = settings.with_preset(name, method.preset)
        for key, value in method.values.items():
            settings = with_stored_choice(settings, f"{name}.{key}", value)
        if method.other_preset:
            settings.tuned(name, **method.other_preset)  # refuses what the method does not take
            set_aside[name] = method.other_preset
    return replace(settings, set_aside=set_aside)
