// viser's page in a frame. It draws on the thread that also serves STOP, so it is kept in bounds.
import { $ } from "./panels.js";

const SMOOTH_MS = 50;
const HALTING_MS = 150; // longer frames would interrupt a held command
const REST = 4; // times the length of a slow frame
const LONGEST_REST_MS = 8000;
const ONLY_THE_CANVAS = "body * { visibility: hidden !important } canvas { visibility: visible !important }";

// Without a GPU a frame can take a second. Drawing then gets a fifth of the time.
function ration(view, driving) {
  const request = view.requestAnimationFrame.bind(view);
  const waiting = new Map();
  let count = 0, took = 0;
  view.requestAnimationFrame = (callback) => (waiting.set(++count, callback), count);
  view.cancelAnimationFrame = (id) => waiting.delete(id);

  function draw(time) {
    if (took > HALTING_MS && driving()) return view.setTimeout(() => request(draw), HALTING_MS);
    const began = performance.now();
    const callbacks = [...waiting.values()];
    waiting.clear();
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
  $("scene").onload = () => {
    const view = $("scene").contentWindow;
    view.document.head.appendChild(view.document.createElement("style")).textContent = ONLY_THE_CANVAS;
    ration(view, driving);
    onLoad(view);
  };
  $("scene").contentWindow.location.replace(address);
}
