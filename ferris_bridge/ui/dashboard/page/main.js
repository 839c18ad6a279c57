// The link to the dashboard's node, and all that the operator can ask of it.
import { $, all, introduce, mayDrive, show, showLoss, write } from "./panels.js";
import { describeView, openView } from "./view.js";

const PERIOD_MS = 100;
const LOST_MS = 1500;
const RETRY_MS = 1000;
const DROPPED_MS = 8000;
const SLOW_LINK = ["warning", "Slow link", "The command lapses to zero when it comes late."];
const TAKEN = ["warning", "Another driver", "Another tab has the robot until it lets go. STOP still works."];
const root = location.pathname;
const held = new Map(); // from a key or a pointer to the button that it holds
let socket, robot, state;
let seen = 0, heardAt = 0, unanswered = 0, lateAt = -Infinity;
let dropped = { why: "", at: -Infinity };
let leg = sessionStorage.getItem("leg");

if (root !== "/") { // the path is the token, which should not stay on the screen
  sessionStorage.setItem("token", root.slice(1, -1));
  history.replaceState(null, "", "/");
}

function connect() {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}${root}control`);
  socket.onclose = () => {
    lose();
    setTimeout(connect, RETRY_MS);
    // A browser does not tell why a socket was refused. The form comes back if it was the token.
    fetch(root).then(({ status }) => status === 401 && location.replace(root), () => {});
  };
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    heardAt = performance.now();
    if (message.joints) {
      [robot, seen, unanswered] = [message, 0, 0];
      introduce(robot);
      openView(`${root}scene/`, listen, () => held.size > 0);
      return;
    }
    if (held.size && message.now - seen > robot.drive_s) lateAt = heardAt;
    [seen, state] = [message.now, message.state];
    unanswered -= 1;
    if (message.dropped) dropped = { why: message.dropped, at: heardAt };
    if (state) {
      if (heardAt - lateAt < LOST_MS) state.notices.push(SLOW_LINK);
      if (heardAt - dropped.at < DROPPED_MS) state.notices.unshift(["warning", "Press dropped", `${dropped.why} Press again.`]);
      if (message.taken) state.notices.push(TAKEN);
      show(robot, state);
      describeView(Boolean(state.command), state.legend);
      showSliders();
    }
  };
}

function send(request = {}) {
  const open = socket.readyState === WebSocket.OPEN;
  if (request.call || request.change) dropped = { why: "There was no link.", at: open ? -Infinity : performance.now() };
  if (!open) return;
  const buttons = [...new Set(held.values())].map((button) => button.dataset.drive.split(" "));
  const along = (axis) => buttons.reduce((sum, way) => sum + way[axis] * $("speed").value, 0);
  socket.send(JSON.stringify({ seen, drive: held.size ? [0, 1, 2].map(along) : null, ...request }));
  unanswered += 1;
}

function hold(holder, button) {
  if (button) held.set(holder, button);
  else if (!held.delete(holder)) return;
  for (const each of all("[data-drive]")) {
    each.classList.toggle("held", [...held.values()].includes(each));
  }
  send();
}

const letGo = () => [...held.keys()].forEach((holder) => hold(holder));

function lose() {
  letGo();
  showLoss();
}

function stop() {
  send({ call: "estop" });
  letGo();
}

function onKey(event) {
  const down = event.type === "keydown";
  const button = document.querySelector(`[data-keys~="${CSS.escape(event.code)}"]`);
  const adjusting = event.code.startsWith("Arrow") && event.target.matches("input, select");
  if (event.code === "Space" || event.key === " ") {
    if (down && !event.repeat) stop();
  } else if (event.ctrlKey || event.metaKey || event.altKey) {
    return letGo(); // a shortcut can swallow the release of a key
  } else if (event.code === "KeyM") {
    if (down && !event.repeat) $("mark").click();
  } else if (!button || (down && adjusting)) {
    return;
  } else if (!down) {
    hold(event.code);
  } else if (!event.repeat && !button.disabled) {
    hold(event.code, button);
  }
  event.preventDefault();
  event.stopImmediatePropagation(); // viser would fly its camera
}

function listen(target) {
  target.addEventListener("keydown", onKey, true);
  target.addEventListener("keyup", onKey, true);
  target.addEventListener("blur", letGo);
}

const sliders = {
  payload_kg: { key: () => "payload_kg", text: (kg) => `${kg} kg` },
  action_delay_ms: { key: () => "action_delay_ms", text: (ms) => `${ms} ms` },
  strength: { key: () => `leg ${$("leg").selectedIndex}`, text: (s) => `${Math.round(100 * s)} %` },
};

const SCALES = ["kp_scale", "kd_scale", "action_scale"];
for (const key of SCALES) sliders[key] = { key: () => key, text: (factor) => `× ${(+factor).toFixed(2)}` };

// The operator's choice, and until there is one the weakest leg.
function showLeg() {
  const { legs } = robot.simulation;
  const strengths = legs.map((_, index) => state.world[`leg ${index}`] ?? 1);
  const wanted = legs.includes(leg) ? legs.indexOf(leg) : strengths.indexOf(Math.min(...strengths));
  if (document.activeElement !== $("leg")) $("leg").selectedIndex = wanted;
}

function showSliders() {
  showLeg();
  const tuned = SCALES.some((key) => (state.scales[key] ?? 1) !== 1);
  write($("tuned"), tuned ? `${state.policy} is not as trained` : "");
  for (const key of SCALES) $(key).disabled = state.scales[key] === null;
  write($("speed").nextSibling, `${($("speed").value * robot.reach[0][1]).toFixed(2)} m/s`);
  write($("push").nextSibling, `${$("push").value} m/s`);
  for (const [id, { key, text, movedAt = -Infinity }] of Object.entries(sliders)) {
    const value = state.scales[key()] ?? state.world[key()];
    const moving = $(id).matches(":active") || performance.now() - movedAt < 1000;
    if (!moving) $(id).value = value ?? $(id).defaultValue;
    write($(id).nextSibling, moving ? text($(id).value) : value === undefined ? "–" : text(value));
  }
}

for (const [id, slider] of Object.entries(sliders)) {
  $(id).oninput = () => (slider.movedAt = performance.now());
  $(id).onchange = () => send({ change: { key: slider.key(), value: +$(id).value } });
}
for (const button of all("[data-push]")) {
  const [key, sign] = button.dataset.push.split(" ");
  button.onclick = () => send({ change: { key, value: sign * $("push").value } });
}
$("poses").oninput = ({ target }) => {
  target.movedAt = performance.now();
  send({ change: { key: `pose ${target.name}`, value: +target.value } });
};
for (const id of ["leg", "strength"]) {
  $(id).addEventListener("input", () => sessionStorage.setItem("leg", (leg = $("leg").value)));
}
$("pictures").onclick = ({ target }) => {
  const picture = target.closest("button");
  for (const each of $("pictures").children) each.ariaPressed = each === picture && each.ariaPressed !== "true";
};
$("let-go").onclick = () => send({ change: { key: "let_go", value: 0 } });
$("untune").onclick = () => SCALES.forEach((key) => send({ change: { key, value: 1 } }));
addEventListener("click", ({ target }) => {
  if (target.dataset?.call && !("long" in target.dataset)) send({ call: target.dataset.call });
});
// These let a biped drop, so a click is not enough.
for (const button of all("[data-long]")) {
  let timer;
  const cancel = () => {
    clearTimeout(timer);
    button.classList.remove("held");
  };
  const begin = () => {
    cancel();
    button.classList.add("held");
    timer = setTimeout(() => {
      cancel();
      if (!button.disabled) send({ call: button.dataset.call });
    }, 1000 * robot.hoisted_hold_s);
  };
  button.onpointerdown = (event) => event.button === 0 && begin();
  button.onkeydown = (event) => event.key === "Enter" && !event.repeat && begin();
  button.oncontextmenu = (event) => event.preventDefault();
  button.onpointerleave = button.onblur = cancel;
  for (const kind of ["pointerup", "pointercancel", "keyup"]) addEventListener(kind, cancel, true);
  addEventListener("blur", cancel);
}
for (const button of all("[data-drive]")) {
  button.onpointerdown = (event) => {
    if (event.button !== 0 || button.disabled) return;
    hold(event.pointerId, button);
  };
  button.oncontextmenu = (event) => event.preventDefault();
  button.onpointerleave = (event) => hold(event.pointerId);
}
for (const kind of ["pointerup", "pointercancel"]) {
  addEventListener(kind, (event) => hold(event.pointerId), true);
}
$("stop").onpointerdown = $("stop").onclick = stop;
document.addEventListener("visibilitychange", letGo);
listen(window);
connect();
setInterval(() => {
  if (document.hidden) return;
  if (performance.now() - heardAt > LOST_MS && unanswered > 0) lose();
  if (!mayDrive(state)) letGo();
  if (unanswered <= 0) send();
}, PERIOD_MS);
