"""The analysis that the visitor is looking at."""

from ..engine import Analysis, InputError
from . import jobs
from .state import visitor

NOT_SHARED = (
    "This address was made with private data, which a link does not share and a reload does not keep. Upload the "
    "files on the Data page or open a saved analysis, or choose another data set in the sidebar."
)


def current_analysis() -> Analysis:
    me = visitor()
    if me.cohort is None:
        raise InputError(NOT_SHARED)
    return Analysis(me.cohort.data, me.settings, me.new_samples, cache=me.cache, watcher=jobs.watched)
