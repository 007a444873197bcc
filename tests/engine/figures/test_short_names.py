import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.figures.base import BLUE, figure, labels, line, named_axis, short_names

BREAST = [f"Breast carcinoma of no special type, {kind}" for kind in ("luminal A", "luminal B", "basal-like")]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["ALL", "Acute myeloid leukaemia"], ["ALL", "Acute myeloid…"]),
        (BREAST, ["…luminal A", "…luminal B", "…basal-like"]),
        (["BreastCarcinomaLuminal", "BreastCarcinomaBasal"], ["…Luminal", "…Basal"]),
    ],
)
def test_the_words_that_tell_names_apart_are_kept(names, expected):
    assert [name[-len(end) :] for name, end in zip(short_names(names, 14), expected, strict=True)] == expected


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(["carcinoma ", "ER+ ", "ER- ", "é", "1", "_", "…"])).map("".join)))
def test_different_names_stay_different(names):
    assert len(set(short_names(names, 12))) == len(set(names))


def test_legends_and_axes_tell_classes_apart():
    chart = figure("", [line([0], [0], BLUE, name) for name in BREAST], named_axis("", BREAST, most=14))
    for shown in ([trace["name"] for trace in chart["data"]], chart["layout"]["xaxis"]["ticktext"]):
        assert len(set(shown)) == 3 and max(map(len, shown)) <= 32


def test_numbers_in_a_chart_take_their_colour_from_the_theme():
    assert "color" not in labels([0], [0], ["7"])["textfont"]
