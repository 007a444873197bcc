"""The floor for a slider: a Streamlit page that draws recorded charts, and computes nothing."""

import gc
import json
import os
from pathlib import Path

import streamlit as st
from plotly.graph_objects import Figure


@st.cache_resource
def recorded(name: str) -> dict[int, list[tuple[Figure, int]]]:
    """The charts at each position of one slider, with their widths."""
    positions = json.loads((Path(os.environ["FLOOR_CHARTS"]) / f"{name}.json").read_text())
    charts = {
        int(at): [(Figure(spec, skip_invalid=True), width) for spec, width in own] for at, own in positions.items()
    }
    gc.freeze()
    return charts


st.set_page_config(layout="wide")
st.title("Floor")
charts = recorded(st.query_params["name"])
position = st.slider("Position", 0, int(st.query_params["last"]), int(st.query_params["start"]), width=200)
st.text(position)
if drawn := charts.get(position):
    widths = [width for _, width in drawn]
    columns = st.container(width=sum(widths) + 15 * (len(widths) - 1)).columns(widths)
    for column, (figure, _) in zip(columns, drawn, strict=True):
        column.plotly_chart(figure, config={"modeBarButtons": [["toImage", "zoom2d", "pan2d", "resetViews"]]})
