"""The commands `run` and `predict`. What they have to say goes to the standard error, so the calls can be piped."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import joblib

from ..engine import (
    MODEL_EXTENSION,
    AmbiguousFileError,
    Calls,
    InputError,
    OtherStudyError,
    PredictionChoices,
    add_symbols,
    call_samples,
    file_name,
    model_description,
    open_model,
    read_files,
    save_analysis,
    to_csv,
)
from .terminal_input import Choices, chosen_analysis, load, read_options, say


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
