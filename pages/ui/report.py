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
from engine.analysis.overview import Overview
from engine.analysis.paragraph import methods_paragraph
from engine.analysis.settings import PREDICT
from engine.data.checks import Finding
from engine.data.expression import ExpressionData
from engine.evaluation.evaluate import Evaluation
from engine.evaluation.leaderboard import leaderboard
from engine.evaluation.measures import class_measures
from engine.evaluation.prediction import STRICTNESS

from . import panels, text
from .bench import Bench
from .charts import results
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

    bench: Bench
    overview: Overview
    findings: tuple[Finding, ...]
    evaluations: dict[str, Evaluation]
    markers: pd.DataFrame
    marker_heatmap: Figure
    calls: predict.Calls | str


def gather(bench: Bench, new: ExpressionData | None) -> Contents:
    """What the Data, Comparison and Predict pages show, from their cache where they have been visited."""
    markers = comparison.marker_list(bench)
    try:
        calls: predict.Calls | str = predict.make_calls(bench, new)
    except InputError as error:
        calls = str(error)
    return Contents(
        bench,
        *data.first_look(bench),
        evaluations=bench.evaluate_named(bench.every_model),
        markers=markers.head(_MARKER_ROWS),
        marker_heatmap=comparison.marker_heatmap(bench, markers),
        calls=calls,
    )


def render(contents: Contents, image_format: str = "png") -> str:
    bench, board = contents.bench, leaderboard(contents.evaluations)
    cohort = bench.cohort
    return _templates.get_template("report.html").render(
        **vars(contents),
        cohort=cohort,
        data=cohort.data,
        today=date.today(),
        board=board,
        headline=panels.accuracy_figures(contents.evaluations[board.best]),
        board_chart=results.leaderboard_chart(board),
        suspects=cohort.labels.iloc[board.always_wrong],
        data_charts=data.overview_charts(bench, contents.overview),
        methods=[_method(contents, title) for title in board.table.index],
        strictness=STRICTNESS.text(bench.settings.values(PREDICT.name)["strictness"]),
        typicality=predict.TYPICALITY,
        percent_of_calls=predict.PERCENT,
        settings=comparison.settings_table(bench.every_model),
        paragraph=methods_paragraph(cohort, bench.every_model.values()),
        percent=text.percent,
        missing=pd.isna,
        figure_json=_figure_json,
        plotly_js=get_plotlyjs(),
        plotly_template=plotly.io.templates["plotly_white"].layout.to_plotly_json(),
        config=panels.chart_config(image_format) | {"responsive": True},
    )


def _method(contents: Contents, title: str) -> dict[str, Any]:
    result, bench = contents.evaluations[title], contents.bench
    return {
        "title": title,
        "summary": bench.every_model[title].declaration.summary,
        "sentence": panels.accuracy_sentence(title, result, bench.cohort.description),
        "charts": comparison.method_charts(bench, result),
        "measures": class_measures(result)[_CLASS_MEASURES],
    }


def _figure_json(figure: Figure) -> dict[str, Any]:
    """Without Streamlit's template, whose colours are placeholders that only its own pages fill in."""
    spec = json.loads(figure.to_json(validate=False))
    spec["layout"].pop("template", None)
    return spec
