"""Writes docs/settings.md from the methods' declarations."""

from pathlib import Path

from engine.analysis.settings import DECLARED
from engine.declaration import PRESETS, Setting

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
_OPENING = """# Settings reference

Written by `python -m benchmarks.settings_reference`. The names are those of `make_model` and of links, as in
`kalman.q=10`. The pages offer only the listed values that can work on the data; the engine also takes other numbers.
A 0 for `markers` means all genes, and for `panel` none."""


def _row(setting: Setting) -> str:
    options = [f"`{option}`" for option in setting.options]
    offered = (
        f"{options[0]}, {options[1]} … {options[-1]}" if setting.is_numeric and len(options) > 9 else ", ".join(options)
    )
    presets = " | ".join(f"`{setting.preset_value(preset)}`" for preset in PRESETS)
    return f"| `{setting.name}` | {offered} | {presets} | {setting.label}. {setting.help} |"


def reference() -> str:
    lines = [_OPENING]
    for name, method in DECLARED.items():
        lines += ["", f"## {method.title} (`{name}`)", "", method.summary, ""]
        lines += ["| Setting | Values | Recommended | Paper | Meaning |", "|---" * 5 + "|", *map(_row, method.settings)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
