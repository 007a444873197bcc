"""Writes docs/settings.md from the methods' declarations."""

from pathlib import Path

from engine.analysis.settings import DECLARED
from engine.declaration import PRESETS, Setting
from engine.methods.common import PREPARATION

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
_OPENING = """# Settings reference

Use these names in `make_model`, in a link (`kalman.q=10`) or after `--set`. On the pages, each control's help says what
it does. The engine also takes numbers between those listed. A 0 for `markers` means all genes, and for `panel` none.
`python -m benchmarks.settings_reference` writes this page."""


def _table(title: str, settings: list[Setting]) -> str:
    rows = ["| Name | Control | Values | Recommended | Paper |", "|---" * 5 + "|"]
    for setting in settings:
        options = [f"`{option}`" for option in setting.options]
        offered = f"{options[0]} to {options[-1]}" if setting.is_numeric else ", ".join(options)
        presets = (f"`{setting.preset_value(preset)}`" for preset in PRESETS)
        rows.append(f"| `{setting.name}` | {setting.label} | {offered} | {' | '.join(presets)} |")
    return "\n".join([f"## {title}", "", *rows])


def reference() -> str:
    tables = [_table("Every classifier", list(PREPARATION))]
    for name, method in DECLARED.items():
        if own := [setting for setting in method.settings if setting not in PREPARATION]:
            tables.append(_table(f"{method.title} (`{name}`)", own))
    return "\n\n".join([_OPENING, *tables]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
