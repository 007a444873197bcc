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
from plotly.offline import get_plotlyjs

from engine.analysis.overview import Overview
from engine.analysis.paragraph import methods_paragraph
from engine.data.checks import Finding
from engine.data.expression import ExpressionData
from engine.evaluation.evaluate import Evaluation
from engine.evaluation.leaderboard import leaderboard
from engine.evaluation.measures import class_measures
from engine.figures import results
from engine.prediction.choices import PREDICT
from engine.prediction.predictor import STRICTNESS

from ..engine import Analysis, Figure, InputError, wording
from . import panels
from .tabs import comparison, data, predict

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

    analysis: Analysis
    overview: Overview
    findings: tuple[Finding, ...]
    evaluations: dict[str, Evaluation]
    markers: pd.DataFrame
    marker_heatmap: Figure
    calls: predict.Calls | str


def gather(analysis: Analysis, new: ExpressionData | None) -> Contents:
    """What the Data, Comparison and Predict pages show, from their cache where they have been visited."""
    markers = comparison.marker_list(analysis)
    try:
        calls: predict.Calls | str = predict.make_calls(analysis, new)
    except InputError as error:
        calls = str(error)
    return Contents(
        analysis,
        *data.first_look(analysis),
        evaluations=analysis.evaluate_all(analysis.models),
        markers=markers.head(_MARKER_ROWS),
        marker_heatmap=comparison.marker_heatmap(analysis, markers),
        calls=calls,
    )


def render(contents: Contents, image_format: str = "png") -> str:
    analysis, board = contents.analysis, leaderboard(contents.evaluations)
    cohort = analysis.cohort
    return _templates.get_template("report.html").render(
        **vars(contents),
        cohort=cohort,
        data=cohort.data,
        today=date.today(),
        board=board,
        headline=panels.accuracy_figures(contents.evaluations[board.best]),
        board_chart=results.leaderboard_chart(board),
        suspects=cohort.labels.iloc[board.always_wrong],
        data_charts=data.overview_charts(analysis, contents.overview),
        methods=[_method(contents, title) for title in board.table.index],
        strictness=STRICTNESS.text(analysis.settings.values(PREDICT.name)["strictness"]),
        typicality=predict.TYPICALITY,
        percent_of_calls=predict.PERCENT,
        settings=comparison.settings_table(analysis.models),
        paragraph=methods_paragraph(cohort, analysis.models.values()),
        percent=wording.percent,
        missing=pd.isna,
        figure_json=_figure_json,
        plotly_js=get_plotlyjs(),
        plotly_template=plotly.io.templates["plotly_white"].layout.to_plotly_json(),
        config=panels.chart_config(image_format) | {"responsive": True},
    )


def _method(contents: Contents, title: str) -> dict[str, Any]:
    result, analysis = contents.evaluations[title], contents.analysis
    return {
        "title": title,
        "summary": analysis.models[title].declaration.summary,
        "sentence": panels.accuracy_sentence(title, result, analysis.cohort.description),
        "charts": comparison.method_charts(analysis, result),
        "measures": class_measures(result)[_CLASS_MEASURES],
    }


def _figure_json(figure: Figure) -> dict[str, Any]:
    return json.loads(plotly.io.to_json(figure, validate=False))
