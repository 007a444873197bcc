"""The one door into the engine. Pages, report, script and command line all ask it, so they cannot disagree."""

from functools import partial

import pandas as pd

from ..cache import cached_property
from ..report.blocks import Report
from ..report.rendering import render_report
from .base import Job
from .reporting.chapters import write_report
from .script import write_script
from .sections.all import Sections

_VALUES_A_SECOND = 1.5e6  # roughly, for each fold of the report's work


class Analysis(Sections):
    """Data and settings in, every result out. A result is computed when it is first asked for.

    Args:
        new_samples: samples that were brought for prediction.
        other_studies: independent studies to validate on.
        cache: where results are kept. Analyses that are given the same one share their work.
        watcher: shows the progress of long work.
        n_jobs: how many of joblib's workers long work may use.
    """

    @property
    def report_job(self) -> Job[Report]:
        """Everything that the report needs, which on large data is too long a wait to start unasked."""
        others = (own and own.digest for own in (self.new_samples, *self.other_studies))
        seconds = self.study.X.size * len(self.study.folds) / _VALUES_A_SECOND
        return self.job(("report", repr(self.settings), *others), partial(write_report, self), seconds=seconds)

    @cached_property
    def report_contents(self) -> Report:
        return self.report_job.run()

    def report(self, image_format: str = "png") -> str:
        """The report on the model that is chosen for prediction, as HTML that needs no network."""
        return render_report(self.report_contents, image_format)

    def tables(self) -> dict[str, pd.DataFrame]:
        """The report's tables by name, each with all its rows."""
        return self.report_contents.tables

    def script(self) -> str:
        """Python that reproduces the leaderboard."""
        return write_script(self.settings.dataset, self.cohort, self.comparison.contest.models)
