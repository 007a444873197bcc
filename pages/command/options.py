"""The `arraylab` command: the dashboard, or `run` and `predict` in a terminal. It imports the engine only for those."""

import argparse
import os
import sys
from pathlib import Path

from . import launch

CHOICES = {
    "class": ("label", "COLUMN", "the annotation that holds the classes"),
    "without-class": ("without_classes", "CLASS", "a class to leave out; may be repeated"),
    "without-sample": ("without_samples", "SAMPLE", "a sample to leave out; may be repeated"),
    "subject": ("subject", "COLUMN", "the annotation of patients or donors; '' for none"),
    "batch": ("batch", "COLUMN", "the annotation of batches; '' for none"),
    "scale": ("scale", "SCALE", "the kind of values: linear, log or counts"),
    "validation": ("scheme", "SCHEME", "kfold, loo (leave one out) or split; by default it follows the study's design"),
    "folds": ("folds", "N", "the number of folds, from 2 to 10 (default: 5)"),
    "repeats": ("repeats", "N", "how often to draw fresh folds, up to 10 (default: 1)"),
    "seed": ("seed", "N", "decides which samples share a fold (default: 0)"),
    "method": ("predict.method", "NAME", "the model to report on and save, such as signature (default: panel-ridge)"),
    "genes": ("signature.genes", "N", "the number of genes in the signature (default: 10)"),
    "positive": ("prediction.positive", "CLASS", "of two classes, the one that the threshold is for"),
    "threshold": ("prediction.threshold", "P", "the probability from which that class is called (default: 0.5)"),
}
"""The options of `run` that each set one choice: its key in a link, and the help's words."""

_ALIGN = "your word that {} from another study, with more than one class in it; each call then depends on the others"


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if not arguments or arguments[0].startswith("-"):
        return launch.main(arguments)
    options = parser().parse_args(arguments)
    # Set before NumPy loads. With one thread, as in the dashboard, `run` gives the pages' figures to the last digit.
    threads = str(options.jobs if options.command == "predict" else 1)
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, threads)

    from . import terminal

    return terminal.carry_out(options, {key: getattr(options, key, None) for key, *_ in CHOICES.values()})


def parser() -> argparse.ArgumentParser:
    whole = argparse.ArgumentParser("arraylab", description="With no command, arraylab starts the dashboard.")
    commands = whole.add_subparsers(dest="command", required=True)
    run = commands.add_parser(
        "run",
        description="Analyse a study, and write its report, its tables, a model file and a saved analysis.",
        epilog="Example: arraylab run counts.csv samples.csv --method signature --out results",
    )
    _add_run_options(run)
    predict = commands.add_parser(
        "predict",
        description="Call new samples with a model file.",
        epilog="Example: arraylab predict results/model.arraylab-model new.csv --out calls.csv",
    )
    _add_predict_options(predict)
    for command, jobs in ((run, "processes that validate side by side"), (predict, "threads that do the arithmetic")):
        read = "answers a question about the files, such as orientation='samples in rows'; may be repeated"
        command.add_argument("--read", action="append", default=[], type=_pair, metavar="OPTION=VALUE", help=read)
        command.add_argument("--symbols", metavar="FILE", help="a platform's table, or two columns: id and symbol")
        work = command.add_argument_group("long work")
        work.add_argument("--jobs", type=_job_count, default=1, metavar="N", help=f"{jobs}; -1 for every core")
        work.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler whose workers have ArrayLab")
    return whole


def _add_run_options(run: argparse.ArgumentParser) -> None:
    files = "a matrix with its labels, a GEO accession, a named data set or a saved analysis"
    run.add_argument("files", nargs="+", metavar="FILE", help=files)
    run.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="where the results are written")
    choices = run.add_argument_group("choices", "What is not given is proposed from the data, as on the pages.")
    for option, (key, placeholder, words) in CHOICES.items():
        choices.add_argument(f"--{option}", dest=key, action="append", metavar=placeholder, help=words)
    any_other = "any choice as a link spells it, such as kalman=paper or kalman.q=10; may be repeated"
    choices.add_argument("--set", action="append", default=[], type=_pair, metavar="KEY=VALUE", help=any_other)
    others = run.add_argument_group("other samples")
    study = "an independent study to validate on; may be repeated"
    others.add_argument("--study", action="append", nargs="+", default=[], metavar="FILE", help=study)
    others.add_argument("--new", nargs="+", metavar="FILE", help="samples to call")
    others.add_argument("--align", action="store_true", help=_ALIGN.format("each of those is"))


def _add_predict_options(predict: argparse.ArgumentParser) -> None:
    predict.add_argument("model", type=Path, metavar="MODEL", help="a .arraylab-model file")
    predict.add_argument("files", nargs="+", metavar="FILE", help="the samples, with any labels to score the calls by")
    predict.add_argument("--out", type=Path, metavar="CSV", help="where the calls are written (default: the terminal)")
    predict.add_argument("--align", action="store_true", help=_ALIGN.format("the samples are a cohort"))
    anchor = "a new sample of known class, which anchors the alignment of a small or one-class cohort; may be repeated"
    predict.add_argument("--anchor", action="append", default=[], type=_pair, metavar="SAMPLE=CLASS", help=anchor)
    strictness = "the typicality under which a sample gets no call, such as 0.01 (default: the model's own)"
    predict.add_argument("--strictness", type=float, metavar="SHARE", help=strictness)


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"“{text}” needs an equals sign between the name and the value")
    return name, value


def _job_count(text: str) -> int:
    if text != "-1" and not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"“{text}” is not a number of 1 or more, or -1 for every core")
    return os.cpu_count() or 1 if text == "-1" else int(text)
