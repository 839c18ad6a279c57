// Shows the state. Text reaches the page through `write` alone, so it is never markup.
export const $ = (id) => document.getElementById(id);
export const all = (selector) => document.querySelectorAll(selector);

const AXES = [["forward", "m/s"], ["left", "m/s"], ["turn", "rad/s"]];
const SEGMENTS = ["sensor", "inference", "action"];
const NEAR = 0.8;
const NEW_OFFER_MS = 600;
let offered = { text: "", at: 0 };

export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function make(tag, kind = "", text = "", ...children) {
  const element = document.createElement(tag);
  element.className = kind;
  write(element, text);
  element.append(...children);
  return element;
}

const figure = (value, digits) => value?.toFixed(digits).replace(/^-(?=[0.]+$)/, "") ?? "–";
const shortened = (joint) => joint.replace(/(?!^)_joint$/, "");
const clip = (share) => Math.min(Math.max(share, 0), 1);
const ago = (s) => (s < 120 ? `${Math.max(Math.round(s), 0)} s` : `${Math.round(s / 60)} min`);

function place(element, from, to = from) {
  element.style.left = `${100 * clip(Math.min(from, to))}%`;
  element.style.width = `${100 * Math.abs(clip(to) - clip(from))}%`;
  return element;
}

// Elements are kept from one state to the next, so that their text can be selected.
export function fill(list, rows, tag, parts) {
  while (list.children.length > rows.length) list.lastChild.remove();
  rows.forEach(([kind, ...texts], index) => {
    const row = list.children[index] ?? list.appendChild(make(tag, "", "", ...parts.map((p) => make(p))));
    row.className = kind;
    texts.forEach((text, part) => write(row.children[part], text));
  });
}

function gauge(name) {
  const track = make("div", "track", "", make("i", "level"), make("i", "mark"));
  const label = Object.assign(make("span", "name", name), { title: name });
  return make("div", "row", "", label, track, make("output"));
}

function setGauge(row, from, to, mark, text) {
  const [, track, output] = row.children;
  place(track.firstChild, from, to);
  place(track.lastChild, mark ?? 0).hidden = mark === null;
  write(output, text);
}

export function introduce(robot) {
  write($("robot"), (document.title = robot.robot));
  $("velocity").replaceChildren(...AXES.map(([name]) => gauge(name)));
  $("loads").replaceChildren(...robot.joints.map((name) => gauge(shortened(name))));
  $("leg").replaceChildren(...robot.simulation.legs.map((name) => make("option", "", name)));
  for (const key of ["payload_kg", "action_delay_ms"]) $(key).max = robot.simulation[key];
  const names = Object.keys(robot.policies);
  $("policies").replaceChildren(...names.map((name) => make("button", "", name)));
  names.forEach((name, index) => ($("policies").children[index].dataset.call = `switch/${name}`));
  $("policies").hidden = names.length < 2;
  $("posing").hidden = !robot.external.length;
  $("poses").replaceChildren(...robot.external.map(([name, [min, max]]) => {
    const slider = Object.assign(make("input"), { type: "range", name, min, max, step: "any" });
    const label = Object.assign(make("span", "name", shortened(name)), { title: name });
    return make("label", "row", "", label, slider, make("output"));
  }));
  for (const [key, [low, high]] of Object.entries(robot.scale_bounds)) {
    [$(key).min, $(key).max] = [Math.ceil(100 * low) / 100, Math.floor(100 * high) / 100];
  }
}

function showMode(mode, text, notices) {
  $("mode").className = mode;
  write($("mode"), text);
  fill($("notices"), notices, "p", ["b", "span"]);
  document.body.style.setProperty("--notices", `${$("notices").offsetHeight}px`);
}

export function showLoss() {
  document.body.classList.add("lost");
  const advice = "Nothing here reaches the robot, not even STOP. Trying again.";
  showMode("unknown", "no link", [["fault", "No link", advice]]);
}

