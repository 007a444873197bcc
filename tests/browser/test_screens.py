"""Other screens than a projector's, and what only a real click or tap can show."""

import re

from playwright.sync_api import expect

from engine.reliability.examples import simulate_scan


def sized(user, width, height):
    user.page.set_viewport_size({"width": width, "height": height})
    return user


def sweep(user, across, against):
    user.click("tab", "Sweep").choose("Across", across).choose("Against", against)
    button, result = user.page.get_by_role("button", name="Run the sweep"), user.page.get_by_text("Corrected for")
    expect(button.or_(result)).to_be_visible()  # a slow machine asks first
    if button.count():
        button.click()
    expect(user.charts.first.locator(".textpoint").first).to_be_visible()
    user.settle().charts.first.scroll_into_view_if_needed()
    return user.charts.first.locator(".scatterlayer .trace")


def box_of(locator):
    """Plotly replaces a chart's parts as it fits them, and a part that has just been replaced has no box."""
    for _ in range(100):
        if box := locator.bounding_box():
            return box
        locator.page.wait_for_timeout(100)
    raise AssertionError(f"{locator} is not drawn")


def middle(locator):
    box = box_of(locator)
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_on_a_tablet_one_tap_picks_a_cell_and_a_blank_cell_moves_nothing(visit):
    user = sized(visit(has_touch=True), 820, 1180).open("spectral_vq?data=glioma&spectral-vq.markers=64")
    expect(user.charts).to_have_count(2)
    assert box_of(user.page.get_by_test_id("stSlider").first)["width"] > 200
    traces = sweep(user, "Poles", "Frame length")
    title, toolbar = (box_of(user.charts.first.locator(part)) for part in (".gtitle", ".modebar"))
    assert title["x"] + title["width"] < toolbar["x"]

    address = user.page.url
    user.page.touchscreen.tap(*middle(traces.nth(1).locator(".point").first))
    assert user.settle().page.url == address

    number = traces.first.locator(".textpoint").first
    shown = number.text_content()
    before = user.metric("Balanced accuracy").inner_text()
    user.page.touchscreen.tap(*middle(number))
    expect(user.metric("Balanced accuracy")).not_to_have_text(before)
    expect(user.page).to_have_url(re.compile(r"frame_length=4"))
    headline = float(user.settle().metric("Balanced accuracy").inner_text().rstrip("%"))
    assert abs(headline - float(shown)) <= 0.5  # the headline has a decimal, and this map has none
    expect(user.charts.first.locator(".textpoint").first).to_have_text(shown)


def test_charts_fill_a_large_screen_and_follow_its_theme_and_a_notice_outlasts_the_fitting(visit):
    user = sized(visit(color_scheme="light"), 1920, 1080).open("spectral_vq?folds=many")
    user.page.wait_for_function("document.querySelector('.js-plotly-plot')?.offsetHeight > 600")
    expect(user.settle().page.get_by_text("is not possible")).to_be_visible()

    number = user.charts.first.locator(".textpoint text").first
    expect(number).to_have_css("fill", "rgb(27, 39, 51)")
    user.page.emulate_media(color_scheme="dark")
    expect(number).to_have_css("fill", "rgb(230, 236, 242)")


def test_scans_outlast_a_click_while_they_are_read_and_a_reload(visit, tmp_path):
    scan, file = simulate_scan(25_000), tmp_path / "slide.csv"
    scan.spots.assign(Cy3=scan.green, Cy5=scan.red).to_csv(file, index=False)
    user = visit().open("reliability")
    expect(user.page.get_by_test_id("stFileUploader").get_by_text("Upload", exact=True)).to_be_in_viewport(ratio=1)
    with user.page.expect_response(re.compile("upload_file")):
        user.page.locator("input[type=file]").set_input_files(file)
    user.page.get_by_role("tab", name="Sweep").click()
    expect(user.page.get_by_text("of 25,000 spots")).to_be_visible()
    user.settle().page.reload()
    expect(user.page.get_by_text("of 25,000 spots")).to_be_visible()
    expect(user.charts).to_have_count(2)
