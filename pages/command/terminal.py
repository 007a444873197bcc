"""The commands `run` and `predict`. What they have to say goes to the standard error, so the calls can be piped."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import TypeVar

import joblib
from tqdm import tqdm

from engine import (
    AmbiguousFileError,
    Analysis,
    ExpressionData,
    InputError,
    OtherStudyError,
    PredictionChoices,
    ReadOptions,
    Settings,
    add_symbols,
    open_analysis,
    open_model,
    read_files,
    save_analysis,
)
from engine.analysis.downloads import file_name, to_csv
from engine.analysis.link import with_choice
from engine.analysis.prediction import Calls, call_samples, model_description
from engine.data.catalogue import is_public, load_public
from engine.data.read import read_study
from engine.storage.model_file import MODEL_EXTENSION
from engine.types import Progress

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


def carry_out(options: Namespace, choices: Choices) -> None:
    """Do what the command line asks, or exit with the reason why that cannot be done."""
    try:
        with _cluster(options.scheduler):
            _run(options, choices) if options.command == "run" else _predict(options)
    except AmbiguousFileError as error:
        answers = " or ".join(f"--read {error.option}={choice!r}" for choice in error.choices)
        sys.exit(f"arraylab: {error.reason} {error.question} Answer with {answers}.")
    except OtherStudyError as error:
        mixed = "If they are another study's cohort, with more than one class, add --align."
        sys.exit(f"arraylab: {error.reason} {mixed} If not, give “arraylab predict” some of known class by --anchor.")
    except (InputError, OSError) as error:
        sys.exit(f"arraylab: {error}")
    except KeyboardInterrupt:
        sys.exit("arraylab: Stopped.")


def _run(options: Namespace, choices: Choices) -> None:
    analysis = chosen_analysis(options, choices)
    model_file, saved = options.out / f"model{MODEL_EXTENSION}", options.out / file_name(analysis.data)
    _check_not_given([saved], options)
    options.out.mkdir(parents=True, exist_ok=True)
    say(analysis.overview.sentence())
    title, result = analysis.performance.model.declaration.title, analysis.performance.evaluation
    figures = (f"{label}: {figure[0]}." for label, figure in analysis.comparison.figures(result).items())
    say(" ".join([analysis.comparison.sentence(title, result), *figures]))
    tests = analysis.studies.external()
    for test in filter(lambda test: test.evaluation, tests):
        say(test.sentence)
    say("Comparing the methods and writing the report.")
    contents = {options.out / "report.html": analysis.report().encode(), saved: save_analysis(analysis)}
    contents |= {options.out / f"{name}.csv": to_csv(table) for name, table in analysis.tables().items()}
    _check_not_given(list(contents), options)
    for path, content in contents.items():
        path.write_bytes(content)
    for warning in analysis.report_contents.warnings:
        say(f"Note: {warning}")
    if not analysis.studies.is_aligned and not all(test.evaluation for test in tests):
        say("If each other study holds more than one class, add --align.")
    model_file.write_bytes(analysis.prediction.model_file())  # last, since a study can be too small for one
    say(f"{model_file.name}: {analysis.prediction.privacy()}")
    say(f"Wrote report.html, {model_file.name}, {saved.name} and {len(contents) - 2} tables to {options.out}.")
    if options.new:
        _say_calls(analysis.prediction.calls())


def _predict(options: Namespace) -> None:
    predictor = open_model(options.model)
    say(model_description(predictor))
    if options.strictness is not None:
        predictor = replace(predictor, strictness=options.strictness)
    new = load(options.files, read_options(options.read), read_files)
    new = add_symbols(new, options.symbols) if options.symbols else new
    choices = PredictionChoices(options.align, tuple(map("=".join, options.anchor)))
    if len(choices.known(new.samples.index, predictor.classes)) < len(options.anchor):
        raise InputError("Each --anchor must name a different one of the new samples, and one of the model's classes.")
    (calls,) = joblib.Parallel(-1 if options.scheduler else 1)([joblib.delayed(call_samples)(predictor, new, choices)])
    table = to_csv(calls.rows.drop(columns="label").rename_axis("sample"))
    _say_calls(calls)
    if options.out:
        _check_not_given([options.out], options)
        options.out.parent.mkdir(parents=True, exist_ok=True)
        options.out.write_bytes(table)
        say(f"Wrote {options.out}.")
    else:
        print(table.decode("utf-8-sig"), end="")


def _check_not_given(paths: Sequence[Path], options: Namespace) -> None:
    """Refuse to write over a file that the command was given to read."""
    others = [*getattr(options, "study", []), getattr(options, "new", None) or [], [getattr(options, "model", "")]]
    given = {Path(name).resolve() for names in (options.files, [options.symbols], *others) for name in names if name}
    if clashes := [path for path in paths if path.resolve() in given]:
        raise InputError(f"{clashes[0]} is one of the files to read, and would be overwritten. Choose another --out.")


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    if not address:
        yield
        return
    try:
        from dask.distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install it with: pip install 'dask[distributed]'") from error
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}.") from error
    with client, joblib.parallel_config(backend="dask"):
        yield


def _say_calls(calls: Calls) -> None:
    say("\n".join((calls.verdict, *calls.notes)))
