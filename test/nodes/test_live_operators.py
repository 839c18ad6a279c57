"""The dashboard in headless Chromium, and teleop on a terminal, against the real graph."""

import signal

import pytest

from ferris_bridge.graph.description import describe
from ferris_bridge.graph.options import Options
from support.browser import CHROMIUM, browser_tab
from support.terminal import on_terminal

pytest.importorskip("rclpy")
from support.rig import live_rig

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FERRIS_TUNED", str(folder))
        yield folder


@pytest.fixture(scope="module")
def graph(tuned):
    """The simulator waits for the nodes, but not for this process, which waits for a browser."""
    timing = {"use_sim_time": True, "real_time_factor": 1.0}
    options = Options(
        namespace="driven", ui_address="127.0.0.1:0", policies="twin=ferris", **timing
    )
    with live_rig(describe(options)) as rig:
        yield rig


@pytest.fixture
def rig(graph):
    graph.each_poll = lambda: None
    if graph.observer.mode != "passive":
        graph.observer.call("estop", 10.0)
        graph.reset()
        graph.observer.call("sim/reset", 10.0)
        graph.observer.call("switch/default", 10.0)
    return graph


def commanded(rig):
    return rig.observer.value("policy", "command")


def true_speed(rig):
    return max((velocity[0] for velocity in rig.observer.true_velocities), default=0.0)


def test_teleop_stands_walks_drives_and_stops(rig):
    observer = rig.observer
    with on_terminal("teleop", "--namespace", "driven", "--wait", "60") as (teleop, press):
        for key, done in (
            (b"1", lambda: observer.mode == "stand"),
            (b"2", lambda: observer.mode == "walk"),
            (b"n", lambda: observer.value("shield", "controller") == "twin"),
            (b"w", lambda: commanded(rig) == [0.5, 0, 0]),
            (b"", lambda: commanded(rig) == [0, 0, 0]),
            (b" ", lambda: observer.mode == "fault"),
        ):
            rig.each_poll = lambda key=key: press(key)
            rig.expect(done)
        press(b"\x1a")  # Ctrl-Z
        assert teleop.wait(60) == 0


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
def test_a_browser_drives_the_robot_topples_it_gets_it_up_stops_it_and_reads_why(rig, tuned):
    pytest.importorskip("playwright")
    observer = rig.observer

    def press(name, until):
        """Again if need be: a press that a stalled machine has held up is dropped."""
        for _ in range(10):
            page.get_by_role("button", name=name, exact=True).click()
            if rig.run(5.0, until):
                return
        pytest.fail(f"{name} did nothing: {page.inner_text('header')}")

    def hold_forward():
        if not page.locator(".held").count():
            page.keyboard.up("w")
            page.keyboard.down("w")

    with browser_tab(webgl=False) as page:
        page.goto(observer.value("dashboard", "url"))
        press("Walk", lambda: "walk refused" in page.inner_text("#notices"))
        assert "call stand first" in page.inner_text("#notices")
        press("Stand", lambda: observer.mode == "stand")
        press("Walk", lambda: observer.mode == "walk")
        rig.each_poll = hold_forward
        rig.expect(lambda: commanded(rig) == pytest.approx([0.48, 0, 0]) and true_speed(rig) > 0.4)
        rig.expect(lambda: "0.4" in page.inner_text("#velocity output >> nth=0").split("/")[0])

        dashboard = rig.launcher.processes["dashboard"]
        dashboard.send_signal(signal.SIGSTOP)
        rig.expect(lambda: commanded(rig) == [0, 0, 0] and page.inner_text("#mode") == "no link")
        rig.each_poll = lambda: None
        dashboard.send_signal(signal.SIGCONT)
        press("Push ↑", lambda: observer.value("sim", "events"))
        assert (observer.mode, commanded(rig)) == ("walk", [0, 0, 0])

        press("twin", lambda: observer.value("shield", "controller") == "twin")
        page.get_by_text("Tuning").click()
        page.get_by_label("Stiffness").fill("1.25")
        rig.expect(lambda: observer.value("shield", "scales")["kp_scale"] == 1.25)
        page.wait_for_selector("#tuned >> text=twin is not as trained")

        simulator = rig.launcher.processes["sim"]
        simulator.send_signal(signal.SIGSTOP)  # the slowest simulation of all
        page.get_by_role("button", name="Save as a policy").click()
        page.wait_for_selector("#notices >> text=/stood still for ([4-9]|\\d\\d) s/")
        assert "silent" not in page.inner_text("#notices")
        assert page.is_enabled("[aria-label=Forward]")
        simulator.send_signal(signal.SIGCONT)
        page.locator("#saved", has_text=str(tuned)).wait_for()
        press("Back to 1", lambda: observer.value("shield", "scales")["kp_scale"] == 1)

        page.locator("#push").fill("4")
        press("Push ←", lambda: observer.mode == "fault")
        page.wait_for_selector("#notices >> text=press Get up")
        press("STOP", lambda: "press Reset and then Get up" in page.inner_text("#notices"))
        press("Reset", lambda: observer.mode == "passive")
        press("Get up", lambda: observer.mode == "get_up")
        happened = page.inner_text("#events")
        for words in "push_mps [0, 4, 0]", "from default to twin", "twin: stiffness × 1.25":
            assert words in happened
