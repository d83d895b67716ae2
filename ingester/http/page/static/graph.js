// The drawing's behaviour: its buttons and keys, and keeping one's place when it is drawn again.
import { Camera, middle } from "./camera.js";

const STEP = 1.25;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const camera = new Camera();
const ACTIONS = {
  "+": () => camera.zoom(STEP),
  "=": () => camera.zoom(STEP),
  "-": () => camera.zoom(1 / STEP),
  0: () => camera.fit(),
};

const drawing = () => document.querySelector(".canvas > .drawing");
const centre = () => selection()[0] ?? drawing().querySelector(".node.focus");
const nodes = () => [...drawing().querySelectorAll(".node")];

// The selected card, or the two ends of the selected edge; else what a filter has found.
function selection() {
  const selected = drawing().querySelector(".selected");
  if (selected) return (selected.dataset.ends?.split(" ") ?? [selected.id]).map((id) => document.getElementById(id));
  return document.getElementById("no-filter") ? nodes().filter((node) => node.matches(":not(.aside)")).reverse() : [];
}

export function showGraph() {
  if (!drawing()) return null;
  attach();
  camera.open(centre());
  camera.reveal(...selection());
  return { redraw };
}

// With `anchor`, the id of a node, that node stays where it is. Without, only an unchanged picture stays.
// Either way, what has just been added or selected is then brought into view.
function redraw(replace, anchor) {
  const outline = () => nodes().map((node) => node.id + node.getAttribute("transform")).join();
  const before = outline(), held = document.getElementById(anchor);
  const known = new Set(nodes().map((node) => node.id));
  const place = held && middle(held);
  const scrolled = document.querySelector(".panel");
  const { scrollTop } = scrolled;
  replace();
  attach();
  const panel = document.querySelector(".panel");
  if (panel.dataset.about === scrolled.dataset.about) panel.scrollTop = scrollTop;
  const again = document.getElementById(anchor);
  if (outline() === before) {
    if (panel.dataset.about !== scrolled.dataset.about) camera.reveal(...selection());
  } else if (place && again) {
    camera.moveTo(again, place);
    const added = nodes().filter((node) => !known.has(node.id));
    if (added.length) camera.reveal(...added, again);
  } else {
    camera.open(centre());
    camera.reveal(...selection());
  }
}

function attach() {
  const svg = drawing();
  camera.attach(svg);
  makeTabStop(document.activeElement.closest(".node") ?? centre() ?? nodes()[0]);
  lightEdges();
  document.querySelector(".zoom").hidden = false;
  document.querySelector(".zoom").addEventListener("click", ({ target }) => {
    ACTIONS[target.closest("button")?.value]?.();
  });
  svg.parentElement.addEventListener("keydown", onKey);
  svg.addEventListener("pointerover", ({ target }) => lightEdges(target.closest(".node")));
  // On the canvas, since Chromium gives a tab stop to an SVG element that listens for focus.
  svg.parentElement.addEventListener("focusin", ({ target }) => {
    if (!target.matches(".node")) return;
    makeTabStop(target);
    lightEdges(target);
    if (target.matches(":focus-visible")) camera.reveal(target);
  });
}

// The graph is one stop for Tab, and the arrows move within it.
function makeTabStop(node) {
  for (const each of nodes()) each.tabIndex = each === node ? 0 : -1;
}

// Of the node that is pointed at, else of the selected one.
function lightEdges(node) {
  node ??= drawing().querySelector(".node.selected");
  for (const wire of drawing().querySelectorAll(".wire.near")) wire.classList.remove("near");
  for (const wire of node ? wiresOf(node) : []) wire.classList.add("near");
}

function wiresOf(node) {
  return [...drawing().querySelectorAll(`.wire[data-ends~="${node.id}"]`)];
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const arrow = ARROWS[event.key];
  if (ACTIONS[event.key]) ACTIONS[event.key]();
  else if (arrow && event.shiftKey) camera.pan(-80 * arrow[0], -80 * arrow[1]);
  else if (arrow && event.target.matches(".node")) next(event.target, ...arrow)?.focus({ preventScroll: true });
  else return;
  event.preventDefault();
}

// Left and right follow an edge if there is one; up and down stay in the layer.
function next(node, right, down) {
  const at = (each) => each.transform.baseVal[0].matrix;
  const offset = (each) => [at(each).e - at(node).e, at(each).f - at(node).f];
  const ahead = nodes().filter((each) => {
    const [x, y] = offset(each);
    return right ? x * right > 0 : x === 0 && y * down > 0;
  });
  const joined = new Set(wiresOf(node).flatMap((wire) => wire.dataset.ends.split(" ")));
  const linked = right ? ahead.filter((each) => joined.has(each.id)) : [];
  const length = (each) => Math.hypot(...offset(each));
  return (linked.length ? linked : ahead).sort((one, other) => length(one) - length(other))[0];
}
