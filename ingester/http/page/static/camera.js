// Which part of the drawing is on the screen, and the pointer gestures that change it.
const SMALLEST = 0.03, LARGEST = 2.5;
const READABLE = 0.6; // a graph that would fit only below this scale opens on its centre instead
const LEGIBLE = 0.45; // it zooms out no further by itself
const FAR = 0.22; // below this, no text can be read
const DRAG = 4; // pixels, beyond which a press is no click
const SIDE = 24; // pixels left and right
const CLEAR = 44; // pixels above and below, for what floats over the canvas

export class Camera {
  x = 0;
  y = 0;
  scale = 1;

  attach(svg) {
    this.svg = svg;
    this.scene = svg.querySelector(".scene");
    ({ width: this.width, height: this.height } = svg.viewBox.baseVal);
    svg.removeAttribute("viewBox");
    this.#watchPointers();
    svg.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.pan(0, 0);
  }

  pan(right, down) {
    this.x += right;
    this.y += down;
    this.svg.classList.toggle("far", this.scale < FAR);
    this.scene.setAttribute("transform", `translate(${this.x} ${this.y}) scale(${this.scale})`);
  }

  zoom(factor, about = middle(this.svg)) {
    const frame = this.svg.getBoundingClientRect();
    const scale = Math.min(LARGEST, Math.max(SMALLEST, this.scale * factor));
    const shrink = 1 - scale / this.scale;
    this.scale = scale;
    this.pan((about.x - frame.x - this.x) * shrink, (about.y - frame.y - this.y) * shrink);
  }

  fit() {
    const { width, height } = this.svg.getBoundingClientRect();
    this.scale = Math.min(1.1, width / this.width, (height - 2 * CLEAR) / this.height);
    this.x = (width - this.width * this.scale) / 2;
    this.y = (height - this.height * this.scale) / 2;
    this.pan(0, 0);
  }

  open(centre) {
    this.fit();
    if (this.scale >= READABLE || !centre) return;
    this.zoom(0.75 / this.scale);
    this.moveTo(centre, middle(this.svg));
    const { width, height } = this.svg.getBoundingClientRect();
    this.pan(slack(this.x, this.width * this.scale, width), slack(this.y, this.height * this.scale, height));
  }

  moveTo(element, point) {
    const now = middle(element);
    this.pan(point.x - now.x, point.y - now.y);
  }

  // Moves, and if need be zooms out, as little as brings them all into view. Of too many, the first is shown.
  reveal(...elements) {
    if (!elements.length) return;
    const frame = this.svg.getBoundingClientRect();
    const notices = this.svg.parentElement.querySelector(".over").getBoundingClientRect();
    const top = Math.max(frame.top + CLEAR, notices.bottom + 8), bottom = frame.bottom - CLEAR;
    const { width, height } = bounds(elements);
    const shrink = Math.min((frame.width - 2 * SIDE) / width, (bottom - top) / height);
    if (shrink < 1) this.zoom(Math.max(shrink, Math.min(1, LEGIBLE / this.scale)));
    for (const some of [elements, elements.slice(0, 1)]) {
      const box = bounds(some);
      this.pan(
        Math.max(0, frame.left + SIDE - box.left) || Math.min(0, frame.right - SIDE - box.right),
        Math.max(0, top - box.top) || Math.min(0, bottom - box.bottom),
      );
    }
  }

  // Scrolling pans, and with Ctrl, which is also how a trackpad's pinch arrives, it zooms.
  #wheel(event) {
    event.preventDefault();
    const unit = event.deltaMode ? 16 : 1;
    if (event.ctrlKey || event.metaKey) {
      this.zoom(2 ** (-Math.max(-30, Math.min(30, event.deltaY * unit)) / 100), event);
    } else {
      this.pan(-event.deltaX * unit, -event.deltaY * unit);
    }
  }

  #watchPointers() {
    const { svg } = this, pointers = new Map();
    let travelled = 0;
    svg.addEventListener("dragstart", (event) => event.preventDefault());
    svg.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      if (event.isPrimary) pointers.clear(), (travelled = 0);
      pointers.set(event.pointerId, event);
    });
    svg.addEventListener("pointermove", (event) => {
      const before = pointers.get(event.pointerId);
      if (!before || !event.buttons) return;
      const other = [...pointers.values()].find((each) => each !== before);
      pointers.set(event.pointerId, event);
      travelled += distance(event, before);
      if (travelled < DRAG) return;
      svg.setPointerCapture(event.pointerId); // which also keeps the click from the link below
      svg.classList.add("dragging");
      if (other) this.zoom(distance(event, other) / (distance(before, other) || 1), other);
      else this.pan(event.x - before.x, event.y - before.y);
    });
    for (const end of ["pointerup", "pointercancel"]) {
      svg.addEventListener(end, (event) => {
        pointers.delete(event.pointerId);
        svg.classList.remove("dragging");
      });
    }
  }
}

export function middle(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return { x: x + width / 2, y: y + height / 2 };
}

function bounds(elements) {
  const boxes = elements.map((each) => each.getBoundingClientRect());
  const [left, top] = ["left", "top"].map((side) => Math.min(...boxes.map((box) => box[side])));
  const [right, bottom] = ["right", "bottom"].map((side) => Math.max(...boxes.map((box) => box[side])));
  return new DOMRect(left, top, right - left, bottom - top);
}

function distance(one, other) {
  return Math.hypot(one.x - other.x, one.y - other.y);
}

// How far to move something of this length, so that it is centred if it fits, and else leaves no blank margin.
function slack(start, length, room) {
  return (length < room ? (room - length) / 2 : Math.min(0, Math.max(room - length, start))) - start;
}
