"""Other screens than a projector's, and what only a real click or tap can show."""

import re

from playwright.sync_api import expect

from engine.reliability.examples import simulate_scan


def sized(user, width, height):
    user.page.set_viewport_size({"width": width, "height": height})
    return user


def sweep(user, across, against):
    user.click("tab", "Sweep").choose("Sweep", re.compile(f"^{across}$")).choose("Against", against)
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


def touch(user, *path, milliseconds=100):
    """Put a finger down on the first point, rest it there, and lift it at the last."""
    screen = user.page.context.new_cdp_session(user.page)
    for step, (x, y) in enumerate(path):
        kind = "touchMove" if step else "touchStart"
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
        user.page.wait_for_timeout(milliseconds / len(path))
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def expect_headline(user, shown):
    """The headline has a decimal, which a crowded map leaves out."""
    expect(user.settle().metric("Balanced accuracy")).to_be_visible()
    assert abs(float(user.metric("Balanced accuracy").inner_text().rstrip("%")) - float(shown)) <= 0.5


def test_on_a_tablet_a_touch_picks_a_cell_a_blank_cell_moves_nothing_and_a_swipe_scrolls(visit):
    user = sized(visit(has_touch=True), 820, 1180).open("spectral_vq?data=glioma&spectral-vq.markers=64")
    expect(user.charts).to_have_count(2)
    assert box_of(user.page.get_by_test_id("stSlider").first)["width"] > 200
    user.charts.last.scroll_into_view_if_needed()
    main, (x, y) = user.page.get_by_test_id("stMain"), middle(user.charts.last)
    top, ticks = main.evaluate("main => main.scrollTop"), user.charts.last.locator(".ytick").all_text_contents()
    touch(user, *((x, y + step) for step in range(-60, 60, 15)))
    assert main.evaluate("main => main.scrollTop") < top
    assert user.charts.last.locator(".ytick").all_text_contents() == ticks

    traces = sweep(user, "Poles", "Frame length")
    title, toolbar = (box_of(user.charts.first.locator(part)) for part in (".gtitle", ".modebar"))
    assert title["x"] + title["width"] < toolbar["x"]
    address = user.page.url
    touch(user, middle(traces.last.locator(".point").last))
    assert user.settle().page.url == address

    number = traces.first.locator(".textpoint").first
    shown = number.text_content()
    touch(user, middle(number))
    expect(user.page).to_have_url(re.compile(r"frame_length=4"))
    expect_headline(user, shown)


def test_a_double_click_gives_the_cells_figure_and_the_map_stays_through_a_burst_of_moves(visit):
    user = visit().open("spectral_vq?data=glioma&spectral-vq.markers=64")
    numbers = sweep(user, "Poles", "Frame length").first.locator(".textpoint")
    place, texts = box_of(user.charts.first), numbers.all_text_contents()
    for cell, delay in (texts.index(max(texts, key=float)), 0), (texts.index(min(texts, key=float)), 30):
        address = user.page.url
        user.page.mouse.dblclick(*middle(numbers.nth(cell)), delay=delay)
        expect(user.page).not_to_have_url(address)
        expect_headline(user, texts[cell])
        assert box_of(user.charts.first) == place
    slider = user.nudge("Frame length", "End").page.get_by_role("slider", name="Poles")
    for key in ["ArrowRight"] * 12 + ["ArrowLeft"] * 12 + ["Home"]:
        slider.press(key, delay=20)
    expect(user.page).to_have_url(re.compile(r"poles=2(&|$)"))
    assert user.settle().charts.first.locator(".textpoint").all_text_contents() == texts


def test_a_click_above_the_curve_moves_the_slider_and_another_slider_takes_the_curve_over(visit):
    user = visit().open("wavelet_ann?data=glioma")
    x, _ = middle(user.charts.first.locator(".trace").last.locator(".point").nth(4))
    user.page.mouse.click(x, box_of(user.charts.first)["y"] + 45)
    level = user.page.get_by_test_id("stSlider").filter(has_text="Level")
    expect(level.get_by_test_id("stSliderThumbValue")).to_have_text("5")
    expect(user.settle().nudge("Hidden nodes", "ArrowLeft").charts.first.locator(".xtitle")).to_have_text(
        "Hidden nodes"
    )


def test_charts_fill_a_large_screen_and_follow_its_theme_and_a_notice_outlasts_the_fitting(visit):
    user = sized(visit(color_scheme="light"), 1920, 1080).open("wavelet_ann?data=glioma&folds=many")
    user.page.wait_for_function("document.querySelector('.js-plotly-plot')?.offsetHeight > 600")
    expect(user.settle().page.get_by_text("is not possible")).to_be_visible()

    user.page.get_by_text("Confusion matrix and ROC curves").click()
    number = user.charts.filter(has_text="Held-out calls").locator(".textpoint text").last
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
    user.page.get_by_role("tab").last.click()
    expect(user.page.get_by_text("of 25,000 spots")).to_be_visible()
    user.settle().page.reload()
    expect(user.page.get_by_text("of 25,000 spots")).to_be_visible()
    expect(user.charts).to_have_count(2)
