import re
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.settings_reference import PAGE, reference
from engine.data.datasets import DATASETS
from pages.command import main

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["api", "architecture", "teaching"])
def test_the_examples_run(page, tmp_path):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / f"docs/{page}.md").read_text("utf-8"), re.DOTALL)
    (tmp_path / "arraylab").symlink_to(ROOT)
    done = subprocess.run(
        [sys.executable, "-Werror::FutureWarning", "-c", "\n".join(examples)],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert examples and done.returncode == 0, done.stderr


WORKED_STUDIES = re.findall(
    r"^## ([^\n]*)\n(.*?)```sh\narraylab (.*?)\n", (ROOT / "docs/tour.md").read_text("utf-8"), re.S | re.M
)


def test_the_tour_has_four_worked_studies():
    assert len(WORKED_STUDIES) == 4


@pytest.mark.parametrize(("title", "steps", "command"), WORKED_STUDIES, ids=[title for title, *_ in WORKED_STUDIES])
def test_a_worked_study_gives_the_figures_that_it_states(title, steps, command, shared, mirror, tmp_path, monkeypatch):
    series = shared / "files/expression/GSE14520-GPL571_series_matrix.txt.gz"
    mirror.add_geo(series.name, series.read_bytes())
    for name in ("airway", "breast-er", "hapmap-counts"):
        for file in DATASETS[name].files:
            mirror.files[f"/data/{file.path}"] = (shared / "data/downloads" / file.name).read_bytes()
    monkeypatch.chdir(tmp_path)
    main(command.split())
    report = (tmp_path / command.split()[-1] / "report.html").read_text("utf-8")
    stated = re.findall(r"\d+ of \d+|Of 50 gene sets \(Hallmark\), \d+", " ".join(steps.split()))
    assert stated and [figure for figure in stated if f"{figure} " not in report] == []
    assert "could not be completed" not in report


def test_the_settings_reference_is_current():
    assert PAGE.read_text("utf-8") == reference(), "run: python -m benchmarks.settings_reference"


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))], ids=lambda page: str(page.relative_to(ROOT))
)
def test_links_between_pages_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
