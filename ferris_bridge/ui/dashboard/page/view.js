// viser's page in a frame. It draws on the thread that also serves STOP, so it is kept in bounds.
import { $, fill } from "./panels.js";

const SMOOTH_MS = 50;
const HALTING_MS = 150; // longer frames would interrupt a held command
const REST = 4; // times the length of a slow frame
const LONGEST_REST_MS = 8000;
const OLD_MS = 1000;
const ONLY_THE_CANVAS = "body * { visibility: hidden !important } canvas { visibility: visible !important }";
const hasWebGl = Boolean(document.createElement("canvas").getContext("webgl2"));
let drawnAt = null, owedSince = null;

export function describeView(hasReadings, drawn) {
  const lateMs = owedSince === null ? 0 : performance.now() - owedSince;
  let trouble = "";
  if (!hasWebGl) trouble = "No 3D view: this browser has no WebGL";
  else if (drawnAt === null) trouble = "Loading the 3D view";
  else if (!hasReadings) trouble = "This view is old: no readings from the policy's node";
  else if (lateMs > OLD_MS) trouble = `This view is ${Math.round(lateMs / 1000)} s old: the browser draws slowly`;
  $("view").classList.toggle("stale", Boolean(trouble));
  fill($("legend"), trouble ? [["", trouble]] : drawn.map((name) => [`key ${name}`, name]), "span", ["span"]);
}

// Without a GPU a frame can take a second. Drawing then gets a fifth of the time.
function ration(view, driving) {
  const request = view.requestAnimationFrame.bind(view);
  const waiting = new Map();
  let count = 0, took = 0;
  view.requestAnimationFrame = (callback) => {
    owedSince ??= performance.now();
    waiting.set(++count, callback);
    return count;
  };
  view.cancelAnimationFrame = (id) => waiting.delete(id);

  function draw(time) {
    if (took > HALTING_MS && driving()) return view.setTimeout(() => request(draw), HALTING_MS);
    const began = performance.now();
    const callbacks = [...waiting.values()];
    waiting.clear();
    owedSince = null;
    if (callbacks.length && view.document.querySelector("canvas")) drawnAt = began;
    request(() => {
      if (callbacks.length) took = performance.now() - began;
      const rest = callbacks.length && took > SMOOTH_MS ? Math.min(REST * took, LONGEST_REST_MS) : 0;
      view.setTimeout(() => request(draw), rest);
    });
    for (const callback of callbacks) callback(time);
  }
  request(draw);
}

export function openView(address, onLoad, driving) {
  drawnAt = owedSince = null;
  if (!hasWebGl) return;
  $("scene").onload = () => {
    const view = $("scene").contentWindow;
    view.document.head.appendChild(view.document.createElement("style")).textContent = ONLY_THE_CANVAS;
    ration(view, driving);
    onLoad(view);
  };
  $("scene").contentWindow.location.replace(address);
}
