"""The dashboard's page in one headless Chromium, on a desktop and on a phone.

With FERRIS_SCREENSHOTS set to a folder, what is checked is also saved there.
"""

import io
import os
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image

from ferris_bridge.ui.dashboard.sessions import Change
from support.browser import CHROMIUM, DESKTOP, PHONE, chromium, new_tab
from support.served_robot import ServedRobot, report
from support.serving import TOKEN, say, serving, show

pytest.importorskip("playwright")
pytestmark = [pytest.mark.waits, pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")]
IS_UNCOVERED = """element => {
  const box = element.getBoundingClientRect();
  const corners = [[box.left + 8, box.top + 3], [box.right - 8, box.bottom - 3]];
  return corners.every(([x, y]) => element.contains(document.elementFromPoint(x, y)));
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as shared:
        yield shared


@pytest.fixture
def open_tab(browser):
    pages, errors = [], []

    def opened(url, size=DESKTOP, webgl=False):
        page = new_tab(browser, size, webgl)
        pages.append(page)
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        return page

    yield opened
    for page in pages:
        page.close()
    assert not errors


def keep(page, name):
    if folder := os.environ.get("FERRIS_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}_{page.viewport_size['width']}.png"))


def at_both_widths(page, name):
    """It ends at the other width than it began with, so that a test's presses use both."""
    for size in sorted([PHONE, DESKTOP], key=lambda size: size != page.viewport_size):
        page.set_viewport_size(size)
        yield
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
        keep(page, name)


def reads(page, selector, text):
    """Waits for the text, and returns all of it."""
    page.wait_for_function(
        "([selector, text]) => document.querySelector(selector).innerText.includes(text)",
        arg=[selector, text],
    )
    return page.inner_text(selector)


def offers(page):
    return set(page.locator("#requests button:visible").all_inner_texts()) - {"Mark"}


def take_step(page, robot, service, name, others=()):
    """Presses the next step, which must be on the screen without scrolling."""
    robot.run_until(lambda: robot.state["step"]["next"] == service)
    button = page.wait_for_selector(f"#requests .next:enabled >> text={name}")
    assert offers(page) == {button.inner_text(), *others}
    for _ in at_both_widths(page, f"g1_{service.replace('/', '_')}"):
        assert (page.evaluate("scrollY"), button.evaluate(IS_UNCOVERED)) == (0, True)
    button.click(delay=600 * (service == "hoisted"))
    robot.await_press()


def test_the_g1_starts_and_stops_by_its_buttons_and_is_never_offered_a_fall(g1_model, open_tab):
    with closing(ServedRobot(g1_model)) as robot:
        robot.dashboard.sessions.introduction["hoisted_hold_s"] = 0.3
        page = open_tab(robot.dashboard.url)
        reads(page, "#rope", "bears the robot")
        take_step(page, robot, "stand", "Stand")
        take_step(page, robot, "walk", "Walk", ["Sit"])
        reads(page, "#rope", "is taut")
        assert page.is_disabled("[aria-label=Forward]")
        take_step(page, robot, "sim/release", "Slacken the rope", ["Sit"])
        robot.run(1.0)
        reads(page, "#rope", "is slack")
        assert page.is_enabled("[aria-label=Forward]")
        take_step(page, robot, "sit", "Sit", ["Stand", "Walk", "Lie down"])
        take_step(page, robot, "sim/hoist", "Hoist", ["Stand", "Lie down"])
        reads(page, "#rope", "is being taken up")
        assert offers(page) == set()
        take_step(page, robot, "hoisted", "It hangs")
        robot.run(1.0)
        reads(page, "#rope", "bears the robot")
        assert (robot.mode, robot.shield.faults[0]) == ("passive", None)
        assert robot.height_m > g1_model.stand_height

        names = page.locator("#loads .name")
        assert len(set(names.all_inner_texts())) == len(g1_model.robot.joints)
        for _ in at_both_widths(page, "g1_hangs"):
            assert names.evaluate_all("all => all.every(n => n.scrollWidth <= n.clientWidth)")


def test_on_a_real_biped_letting_go_is_warned_of_and_needs_a_long_press(g1, open_tab):
    with serving(g1) as dashboard:
        dashboard.sessions.introduction["hoisted_hold_s"] = 0.5
        waits = report(0.0, "warning", "words " * 15, mode="sit", controller="default")
        show(dashboard, ["hoisted"], shield=waits)
        page = open_tab(dashboard.url)
        button = page.wait_for_selector(".next:enabled")
        for _ in at_both_widths(page, "let_go"):
            assert "unless it hangs, it falls" in page.inner_text("#step-text")
            assert "No sensor tells" in page.inner_text("#rope")
            assert button.evaluate(IS_UNCOVERED)
            assert page.locator("#step-text").evaluate(IS_UNCOVERED)
        button.dblclick()
        page.keyboard.press("Enter")
        assert not dashboard.sessions.wake.wait(0.8)
        page.mouse.down()
        assert dashboard.sessions.wake.wait(30)
        assert list(dashboard.requests(0.0)) == ["hoisted"]


def test_after_a_fall_the_banner_says_what_will_work(go2_model, open_tab):
    def press(name):
        page.get_by_role("button", name=name, exact=True).click()
        robot.await_press()

    with closing(ServedRobot(go2_model)) as robot:
        page = open_tab(robot.dashboard.url)
        robot.loop.start_walking()
        robot.run(0.2)
        page.fill("#push", "4")
        press("Push ←")
        robot.run(1.5)
        for _ in at_both_widths(page, "fallen"):
            assert "press Get up" in reads(page, "#notices", "The robot has fallen")
            assert "push_mps [0, 4, 0]" in page.inner_text("#events")
        press("STOP")
        assert "call reset first" in robot.shield.get_up()
        for _ in at_both_widths(page, "stopped"):
            reads(page, "#notices", "press Reset and then Get up")
            assert page.get_by_role("button", name="Reset").evaluate(IS_UNCOVERED)
        press("Put it back on its feet")
        for _ in at_both_widths(page, "put_back"):
            reads(page, "#mode", "fault")
            assert "fallen" not in page.inner_text("header")
        press("Reset")
        press("Stand")
        assert robot.mode == "stand"


def test_nothing_is_hidden_dropped_or_forgotten_without_a_word(ferris, open_tab):
    strengths = [1.0] * 6 + [0.7] * 3 + [1.0] * 3
    world = {"payload_kg": [2.5], "action_delay_ms": [120], "motor_strength": strengths}
    nodes = {f"node {number}": report(20.0, "warning", "words " * 8) for number in range(4)}
    with serving(ferris, TOKEN) as dashboard:
        dashboard.on_answer(0.0, "tuning/save", True, "/home/me/tuned/default_1")
        show(dashboard, ["stand"], 20.0, sim=report(20.0, world=world), **nodes)
        say(dashboard.sessions, time.monotonic() + 600, drive=[1, 0, 0])
        page = open_tab(f"{dashboard.url}{TOKEN}/")
        reads(page, "#notices", "Another tab has the robot")
        assert "no WebGL" in page.inner_text("#legend")
        sliders = page.locator("#simulation output").all_inner_texts()
        assert sliders[1:] == ["2.5 kg", "120 ms", "70 %"]
        assert page.input_value("#leg") == ferris.feet[2]
        page.select_option("#leg", index=1)
        page.reload()
        reads(page, "#simulation", "100 %")

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("ferris_bridge.ui.dashboard.sessions.REQUEST_S", 0)
            page.click("text=Stand >> nth=0")
            reads(page, "#notices", "Press dropped")
        assert dashboard.sessions.take_requests() == []
        page.evaluate("tuning.open = true")
        for _ in at_both_widths(page, "notices"):
            assert "late. Press again" in page.inner_text("#notices")
            assert page.eval_on_selector("#notices", "n => n.scrollHeight == n.clientHeight")
            assert page.input_value("#leg") == ferris.feet[1]
            for panel in "#tuning", "#events":
                assert "/home/me/tuned/default_1" in page.inner_text(panel)
    with serving(ferris, TOKEN[::-1], urlsplit(dashboard.url).netloc):
        page.wait_for_selector("text=or it has changed")


def test_the_token_opens_it_names_stay_text_and_stop_stays_in_view(ferris, open_tab):
    name = "<img src=x> <b>a long name</b> " * 4
    with serving(replace(ferris, name=name), TOKEN) as dashboard:
        show(dashboard, ["stand"], shield=report(0.0, "fault", name))
        page = open_tab(dashboard.url, PHONE)
        for token, outcome in (("wrong", "#wrong"), (TOKEN, "#notices .fault >> text=long name")):
            page.fill("#token", token)
            page.click("button")
            page.wait_for_selector(outcome)
        assert (page.text_content("#robot"), page.locator("img").count()) == (name, 0)
        assert page.is_enabled("text=Stand >> nth=0")
        assert page.is_disabled("text=Roll back")
        page.evaluate("scrollTo(1e4, 1e4)")
        box = page.locator("#stop").bounding_box()
        assert page.evaluate("[scrollX, scrollY > 300]") == [0, True]
        page.mouse.click(box["x"] + box["width"] - 5, box["y"] + 5)
        assert dashboard.sessions.wake.wait(30)
        assert dashboard.sessions.take_requests() == ["estop"]
        assert page.url == dashboard.url


def test_the_sliders_pose_the_arms_until_nobody_attends(g1, open_tab):
    with serving(g1, policy="g1_arms") as dashboard:
        show(dashboard, [], shield=report(0.0, mode="walk"))
        page = open_tab(dashboard.url)
        page.click("#posing summary")
        page.wait_for_selector("text=0.80 rad")
        page.fill("[name=left_elbow_joint]", "0.25")
        assert dashboard.sessions.wake.wait(30)
        assert list(dashboard.requests(0.0)) == []
    posing = dashboard.posing
    for key, ours in ("pose left_knee_joint", False), ("pose right_elbow_joint", True):
        assert posing.take(Change(key=key, value=9)) == ours
    posing.keep_if(True)
    assert posing.targets == {"left_elbow_joint": 0.25, "right_elbow_joint": 2.0944}
    posing.keep_if(False)
    assert not posing.targets


def drawn_shares(page):
    """Of the view's pixels, those that have the terrain's colour, the trail's and the robot's."""
    picture = Image.open(io.BytesIO(page.screenshot(clip=page.locator("#scene").bounding_box())))
    red, green, blue = np.array(picture.convert("RGB"), int).transpose(2, 0, 1)
    sand = (red > green) & (green > blue + 8) & (red < blue + 60)
    trail = (green > red + 50) & (green < 170) & (blue > red)
    return np.array([sand.mean(), trail.mean(), (red + green + blue < 150).mean()])


def test_stairs_are_drawn_under_the_robot_and_no_picture_covers_it(go2_model, open_tab, tmp_path):
    world = tmp_path / "stairs.yaml"
    world.write_text("terrain: {kind: stairs, height_m: 0.15, tread_m: 0.3}")
    with closing(ServedRobot(go2_model, world, "go2_stairs")) as robot:
        robot.loop.start_walking()
        robot.loop.command[0, 0] = 0.8
        robot.run_until(lambda: robot.height_m > 0.65)
        robot.dashboard.show_map(robot.now, robot.loop.sight.mappers[0].update().grid)
        robot.serve()
        asked, refused = [], []
        page = open_tab("about:blank", PHONE, webgl=True)
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda line: "Content Security" in line.text and refused.append(line))
        page.goto(robot.dashboard.url)
        # The view dims while it is late, as it always is without a GPU.
        page.add_style_tag(content="iframe { opacity: 1 !important }")
        for _ in at_both_widths(page, "stairs"):
            deadline = time.monotonic() + 120
            while not ((shares := drawn_shares(page)) > [0.2, 0.0005, 0.002]).all():
                assert time.monotonic() < deadline, shares
                time.sleep(0.3)
            small = page.locator("#pictures img").bounding_box()
            page.dispatch_event("#pictures img", "click")
            large, view = (page.locator(s).bounding_box() for s in ("#pictures img", "#scene"))
            assert large["height"] > 3 * small["height"]
            assert min(small["y"], large["y"]) >= view["y"] + view["height"]
            assert view["width"] >= view["height"]
            page.dispatch_event("#pictures img", "click")
        assert not refused
        assert all(url.startswith((robot.dashboard.url, "blob:", "data:")) for url in asked)
