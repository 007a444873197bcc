"""From the names and options on a command line to data and an analysis, with word of what was understood."""

import sys
from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from ..engine import (
    Analysis,
    ExpressionData,
    InputError,
    PredictionChoices,
    Progress,
    ReadOptions,
    Settings,
    add_symbols,
    is_public,
    load_public,
    open_analysis,
    read_files,
    read_study,
    with_choice,
)

T = TypeVar("T")
Choices = Mapping[str, Sequence[str] | None]


def chosen_analysis(options: Namespace, choices: Choices) -> Analysis:
    first, reading = options.files[0], read_options(options.read)
    if len(options.files) == 1 and first.lower().endswith(".arraylab"):
        analysis = open_analysis(first)
    else:
        dataset = first if _is_public(options.files) else "private"
        analysis = Analysis(load(options.files, reading, read_study), Settings(dataset, reading=reading))
    given = {key: [value for own, value in options.set if own == key] for key, _ in options.set}
    given |= {key: list(texts) for key, texts in choices.items() if texts}
    settings = replace(analysis.settings, prediction=_alignment(options, analysis))
    for key, texts in sorted(given.items()):  # a preset comes before the changes to it
        settings = with_choice(settings, key, texts)
    return Analysis(
        add_symbols(analysis.data, options.symbols) if options.symbols else analysis.data,
        settings,
        load(options.new, ReadOptions(), read_files) if options.new else analysis.new_samples,
        (*analysis.other_studies, *(load(files, ReadOptions(), read_study) for files in options.study)),
        watcher=_watched,
        n_jobs=-1 if options.scheduler else options.jobs,
    )


def _alignment(options: Namespace, saved: Analysis) -> PredictionChoices:
    """A saved analysis's word on alignment covers only its own samples, and `--align` only those that are brought."""
    choices = saved.settings.prediction
    if options.new:
        choices = replace(choices, align=False, anchors=())
    if options.study:
        choices = replace(choices, align_studies=False)
    if not options.align:
        return choices
    of_studies = bool(options.study) or (bool(saved.other_studies) and not options.new)
    of_new = bool(options.new) or not of_studies
    return replace(choices, align=choices.align or of_new, align_studies=choices.align_studies or of_studies)


def _is_public(names: Sequence[str]) -> bool:
    return len(names) == 1 and not Path(names[0]).is_file() and is_public(names[0])


def load(names: Sequence[str], options: ReadOptions, read: Callable[..., tuple]) -> ExpressionData:
    """A named set or an accession, or else files, with a few lines on what was understood of them."""
    if _is_public(names):
        return _watched("Downloading", lambda progress: load_public(names[0], progress=progress))
    data, reading = _watched("Reading", lambda progress: read(names, options=options, progress=progress))
    say("\n  ".join([data.name, *(f"{heading}: {line}" for heading, line in reading.summary(data).items())]))
    return data


def read_options(answers: Sequence[tuple[str, str]]) -> ReadOptions:
    known = [option.name for option in fields(ReadOptions)]
    if unknown := [name for name, _ in answers if name not in known]:
        raise InputError(f"--read has no option “{unknown[0]}”. Its options are: {', '.join(known)}.")
    settings = Settings()
    for name in dict(answers):
        settings = with_choice(settings, f"reading.{name}", [value for own, value in answers if own == name])
    return settings.reading


def _watched(label: str, work: Callable[[Progress], T]) -> T:
    """Do `work`, with a bar in a terminal once it has taken a moment."""
    look = "{desc} {percentage:3.0f}% |{bar:30}| {remaining} to go"
    with tqdm(desc=label, total=1, bar_format=look, delay=0.5, leave=False, disable=None) as bar:
        return work(lambda share: bar.update(min(share, 1) - bar.n))


def say(text: str) -> None:
    tqdm.write(text, file=sys.stderr)
