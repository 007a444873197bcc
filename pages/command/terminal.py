"""The commands `run` and `predict`. What they have to say goes to the standard error, so the calls can be piped."""

import os
import shlex
import signal
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import joblib
import psutil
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
    read_gene_sets,
    wording,
)
from engine.analysis.downloads import file_name, to_csv, to_workbook
from engine.analysis.link import with_choice
from engine.analysis.prediction import Calls, privacy_note
from engine.analysis.saved import write_analysis
from engine.data.catalogue import is_public, load_public
from engine.data.read import read_study
from engine.errors import AmbiguousDesignError, Question
from engine.prediction.calling import Predictor
from engine.storage.model_file import MODEL_EXTENSION, SavedModel, save_model
from engine.types import Progress

from . import writing

T = TypeVar("T")

_OTHER_STUDY = (
    "If they are another study's cohort, with more than one class, add --align. If not, give “arraylab predict” some "
    "of known class by --anchor, or train with --method gene-pairs, which calls each sample alone."
)
_NO_MEMORY = "The computer ran out of memory. Close other programs, lower --jobs, or use a computer with more."


def carry_out(options: Namespace, flags: Mapping[str, str]) -> None:
    """Do what the command line asks, or exit with the reason why that cannot be done.

    Args:
        flags: the option that sets a choice, by the choice's key in a link.
    """
    try:
        with writing.on_signals(signal.default_int_handler), _workers(options.scheduler):
            _run(options, flags) if options.command == "run" else _predict(options)
    except AmbiguousDesignError as error:
        sys.exit(f"arraylab: {_asked(error.question, flags)}")
    except AmbiguousFileError as error:
        answers = " or ".join(f"--read {error.option}={choice!r}" for choice in error.choices)
        sys.exit(f"arraylab: {error.reason} {error.question} Answer with {answers}.")
    except OtherStudyError as error:
        sys.exit(f"arraylab: {error.reason} {_OTHER_STUDY}")
    except (InputError, OSError) as error:
        sys.exit(f"arraylab: {error}")
    except MemoryError:
        sys.exit(f"arraylab: {_NO_MEMORY}")
    except KeyboardInterrupt:
        sys.exit("arraylab: Stopped.")


def _asked(question: Question, flags: Mapping[str, str]) -> str:
    """A question, with the flag to add for each answer."""
    flag = f"--{flags[question.field]} " if question.field in flags else f"--set {question.field}="
    answers = {flag + shlex.quote(answer): words for answer, words in question.choices.items()}
    lines = (f"\n  {answer:{max(map(len, answers))}}   {words}" for answer, words in answers.items())
    return f"{question.reason} {question.text} Add one of these to the command:{''.join(lines)}".lstrip()


def _run(options: Namespace, flags: Mapping[str, str]) -> None:
    writing.check_folder(options.out, replace=options.replace)
    _check_not_given(writing.earlier_results(options.out), options)
    analysis, readings = chosen_analysis(options, flags)
    if questions := analysis.questions:
        say(*readings)
        raise InputError("\n".join(_asked(question, flags) for question in questions))
    if analysis.settings.genes != Settings().genes:
        analysis.genes.check_choices()
    say(design := analysis.cohort.sentence, *readings)
    contents = analysis.report_contents  # first, since it validates all the methods in one pass
    say(*(sentence for sentence in analysis.summary() if sentence != design))
    say(*(f"Note: {warning}" for warning in contents.warnings))
    has_classifier = analysis.cohort.supports_classifiers and analysis.prediction.outcome == "classes"
    tests = analysis.studies.external() if analysis.other_studies and has_classifier else ()
    if not all(test.evaluation for test in tests) and not analysis.studies.is_aligned:
        say("If each other study holds more than one class, add --align.")
    tables = contents.tables
    with writing.replacing_results(options.out) as folder:
        (folder / "report.html").write_text(analysis.report(), "utf-8")
        (folder / "tables.xlsx").write_bytes(to_workbook(tables))
        if has_classifier:
            _write_model(folder / f"model{MODEL_EXTENSION}", analysis.prediction.predictor)
        if analysis.survival.has_follow_up:
            _write_model(folder / f"risk-model{MODEL_EXTENSION}", lambda: analysis.survival.predictor)
        with (folder / file_name(analysis.data)).open("wb") as saved:
            write_analysis(analysis, saved)
        names = sorted(path.name for path in folder.iterdir())
        for name, table in tables.items():
            (folder / f"{name}.csv").write_bytes(to_csv(table))
    say(f"Wrote {', '.join(names)} and {wording.counted(len(tables), 'table')} as CSV to {options.out}.")
    if options.new:
        _say_calls(analysis.prediction.calls())


