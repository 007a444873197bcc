from streamlit.testing.v1 import AppTest

from pages.serving import jobs


def slow_page():
    import streamlit as st

    from pages.serving import jobs

    def work(progress):
        sum(range(2_000_000))
        progress(1e-5)
        return "finished"

    with jobs.page_run():
        st.text(jobs.watched("Validating", work))


def test_work_that_turns_out_to_take_minutes_shows_its_estimate_and_waits(monkeypatch):
    monkeypatch.setattr(jobs, "_TRIAL", 0)
    at = AppTest.from_function(slow_page, default_timeout=60).run()
    assert "This will take about" in at.markdown[0].value and not at.text
    assert at.button[0].click().run().text[0].value == "finished"
