import json
import shutil
from pathlib import Path

import pytest

import langrdp
from langrdp.export.summary import summary_lines
from tests.export.browser import open_browser
from tests.export.models import HOSTILE, echo, minihall, replay, saved, tmaze


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with open_browser(chromium, tmp_path_factory.mktemp("profile")) as page:
        yield page


@pytest.fixture
def report_on(browser, tmp_path):
    def open_report(rdp, **options):
        langrdp.write_report(rdp, tmp_path / "report.html", **options)
        browser.open(tmp_path / "report.html")
        return browser

    return open_report


def test_it_opens_with_the_words_of_the_summary(report_on):
    page = report_on(tmaze())
    assert page.text("#answer").split() == " ".join(summary_lines(langrdp.plan(tmaze()))).split()
    sections = page.evaluate("[...document.querySelectorAll('section')].map(part => part.id)")
    assert sections == ["answer", "model", "evidence"]


def test_a_click_on_a_state_shows_its_explanation_alone(report_on):
    page = report_on(tmaze())
    corridor = [("east", "wall0", 0)] * 3 + [("east", "junction", 0)]
    for side in "north", "south":
        state = replay(tmaze(), [f"cue_{side}", *corridor])
        page.click(f"#state-{state}")
        shown = page.text("#explanations")
        assert shown.startswith(f"State {state} ")
        assert shown.count("in the log") == 1
        assert f"start at cue_{side}" in shown
        assert f"{side} → end (+4) 100%" in shown


def test_a_state_that_is_not_drawn_can_be_chosen(report_on):
    page = report_on(minihall(), max_states=5)
    assert "Left out" in page.text("#model")
    state = next(q for q in range(99) if page.evaluate(f"!document.getElementById('state-{q}')"))
    page.evaluate(f"chooser.value = {state}; chooser.dispatchEvent(new Event('change'))")
    assert page.text("#explanations").startswith(f"State {state} ")


def test_the_diagram_zooms_moves_and_fits_again(report_on):
    page = report_on(minihall())
    width = page.box("#diagram svg")["width"]
    for _ in range(3):
        page.click("#zoom-in")
    page.evaluate("diagram.scrollIntoView()")
    before, frame, shown = (
        page.box("#diagram svg"),
        page.box("#diagram"),
        page.text("#explanations"),
    )
    assert before["width"] > 2.5 * width
    x, y = frame["x"] + 300, frame["y"] + 300
    page.drag({"x": x, "y": y}, {"x": x - 40, "y": y - 60})
    after = page.box("#diagram svg")
    assert (before["x"] - after["x"], before["y"] - after["y"]) == pytest.approx((40, 60), abs=1)
    assert page.text("#explanations") == shown
    page.click("#zoom-fit")
    fitted, frame = page.box("#diagram svg"), page.box("#diagram")
    assert fitted["width"] <= frame["width"]
    assert fitted["height"] <= frame["height"]


def test_a_control_shows_less_or_more_of_the_rare_traffic(report_on):
    page, arrows, captions = report_on(minihall()), [], set()
    for level in range(3):
        page.evaluate(f"detail.value = {level}; detail.dispatchEvent(new Event('input'))")
        arrows.append(page.evaluate("document.querySelectorAll('#diagram .edge').length"))
        captions.add(page.text("#figure .note"))
        last = page.evaluate("[...document.querySelectorAll('.node')].pop().id")
        page.click(f"#{last}")
        assert page.text("#explanations").startswith(f"State {last.removeprefix('state-')} ")
    assert arrows[0] < arrows[1] < arrows[2]
    assert len(captions) == 3
    assert page.heard("Runtime.exceptionThrown") + page.heard("Log.entryAdded") == []


def test_a_picture_without_states_zooms_too(report_on):
    page = report_on(langrdp.load(Path(__file__).parents[1] / "model" / "saved" / "v3-sum.json"))
    width = page.box("#diagram svg")["width"]
    page.click("#zoom-out")
    assert page.box("#diagram svg")["width"] < width
    assert page.heard("Runtime.exceptionThrown") == []


def test_labels_stay_text_and_nothing_is_fetched(report_on):
    page = report_on(echo(), title=HOSTILE[0])
    for label in HOSTILE:
        page.click(f"#state-{echo().start(label)}")
        assert f"start at {json.dumps(label, ensure_ascii=False)}" in page.text("#explanations")
    assert page.text("h1") == HOSTILE[0]
    assert page.evaluate("document.querySelectorAll('script, svg, img, b').length") == 2
    assert len(page.heard("Network.requestWillBeSent")) == 1  # the page itself
    assert page.heard("Runtime.exceptionThrown") + page.heard("Log.entryAdded") == []


def test_the_command_plans_for_the_horizon_given(cli, tmp_path):
    model, page = saved(tmaze(), tmp_path), tmp_path / "page.html"
    assert cli("report", model, "-o", page, "--horizon", 3).status == 0
    assert "About 0 an episode of up to 3 steps" in page.read_text(encoding="utf-8")


def test_the_command_does_not_write_over_its_model(cli, tmp_path):
    model = saved(tmaze(), tmp_path)
    assert cli("report", model, "-o", model).status == 2
    assert langrdp.load(model).n_states == 12
