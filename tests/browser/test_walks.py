"""Three new users, in a real browser."""

import gzip
import re

import pandas as pd
from playwright.sync_api import expect

from benchmarks.app.browser import serving


def test_a_student_follows_the_readme(visit):
    student = visit().open()
    expect(student.metric("Samples")).to_have_text("248")
    student.go("Spectral VQ")
    usual = student.metric("Balanced accuracy").inner_text()
    student.nudge("Poles", "Home")
    expect(student.metric("Balanced accuracy")).not_to_have_text(usual)
    tuned = student.metric("Balanced accuracy").inner_text()

    student.go("Comparison")
    board = pd.read_csv(student.download("Download as CSV"), index_col="Method")
    assert round(100 * board["Balanced accuracy"]["Spectral VQ"], 1) == float(tuned.rstrip("%"))

    friend = visit().open(student.go("Spectral VQ").page.url)
    expect(friend.metric("Balanced accuracy")).to_have_text(tuned)


def test_a_biologist_turns_a_geo_file_into_markers_and_a_report(visit, mirror, tmp_path):
    file = tmp_path / "GSE9_series_matrix.txt.gz"
    file.write_bytes(mirror.files[mirror.add_series("GSE9")])
    biologist = visit().open()
    biologist.page.locator("input[type=file]").first.set_input_files(file)
    expect(biologist.metric("Samples")).to_have_text("12")

    biologist.go("Comparison").click("tab", "Markers")
    markers = pd.read_csv(biologist.download("Download as CSV"))
    planted = markers[markers["Gene"].isin([f"{number}_at" for number in range(20)])]
    assert len(markers) == gzip.decompress(file.read_bytes()).count(b"_at") and set(planted["Marks"]) == {"tumour"}

    report = tmp_path / "report.html"
    report.write_bytes(biologist.go("Save and share").download(re.compile("report", re.IGNORECASE)).read_bytes())
    reader = visit()
    reader.page.goto(report.as_uri())
    expect(reader.charts.first).to_be_visible()
    expect(reader.page.get_by_text(markers["Gene"][0], exact=True).first).to_be_visible()

    stranger = visit().open(biologist.go("Kalman filtering").page.url)
    expect(stranger.page.get_by_text("a link does not share")).to_be_visible()


def test_a_lecturer_sees_each_result_without_scrolling(visit):
    lecturer = visit(color_scheme="dark").open("?data=brain")
    for title in (
        "Reliability",
        "Kalman filtering",
        "Spectral VQ",
        "Comparison",
        "Genes",
        "Signature",
        "Predict",
        "Wavelet-ANN",
    ):
        lecturer.go(title)
        expect(lecturer.charts.first).to_be_in_viewport(ratio=0.9)
        for slider in lecturer.page.locator("[data-testid=stMain] [data-testid=stSlider]:visible").all():
            expect(slider).to_be_in_viewport(ratio=1)


def test_a_tablet_hides_no_figure_or_switch_and_squeezes_no_chart(visit):
    user = visit()
    user.page.set_viewport_size({"width": 820, "height": 1180})
    user.open("spectral_vq?data=glioma")
    for part in (user.metric("Chance"), user.page.get_by_test_id("stMain").get_by_text("Paper", exact=True)):
        expect(part).to_be_in_viewport(ratio=1)
    expect(user.charts).to_have_count(2)
    assert all(chart.bounding_box()["width"] > 350 for chart in user.charts.all())


def test_a_long_job_shows_progress_and_stops(visit):
    user = visit().open("comparison?data=tumours-14").click("tab", "Permutation test").choose("Shuffles", "1000")
    user.page.get_by_role("button", name="Run the permutation test").click()
    expect(user.page.get_by_role("progressbar")).to_be_visible()
    expect(visit().open("kalman?data=glioma").charts.first).to_be_visible()
    user.page.get_by_test_id("stMain").get_by_role("button", name="Stop").click()
    expect(user.page.get_by_role("button", name="Run the permutation test")).to_be_visible()
    expect(user.page.get_by_role("progressbar")).to_have_count(0)


def test_a_cold_link_to_a_page_draws_its_charts(visit):
    with serving() as fresh:
        for path in ("kalman?data=glioma", ""):
            user = visit(fresh).open(path)
            expect(user.charts.first).to_be_visible()
            expect(user.page.get_by_role("link", name="Kalman filtering")).to_be_visible()
            user.page.close()


def test_the_headers_stop_leaves_no_frozen_bar(visit):
    user = visit().open("comparison?data=tumours-14").click("tab", "Permutation test").choose("Shuffles", "200")
    user.page.get_by_role("button", name="Run the permutation test").click()
    expect(user.page.get_by_role("progressbar")).to_be_visible()
    user.page.get_by_test_id("stHeader").get_by_role("button", name="Stop").click()
    expect(user.page.get_by_text("The work was stopped")).to_be_visible()
    expect(user.page.get_by_role("button", name="Stop")).to_have_count(0)
    expect(user.page.get_by_role("progressbar")).to_have_count(0)
