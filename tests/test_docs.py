import re
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.settings_reference import PAGE, reference

ROOT = Path(__file__).parents[1]


def test_the_api_examples_run(tmp_path):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text("utf-8"), re.DOTALL)
    (tmp_path / "arraylab").symlink_to(ROOT)
    done = subprocess.run([sys.executable, "-c", "\n".join(examples)], cwd=tmp_path, capture_output=True, text=True)
    assert len(examples) > 5 and done.returncode == 0, done.stderr


def test_the_settings_reference_is_current():
    assert PAGE.read_text("utf-8") == reference(), "run: python -m benchmarks.settings_reference"


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_links_between_pages_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