def _write_model(path: Path, train: Callable[[], SavedModel]) -> None:
    try:
        model = train()
    except InputError as error:
        say(f"Note: There is no {path.name}. {error}")
    else:
        path.write_bytes(save_model(model))
        say(f"{path.name}: {privacy_note(model)}")


def _predict(options: Namespace) -> None:
    if options.out:
        _check_not_given([options.out], options)
        writing.check_writable(options.out.parent)
    model = open_model(options.model)
    if options.strictness is not None:
        if not isinstance(model, Predictor):
            raise InputError("--strictness is for classifiers, and this is a risk model.")
        model = replace(model, strictness=options.strictness)
    new = _load(options.files, _read_options(options.read), read_files, say)
    new = add_symbols(new, options.symbols) if options.symbols else new
    anchors = tuple(map("=".join, options.anchor))
    choices = PredictionChoices(options.align, anchors, new_column=options.labels, new_classes=tuple(options.match))
    section = (make := partial(Analysis, new, Settings(prediction=choices), new, opened_model=model))().prediction
    say(section.description())
    if len(section.anchors) < len(anchors):
        raise InputError("Each --anchor must name a different one of the new samples, and one of the model's classes.")
    work = joblib.delayed(lambda: make().prediction.calls())  # made anew, since a cache cannot be sent to a cluster
    (calls,) = joblib.Parallel(-1 if options.scheduler else 1)([work()])
    table = to_csv(calls.rows.drop(columns="label", errors="ignore").rename_axis("sample"))
    _say_calls(calls)
    if options.out:
        writing.write_file(options.out, table)
        say(f"Wrote {options.out}.")
    else:
        print(table.decode("utf-8-sig"), end="")


def chosen_analysis(options: Namespace, flags: Mapping[str, str]) -> tuple[Analysis, list[str]]:
    """With what was understood of each set of files."""
    first, reading, readings = options.files[0], _read_options(options.read), list[str]()
    load = partial(_load, tell=readings.append)
    if len(options.files) == 1 and first.lower().endswith(".arraylab"):
        analysis = open_analysis(first)
    else:
        dataset = first if _is_public(options.files) else "private"
        analysis = Analysis(load(options.files, reading, read_study), Settings(dataset, reading=reading))
    given = {key: [value for own, value in options.set if own == key] for key, _ in options.set}
    given |= {key: texts for key in flags if (texts := getattr(options, key))}
    gene_sets = analysis.gene_sets
    if options.gene_sets and (Path(options.gene_sets).suffix or Path(options.gene_sets).exists()):
        gene_sets = read_gene_sets(options.gene_sets)
    elif options.gene_sets:
        gene_sets, given["genes.sets"] = None, [options.gene_sets]
    settings = replace(analysis.settings, prediction=_alignment(options, analysis))
    for key, texts in sorted(given.items()):  # a preset comes before the changes to it
        settings = with_choice(settings, key, texts)
    analysis = replace(
        analysis,
        data=add_symbols(analysis.data, options.symbols) if options.symbols else analysis.data,
        settings=settings,
        new_samples=load(options.new, ReadOptions(), read_files) if options.new else analysis.new_samples,
        other_studies=(*analysis.other_studies, *(load(files, ReadOptions(), read_study) for files in options.study)),
        gene_sets=gene_sets,
        watcher=_watched,
        n_jobs=-1 if options.scheduler else options.jobs,
    )
    return analysis, readings


