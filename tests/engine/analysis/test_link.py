from hypothesis import given
from hypothesis import strategies as st

from engine.analysis.link import from_query, to_query
from engine.analysis.settings import DECLARED, SHARED, Design, Settings

changes = st.one_of(
    st.tuples(st.just(name), st.just(setting.name), st.sampled_from(setting.options))
    for name, method in DECLARED.items()
    for setting in method.settings
    if setting.name not in SHARED
)


@given(st.lists(st.sampled_from(list(DECLARED))), st.lists(changes), st.lists(st.text(min_size=1)), st.integers(2, 10))
def test_any_settings_come_back_from_their_link(papers, changes, names, folds):
    settings = Settings("brain", Design(without_samples=tuple(names), folds=folds), scale="log")
    for name in papers:
        settings = settings.with_preset(name, "paper")
    for name, setting, value in changes:
        settings = settings.tuned(name, **{setting: value})
    assert from_query(dict(reversed(to_query(settings).items()))) == (settings, [])


def test_defaults_make_a_short_link():
    assert to_query(Settings().tuned("kalman", q=3.0).tuned("kalman", q=1.0)) == {"data": ["childhood-all"]}


def test_each_bad_value_gets_a_notice_and_the_rest_is_kept():
    query = {
        "kalman.q": ["10"],
        "kalman.r": ["nan"],
        "kalman.x": ["1"],
        "svm": ["?"],
        "repeats": ["9999"],
        "utm": ["mail"],
    }
    settings, notices = from_query(query)
    assert settings == Settings().tuned("kalman", q=10.0) and len(notices) == 4
