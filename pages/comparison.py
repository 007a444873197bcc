"""Every classifier at the settings chosen on its page, on the same folds."""

from collections.abc import Iterator
from functools import partial

from .engine import MOST_FOLDS, MOST_REPEATS, Analysis, Settings
from .ui import live, panels, text
from .ui.current import current_analysis
from .ui.tabs import comparison as tabs


def show() -> None:
    panels.heading("Comparison", "Every classifier, at the settings chosen on its page, on the same held-out samples.")
    analysis = current_analysis()
    section = analysis.comparison
    panels.headline(*section.headline())
    views = {
        "Leaderboard": tabs.leaderboard,
        "One method": tabs.one_method,
        "Error map": tabs.error_map,
        "Paired tests": tabs.paired_tests,
        "Permutation test": tabs.permutations,
        "Markers": tabs.markers,
        "Settings": tabs.settings,
    }
    if section.contest.failures:
        text.warning(" ".join(section.failure_notes()))
    panels.tabs("comparison", {name: partial(view, section) for name, view in views.items()})
    validation = f"Validation: {analysis.cohort.description}. Every step is fitted inside the training folds."
    text.caption(" ".join([validation, *section.adjustments()]))
    live.prepare(analysis, lambda own: own.comparison.leaderboard_chart(), _other_validations(analysis))


def _other_validations(analysis: Analysis) -> Iterator[tuple[int, Settings]]:
    for name, steps in (("folds", range(2, MOST_FOLDS + 1)), ("repeats", range(1, MOST_REPEATS + 1))):
        for step in steps:
            yield abs(step - getattr(analysis.settings.design, name)), analysis.settings.with_design(**{name: step})