// A biped is offered only what is safe now. A new offer waits, so that no double click takes it.
function showRequests(robot, { step }) {
  const offer = step && [step.next, ...step.others];
  if (String(offer) !== offered.text) offered = { text: String(offer), at: performance.now() };
  const lacking = { get_up: !robot.gets_up, lie_down: !robot.lies_down };
  for (const button of all("#requests > :not(#mark)")) {
    const { call, guided } = button.dataset;
    button.hidden = step ? !offer.includes(call) : guided !== undefined || Boolean(lacking[call]);
    button.classList.toggle("next", call === step?.next);
    if (step && (button.hidden || performance.now() - offered.at < NEW_OFFER_MS)) button.disabled = true;
  }
  $("step").hidden = !step;
  $("requests").classList.toggle("guided", Boolean(step));
  write($("step-title"), step?.title ?? "");
  write($("step-text"), step?.text ?? "");
  write($("rope"), step?.rope ?? "");
}

export const mayDrive = (state) => state?.mode === "walk" && (state.step?.drives ?? true);

function driveHint({ mode, step, way_out }) {
  if (mayDrive({ mode, step })) return "Hold a button or its key to drive.";
  if (step || way_out) return "";
  const hints = { fault: "Reset, then stand.", stand: "Walk, to drive.", get_up: "Getting up." };
  return hints[mode] ?? "Stand, then walk, to drive.";
}

export function show(robot, state) {
  document.body.classList.remove("lost");
  Object.assign(robot, robot.policies[state.policy]);
  const [service, granted, why] = state.answer ?? [];
  const notices = [...state.notices];
  if (service && !granted) notices.unshift(["warning", `${service} refused`, why]);
  else if (why) notices.push(["news", service, why]);
  if (state.way_out) notices.unshift(["fault", "The robot has fallen", state.way_out]);
  const mode = state.mode ?? "unknown";
  showMode(state.way_out ? "fault" : mode, state.way_out ? "fallen" : mode, notices);
  const current = [state.mode, `switch/${state.policy}`];
  for (const button of all("[data-call]")) {
    button.disabled = !state.services.includes(button.dataset.call);
    button.title = button.disabled ? `No node offers ${button.dataset.call}` : robot.services[button.dataset.call] ?? "";
    const wanted = button.dataset.call === "take_over" && state.adapter?.[0] === "waiting";
    button.classList.toggle("current", wanted || current.includes(button.dataset.call));
  }
  showRequests(robot, state);
  for (const button of all("[data-drive]")) button.disabled = !mayDrive(state);
  write($("drive-hint"), `${driveHint(state)} Space stops.`);
  write($("saved"), state.saved && `Last saved in ${state.saved}`);
  $("simulation").hidden = !state.simulated;
  showVelocity(robot, state);
  showLoads(robot, state);
  showPose(state);
  showDelay(robot.tolerated_delay_ms, state);
  showHistory(state);
  showPictures(state.pictures);
}

function showPictures(pictures) {
  const rows = pictures.map(([old, caption]) => [old ? "old" : "", "", caption]);
  fill($("pictures"), rows, "button", ["img", "small"]);
  pictures.forEach(([, caption, address], index) => {
    const image = $("pictures").children[index].firstChild;
    if (image.src !== address) Object.assign(image, { src: address, alt: caption });
  });
}

function showVelocity(robot, { command, velocity }) {
  AXES.forEach(([, unit], axis) => {
    const reach = 1.1 * Math.max(...robot.reach[axis].map(Math.abs), 0.1);
    const at = (value) => 0.5 + value / reach / 2;
    const text = `${figure(velocity?.[axis], 2)} / ${figure(command?.[axis], 2)} ${unit}`;
    const mark = command && at(command[axis]);
    setGauge($("velocity").children[axis], 0.5, at(velocity?.[axis] ?? 0), mark, text);
  });
}

