"""The analysis that the visitor is looking at."""

from ..engine import Analysis, InputError
from . import jobs
from .state import visitor
from .storage import HOURS_KEPT

NOT_SHARED = (
    "This address was made with private data, which a link does not share. Upload the files on the Data page or open "
    "a saved analysis, or choose another data set in the sidebar."
)
GONE = (
    "Your uploaded data is gone from the server. That happens when the server restarts or runs short of memory, after "
    f"{HOURS_KEPT} hours away, or when you remove it. Your settings are kept: upload the files again on the Data page "
    "to carry on, or choose another data set in the sidebar."
)


def current_analysis() -> Analysis:
    me = visitor()
    cache, data = me.cache, me.data  # in this order, in case another tab forgets the data in between
    if data is None:
        raise InputError(GONE if me.was_uploaded_here(me.upload_key) else NOT_SHARED)
    return Analysis(data, me.settings, me.new_samples, me.other_studies, cache=cache, watcher=jobs.watched)