def _alignment(options: Namespace, saved: Analysis) -> PredictionChoices:
    """A saved analysis's word on alignment covers only its own samples, and `--align` only those that are brought."""
    choices = saved.settings.prediction
    if options.new:
        choices = replace(choices, align=False, anchors=(), new_column="", new_classes=())
    if options.study:
        choices = replace(choices, align_studies=False)
    if not options.align:
        return choices
    of_studies = bool(options.study) or (bool(saved.other_studies) and not options.new)
    of_new = bool(options.new) or not of_studies
    return replace(choices, align=choices.align or of_new, align_studies=choices.align_studies or of_studies)


def _is_public(names: Sequence[str]) -> bool:
    return len(names) == 1 and not Path(names[0]).exists() and is_public(names[0])


def _load(
    names: Sequence[str], options: ReadOptions, read: Callable[..., tuple], tell: Callable[[str], None]
) -> ExpressionData:
    """A named set or an accession, or else files or a folder, with a few lines on what was understood of them."""
    if _is_public(names):
        return _watched("Downloading", lambda progress: load_public(names[0], progress=progress))
    data, reading = _watched("Reading", lambda progress: read(names, options=options, progress=progress))
    tell("\n  ".join([data.name, *(f"{heading}: {line}" for heading, line in reading.summary(data).items())]))
    return data


def _read_options(answers: Sequence[tuple[str, str]]) -> ReadOptions:
    known = [option.name for option in fields(ReadOptions)]
    if unknown := [name for name, _ in answers if name not in known]:
        raise InputError(f"--read has no option “{unknown[0]}”. Its options are: {', '.join(known)}.")
    settings = Settings()
    for name in dict(answers):
        settings = with_choice(settings, f"reading.{name}", [value for own, value in answers if own == name])
    return settings.reading


def _check_not_given(paths: Sequence[Path], options: Namespace) -> None:
    """Refuse to write over a file that the command was given to read."""
    single = [getattr(options, name, None) for name in ("symbols", "gene_sets", "model")]
    lists = options.files, single, getattr(options, "new", None) or [], *getattr(options, "study", [])
    given = {Path(name).resolve() for names in lists for name in names if name}
    if clashes := [path for path in paths if path.resolve() in given]:
        raise InputError(f"{clashes[0]} is one of the files to read, and would be overwritten. Choose another --out.")


@contextmanager
def _workers(scheduler: str | None) -> Iterator[None]:
    """Send joblib's work to a Dask cluster, or else to processes that end with this one."""
    if not scheduler:
        with joblib.parallel_config("loky", initializer=_end_with, initargs=(os.getpid(),)):
            yield
        return
    try:
        from dask.distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install it with: pip install 'dask[distributed]'") from error
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}.") from error
    with client, joblib.parallel_config(backend="dask"):
        yield


def _end_with(command: int) -> None:
    """Run in each worker, since a command that is killed outright cannot stop them itself."""

    def watch() -> None:
        while command in (parent.pid for parent in psutil.Process().parents()):
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _watched(label: str, work: Callable[[Progress], T]) -> T:
    """Do `work`, with a bar in a terminal once it has taken a moment."""
    look = "{desc} {percentage:3.0f}% |{bar:30}| {remaining} to go"
    with tqdm(desc=label, total=1, bar_format=look, delay=0.5, leave=False, disable=None) as bar:
        return work(lambda share: bar.update(min(share, 1) - bar.n))


def _say_calls(calls: Calls) -> None:
    say(calls.verdict, *calls.cautions, *calls.notes)


def say(*lines: str) -> None:
    for line in lines:
        tqdm.write(line, file=sys.stderr)
