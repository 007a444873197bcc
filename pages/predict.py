"""Calls for new samples."""

from functools import partial

import pandas as pd
import streamlit as st

from engine import InputError
from engine.analysis.predicting import Assignment, assignment
from engine.analysis.settings import PREDICT
from engine.evaluation.prediction import fit_predictor
from pages.ui import controls, panels, text, uploads
from pages.ui.bench import open_bench
from pages.ui.charts import results
from pages.ui.state import visitor

HEADINGS = {
    "call": "Call",
    "confidence": "Confidence",
    "nearest": "Nearest class",
    "runner_up": "Runner-up",
    "typicality": "Typicality",
    "label": "Label in the data",
}


def verdict(calls: pd.DataFrame, task: Assignment) -> str:
    sentence = f"{model.declaration.title}, trained on {len(task.labels)} samples, calls {task.description}."
    known = calls["label"].isin(task.labels)
    strangers = calls["label"].notna() & ~known
    if known.any():
        sentence += (
            f" It is right on {(calls['call'] == calls['label']).sum()} of the {known.sum()} with a known class."
        )
    if strangers.any():
        sentence += f" It turns away {calls['call'][strangers].isna().sum()} of the {strangers.sum()} of another class."
    return sentence


def calls_tab() -> None:
    table = calls.assign(call=calls["call"].fillna("None of these"))[list(HEADINGS)].dropna(axis=1, how="all")
    table = table.rename(columns=HEADINGS).rename_axis("Sample")
    panels.table(table, "predictions", percent=("Confidence", "Typicality"), rows=2000, height=320, row_height=30)


panels.heading("Predict", PREDICT.summary)
bench = open_bench()
left, right = panels.page_columns()
with left:
    controls.setting_controls(PREDICT.name, ["method", "strictness"])
    uploads.new_samples()
    st.caption("ArrayLab is for research, not for diagnosis.")
with right:
    choices = bench.settings.values(PREDICT.name)
    model, new = bench.model(choices["method"]), visitor().new_samples
    task = assignment(bench.cohort, new)
    train = partial(fit_predictor, model, groups=task.groups, cache=bench.cache)
    predictor = bench.remember(
        ("predictor", model, new is None),
        lambda progress: train(task.training_values(), task.labels, progress=progress),
    )
    try:
        calls = predictor.predict(task.new_values, strictness=choices["strictness"]).assign(label=task.known_labels)
    except InputError as error:
        text.warning(f"No calls were made. {error}")
        st.stop()
    called = calls["call"].notna()
    confidence = text.percent(calls["confidence"][called].median()) if called.any() else "–"
    panels.headline(
        {
            "New samples": f"{len(calls):,}",
            "Called": f"{called.sum():,}",
            "None of these": (f"{(~called).sum():,}", "Samples too unlike even their nearest class."),
            "Median confidence": (confidence, "Calibrated on held-out training samples."),
        },
        verdict(calls, task),
    )
    panels.tabs(
        PREDICT.name,
        {
            "Chart": lambda: panels.chart(results.typicality(calls, choices["strictness"], bench.palette)),
            "Table": calls_tab,
        },
    )