function showLoads(robot, { load_nm }) {
  robot.torque_nm.forEach((limit, joint) => {
    const [load, peak] = load_nm?.map((loads) => loads[joint]) ?? [0, null];
    const row = $("loads").children[joint];
    const text = `${figure(peak, 1)} / ${+limit.toFixed(1)}`;
    setGauge(row, 0, load / limit, peak === null ? null : peak / limit, text);
    row.classList.toggle("near", peak > NEAR * limit);
  });
}

function showPose({ pose, mode }) {
  const posed = pose.some(([, target]) => target !== null);
  write($("posed"), mode !== "walk" ? "walk, to pose them" : posed ? "held from here" : "");
  $("let-go").disabled = !posed;
  pose.forEach(([angle, target], joint) => {
    const [, slider, output] = $("poses").children[joint].children;
    slider.disabled = mode !== "walk";
    const moving = slider.matches(":active") || performance.now() - slider.movedAt < 1000;
    if (!moving) slider.value = target ?? angle;
    write(output, `${figure(angle, 2)} rad`);
  });
}

function showDelay(budget, { delay_ms, delay_now_ms, effect_estimated, mode }) {
  const now = mode === "walk" ? delay_now_ms : null;
  const whole = Math.max(budget ?? 0, delay_ms.total[1] ?? 0, now ?? 0, 1);
  let end = 0;
  const parts = SEGMENTS.map((name) => place(make("i", name), end, (end += delay_ms[name][0] / whole)));
  if (budget !== null) parts.push(place(make("i", "beyond"), budget / whole, 1));
  if (now !== null) parts.push(place(make("i", "mark"), now / whole));
  $("budget").replaceChildren(...parts);
  const allowed = budget === null ? "the policy states no budget" : `budget ${budget} ms`;
  write($("delay-now"), now === null ? allowed : `now ${figure(now, 0)} ms, ${allowed}`);
  $("delay-now").classList.toggle("near", budget !== null && now > NEAR * budget);
  const rows = Object.entries(delay_ms).map(([name, ms]) => [name, name, ...ms.map((m) => figure(m, 1))]);
  rows.push(["total", "total, now", figure(now, 1), ""]);
  fill($("delay").tBodies[0], rows, "tr", ["td", "td", "td"]);
  const partial = delay_ms.total[0] !== null && !effect_estimated;
  write($("delay-hint"), partial ? "Up to the PD controller; the rest is not estimated yet." : "");
}

function showHistory({ modes, events, adapter, adapter_progress, tracking_error }) {
  const span = Math.max(60, modes[0]?.[0] ?? 0, events.at(-1)?.[0] ?? 0);
  const at = (age) => 1 - age / span;
  const bands = modes.map(([age, mode], i) => {
    const band = place(make("i", mode), at(age), at(modes[i + 1]?.[0] ?? 0));
    if (parseFloat(band.style.width) > 14) write(band, mode);
    return band;
  });
  $("strip").replaceChildren(...bands, ...events.map(([age, kind]) => place(make("b", kind), at(age))));
  write($("span"), `${ago(span)} ago`);
  const rows = events.map(([age, kind, title, text, at_s]) =>
    [kind, title, `${at_s === null ? "" : `at ${figure(at_s, 0)} s, `}${ago(age)} ago`, text]);
  fill($("events"), rows, "li", ["b", "small", "div"]);
  write($("tracking"), tracking_error === null ? "" : `tracking error ${figure(tracking_error, 2)}`);
  const [doing, detail] = adapter ?? ["not running", "start the robot with --adapt"];
  write($("adapter"), `Adapter ${doing}${detail && detail !== doing ? `: ${detail}` : ""}`);
  const [share, left_s, request] = adapter_progress ?? [];
  $("adapting").hidden = !adapter_progress;
  $("adapting-share").value = share ?? 0;
  $("adapting-left").className = request ? "request" : "";
  write($("adapting-left"), request || `about ${left_s} s left`);
}
