"""The analysis as one HTML file that needs no network.

`gather` computes, within a run of the page. `render` only draws, so that it can wait until someone clicks.
"""

import json
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import plotly.io
from plotly.graph_objects import Figure
from plotly.offline import get_plotlyjs

from engine import InputError
from engine.analysis.overview import Overview, overview
from engine.analysis.paragraph import methods_paragraph
from engine.analysis.predicting import Assignment, assignment
from engine.analysis.settings import PREDICT
from engine.data.checks import Finding, check_data
from engine.data.expression import ExpressionData
from engine.evaluation.evaluate import Evaluation
from engine.evaluation.leaderboard import leaderboard
from engine.evaluation.measures import Ranking, class_measures, curves
from engine.evaluation.prediction import fit_predictor
from engine.methods.table import METHODS, Model

from . import panels, text
from .bench import Bench
from .charts import results, samples
from .tabs import comparison

_MARKER_ROWS = 40
_CLASS_MEASURES = ["Recall", "Specificity", "Precision", "F-measure", "ROC area"]
_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True, eq=False)
class Contents:
    """The results that a report shows. `calls` is the reason where none could be made."""

    bench: Bench
    overview: Overview
    findings: tuple[Finding, ...]
    models: dict[str, Model]
    evaluations: dict[str, Evaluation]
    markers: pd.DataFrame
    marker_heatmap: Figure
    task: Assignment
    calls: pd.DataFrame | str


def compared_models(bench: Bench) -> dict[str, Model]:
    return {method.title: bench.model(name) for name, method in METHODS.items()}


def gather(bench: Bench, new: ExpressionData | None) -> Contents:
    """What the Data, Comparison and Predict pages show, from their cache where they have been visited."""
    data, label, scale = bench.cohort.data, bench.cohort.design.label, bench.settings.scale
    models, markers, task = compared_models(bench), comparison.marker_list(bench), assignment(bench.cohort, new)
    return Contents(
        bench=bench,
        overview=bench.remember(("overview", scale), lambda _: overview(data, scale)),
        findings=bench.remember(["checks"], lambda _: check_data(data, label)),
        models=models,
        evaluations=dict(zip(models, bench.evaluate(*models.values()), strict=True)),
        markers=markers.head(_MARKER_ROWS),
        marker_heatmap=comparison.marker_heatmap(bench, markers),
        task=task,
        calls=_calls(bench, task, uploaded=new is not None),
    )


def _calls(bench: Bench, task: Assignment, *, uploaded: bool) -> pd.DataFrame | str:
    choices = bench.settings.values(PREDICT.name)
    model = bench.model(choices["method"])
    try:
        predictor = bench.remember(
            ("predictor", model, not uploaded),
            lambda progress: fit_predictor(
                model, task.training_values(), task.labels, groups=task.groups, cache=bench.cache, progress=progress
            ),
        )
        return predictor.predict(task.new_values, strictness=choices["strictness"]).assign(label=task.known_labels)
    except InputError as error:
        return str(error)


def render(contents: Contents, image_format: str = "png") -> str:
    bench, board = contents.bench, leaderboard(contents.evaluations)
    cohort, choices, picture = bench.cohort, bench.settings.values(PREDICT.name), contents.overview
    classes = cohort.data.samples[cohort.design.label].fillna("No label").to_numpy(str)
    everyone = samples.Samples(cohort.data.samples.index.to_numpy(str), classes, bench.palette)
    baselines = {method.title for method in METHODS.values() if method.baseline}
    return _templates.get_template("report.html").render(
        **vars(contents),
        cohort=cohort,
        data=cohort.data,
        today=date.today(),
        board=board,
        headline=panels.accuracy_figures(contents.evaluations[board.best]),
        board_chart=results.leaderboard_chart(board, baselines),
        suspects=cohort.labels.iloc[board.always_wrong],
        data_charts=(
            samples.principal_scatter("Principal components", picture.plane, picture.shares, everyone),
            samples.distributions(picture.quantiles, everyone, log_axis=picture.linear),
        ),
        methods=[_method(contents, title) for title in board.table.index],
        predictor=METHODS[choices["method"]].title,
        strictness=PREDICT.setting("strictness").text(choices["strictness"]),
        typicality=lambda calls: results.typicality(calls, choices["strictness"], bench.palette),
        settings=comparison.settings_table(contents.models),
        paragraph=methods_paragraph(cohort, contents.models.values()),
        percent=text.percent,
        missing=pd.isna,
        figure_json=_figure_json,
        plotly_js=get_plotlyjs(),
        plotly_template=plotly.io.templates["plotly_white"].layout.to_plotly_json(),
        image_format=image_format,
    )


def _method(contents: Contents, title: str) -> dict[str, Any]:
    result, bench = contents.evaluations[title], contents.bench
    roc, axes = curves(result, Ranking.roc_curve), ("False positive rate", "True positive rate")
    return {
        "title": title,
        "summary": contents.models[title].declaration.summary,
        "sentence": panels.accuracy_sentence(title, result, bench.cohort.description),
        "charts": (
            results.confusion(result),
            results.class_curves("ROC, each class against the rest", roc, bench.palette, *axes),
        ),
        "measures": class_measures(result)[_CLASS_MEASURES],
    }


def _figure_json(figure: Figure) -> dict[str, Any]:
    """Without Streamlit's template, whose colours are placeholders that only its own pages fill in."""
    spec = json.loads(figure.to_json(validate=False))
    spec["layout"].pop("template", None)
    return spec
