import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from plotly.graph_objects import Figure
from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.testing.v1 import AppTest

from pages.serving import gate, storage

ROOT = Path(__file__).parents[2]


class App:
    """The app without a browser. Every run is checked for a crash."""

    def __init__(self, page="data", **query):
        self.at = AppTest.from_string("import app; app.main()", default_timeout=120)
        self.at.query_params.update(query)
        self.page = "data"
        self.run()
        if page != "data":
            self.go(page)

    def run(self):
        self.at.run()
        assert not self.at.exception, self.at.exception[0].value
        return self

    def go(self, page):
        self.page = page
        self.at.switch_page(str(ROOT / "pages" / f"{page}.py"))
        return self.run()

    def widget(self, label):
        kinds = (
            "selectbox",
            "select_slider",
            "slider",
            "multiselect",
            "toggle",
            "text_input",
            "button",
            "file_uploader",
        )
        return next(w for kind in (*kinds, "button_group") for w in self.at.get(kind) if w.label == label)

    def set(self, label, value):
        self.widget(label).set_value(value)
        return self.run()

    def upload(self, label, **files):
        self.widget(label).set_value([(f"{name}.txt", content, "text/plain") for name, content in files.items()])
        return self.run()

    def tab(self, label):
        self.at.session_state[f"tab.{self.page.replace('_', '-')}"] = label
        return self.run()

    def press(self, label):
        """Click the first button whose label starts with this."""
        next(button for button in self.at.button if button.label.startswith(label)).click()
        return self.run()

    @property
    def visitor(self):
        return self.at.session_state["visitor"]

    @property
    def tabs(self):
        return [tab.label for tab in self.at.tabs]

    @property
    def metrics(self):
        return {metric.label: metric.value for metric in self.at.metric}

    @property
    def leaderboard(self):
        """Without its times."""
        return self.at.table[0].value.set_index("Method").drop(columns="Seconds")

    @property
    def warnings(self):
        return " ".join(warning.value for warning in self.at.warning)

    @property
    def charts(self):
        return [json.loads(chart.proto.spec) for chart in self.at.get("plotly_chart")]

    def check_charts(self):
        """The pages skip Plotly's own validation, so it is done here."""
        for chart in self.charts:
            assert Figure(chart["data"], chart["layout"] | {"template": None}).layout.title.text


@pytest.fixture
def app():
    return App


@pytest.fixture
def browser(monkeypatch):
    """Opens a tab in the browser of this name, on a server that holds nothing yet."""
    monkeypatch.setattr(storage, "_browsers", {})

    def tab(name, page="data", **query):
        monkeypatch.setattr(gate, "token_of", lambda cookie: name)
        return App(page, **query)

    return tab


@pytest.fixture
def download(monkeypatch):
    """Returns the name and content of the file with a suffix, made outside any run of the page, as a click does."""
    offered, add = {}, MediaFileManager.add_deferred

    def record(self, make, mimetype, coordinates, file_name=None, **more):
        offered[file_name.rpartition(".")[2]] = file_name, make
        return add(self, make, mimetype, coordinates, file_name, **more)

    monkeypatch.setattr(MediaFileManager, "add_deferred", record)
    return lambda suffix: (offered[suffix][0], offered[suffix][1]())


@pytest.fixture
def matrix():
    """Makes a tab-separated matrix whose classes differ in their first genes, with a class row unless told not to."""

    def make(classes=("a", "a", "a", "b", "b", "b"), *, genes=200, names=None, labelled=True, seed=0):
        values = np.random.default_rng(seed).normal(8, 1, (genes, len(classes)))
        for place, label in enumerate(dict.fromkeys(classes)):
            values[20 * place : 20 * place + 20, np.array(classes) == label] += 3
        table = pd.DataFrame(
            values.round(3), [f"g{n}" for n in range(genes)], names or [f"s{n}" for n in range(len(classes))]
        )
        if labelled:
            table = pd.concat([pd.DataFrame([classes], ["class"], table.columns), table])
        text = io.StringIO()
        table.to_csv(text, sep="\t", index_label="gene")
        return text.getvalue().encode()

    return make
