"""The `arraylab` command: the dashboard, or `run` and `predict` in a terminal. It imports the engine only for those."""

import argparse
import os
import sys
from pathlib import Path

from . import launch

CHOICES = {
    "the design": {
        "class": ("label", "COLUMN", "the annotation that holds the classes"),
        "reference": ("reference", "CLASS", "the class that changes are measured from, such as the controls"),
        "without-class": ("without_classes", "CLASS", "a class to leave out; may be repeated"),
        "without-sample": ("without_samples", "SAMPLE", "a sample to leave out; may be repeated"),
        "subject": ("subject", "COLUMN", "the annotation of patients or donors; '' for none"),
        "batch": ("batch", "COLUMN", "the annotation of batches; '' for none"),
        "covariate": ("covariates", "COLUMN", "an annotation to adjust for, such as age; may be repeated"),
        "split": ("split", "COLUMN", "the annotation that marks a training and a test set; '' for none"),
        "scale": ("scale", "KIND", "the kind of values: linear, log, counts or ct"),
        "normalise": ("normalise", "WAY", "quantile or none; by default it follows the values"),
        "log-base": ("log_base", "BASE", "of logged values: 2, e, 10 or unknown"),
        "time": ("time", "COLUMN", "the annotation that holds the time to an event, or to the end of follow-up"),
        "event": ("event", "COLUMN", "the annotation that says whether the event was seen"),
        "event-value": ("event_value", "VALUE", "the value there that means that it was, such as dead"),
    },
    "genes": {
        "contrast": ("genes.contrast", "CLASS", "a class, and then the one to compare it with (default: all the rest)"),
        "trend": ("genes.trend", "COLUMN", "test the slope along this numeric annotation, such as dose or age"),
        "factor": ("genes.factor", "COLUMN", "a second factor, whose interaction with the contrast is tested"),
        "fdr": ("genes.fdr", "SHARE", "the highest false discovery rate of a significant gene (default: 0.05)"),
    },
    "survival and subtypes": {
        "risk-genes": ("survival.genes", "N", "how many genes the risk model keeps; 0 for all"),
        "subtypes": ("subtypes.groups", "N", "how many subtypes to form; 0 lets the data decide"),
    },
    "classifiers": {
        "validation": ("scheme", "SCHEME", "kfold, loo (leave one out) or split; by default it follows the design"),
        "folds": ("folds", "N", "the number of folds, from 2 to 10 (default: 5)"),
        "repeats": ("repeats", "N", "how often to draw fresh folds, up to 10 (default: 1)"),
        "seed": ("seed", "N", "decides which samples share a fold (default: 0)"),
        "method": ("predict.method", "NAME", "the final model, such as signature or gene-pairs (default: panel-ridge)"),
        "outcome": ("prediction.outcome", "KIND", "what the final model predicts: classes or survival"),
        "genes": ("signature.genes", "N", "the number of genes in the signature (default: 10)"),
        "positive": ("prediction.positive", "CLASS", "of two classes, the one that the threshold is for"),
        "threshold": ("prediction.threshold", "P", "the probability from which that class is called (default: 0.5)"),
    },
    "other samples": {
        "labels": ("prediction.new_column", "COLUMN", "the annotation of the new samples that has their true classes"),
        "match": ("prediction.new_classes", "LABEL=CLASS", "the class that one of their labels stands for"),
        "study-labels": ("prediction.study_columns", "STUDY=COLUMN", "the same as --labels, for another study"),
        "study-match": ("prediction.study_classes", "STUDY=LABEL=CLASS", "the same as --match, for another study"),
        "study-name": ("prediction.study_names", "STUDY=NAME", "what to call another study"),
    },
}
"""The options of `run` that each set one choice, by their heading in the help: its key in a link, and its words."""
FLAGS = {key: flag for group in CHOICES.values() for flag, (key, *_) in group.items()}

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

    return terminal.carry_out(options, FLAGS)


def parser() -> argparse.ArgumentParser:
    whole = argparse.ArgumentParser("arraylab", description="With no command, arraylab starts the dashboard.")
    commands = whole.add_subparsers(dest="command", required=True)
    run = commands.add_parser(
        "run",
        usage="arraylab run FILE [FILE ...] --out FOLDER [options]",
        description="Analyse a study, and write its report, its tables, a saved analysis and any model file. Where the "
        "files leave a doubt about the design, you are told which option to add.",
        epilog="Example: arraylab run counts.csv samples.csv --class treatment --reference control --out results",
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
    files = "a matrix or a folder of counts, with its labels; or a GEO accession, a named data set or a saved analysis"
    run.add_argument("files", nargs="+", metavar="FILE", help=files)
    run.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="where the results are written")
    run.add_argument("--replace", action="store_true", help="delete the results of the last run in that folder")
    any_other = "any choice as a link spells it, such as kalman=paper or kalman.q=10; may be repeated"
    run.add_argument("--set", action="append", default=[], type=_pair, metavar="KEY=VALUE", help=any_other)
    groups = {heading: run.add_argument_group(heading) for heading in CHOICES}
    for heading, choices in CHOICES.items():
        for flag, (key, placeholder, words) in choices.items():
            count: str | int = "+" if flag == "contrast" else 1
            groups[heading].add_argument(
                f"--{flag}", dest=key, action="extend", nargs=count, metavar=placeholder, help=words
            )
    sets = "hallmark, reactome, go, or a GMT file of your own"
    groups["genes"].add_argument("--gene-sets", metavar="SETS", help=sets)
    others = groups["other samples"]
    study = "an independent study to validate on; may be repeated"
    others.add_argument("--study", action="append", nargs="+", default=[], metavar="FILE", help=study)
    others.add_argument("--new", nargs="+", metavar="FILE", help="samples to call")
    others.add_argument("--align", action="store_true", help=_ALIGN.format("each of those is"))
    refit = "train a second model on the genes that those samples have"
    others.add_argument("--refit", dest="set", action="append_const", const=("prediction.refit", "true"), help=refit)


def _add_predict_options(predict: argparse.ArgumentParser) -> None:
    predict.add_argument("model", type=Path, metavar="MODEL", help="a .arraylab-model file")
    predict.add_argument("files", nargs="+", metavar="FILE", help="the samples, with any labels to score the calls by")
    predict.add_argument("--out", type=Path, metavar="CSV", help="where the calls are written (default: the terminal)")
    predict.add_argument("--align", action="store_true", help=_ALIGN.format("the samples are a cohort"))
    predict.add_argument("--labels", default="", metavar="COLUMN", help=CHOICES["other samples"]["labels"][2])
    match = CHOICES["other samples"]["match"][2]
    predict.add_argument("--match", action="append", default=[], metavar="LABEL=CLASS", help=match)
    anchor = "a new sample of known class, which anchors the alignment of a small or one-class cohort; may be repeated"
    predict.add_argument("--anchor", action="append", default=[], type=_pair, metavar="SAMPLE=CLASS", help=anchor)
    strictness = "the minimum typicality, under which a sample gets no call, such as 0.01 (default: the model's own)"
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
