"""Every classifier at the settings chosen on its page, on the same folds."""

from functools import partial

from .ui import panels, text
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
