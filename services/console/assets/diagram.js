// Draws a graph as buttons over lines. It is one stop for Tab, and the arrow keys move within it.

import { fill, h } from "./dom.js";
import { layout, size } from "./layout.js";

const [leastZoom, leastLegible, mostZoom] = [0.1, 0.7, 1.5];

const lineHeight = 17;
const ruler = new OffscreenCanvas(1, 1).getContext("2d");
ruler.font = `600 13px ${getComputedStyle(document.body).fontFamily}`;

/** Counts the lines that a text wraps to. Each may end up to a character short of the node's padding. */
function linesOf(text) {
  const [width, room] = [ruler.measureText(text).width, size.width - 24];
  return width <= room ? 1 : Math.ceil(width / (room - 12));
}

/** Makes room for a node's whole name, since names may differ anywhere. */
function heightOf({ title, caption, mark }) {
  return size.height + lineHeight * (linesOf(title) - 1 + linesOf(caption) - 1 + (mark ? 1 : 0));
}

export class Diagram {
  #buttons = new Map();
  #placed = { boxes: new Map(), edges: [], width: 0, height: 0 };
  #shape = "";
  #zoom = 1;
  #stop = null;
  #lit = h("path.lit");
  #lines = h("path");
  #svg = h("svg", { "aria-hidden": "true" }, this.#lines, this.#lit);
  #plane = h("div.plane", this.#svg);
  #extent = h("div.extent", this.#plane);

  /** onPick is given the id of a node that is clicked or entered. */
  constructor(label, onPick) {
    this.onPick = onPick;
    this.element = h("div.diagram", { role: "group", "aria-label": label, onkeydown: (event) => this.#onKey(event) }, this.#extent);
    this.#dragToScroll();
  }

  /** Shows nodes of {id, inputs, last, title, caption, state, lag, mark}. Nothing moves unless their sizes or edges change. */
  show(nodes, { fit = false, selected } = {}) {
    const shape = JSON.stringify(nodes.map((node) => [node.id, node.inputs, Boolean(node.mark)]));
    if (shape !== this.#shape) this.#place(nodes.map((node) => ({ ...node, height: heightOf(node) })));
    const { boxes } = this.#placed;
    if (fit || !boxes.has(this.#stop)) this.#setStop([...boxes.values()].sort((a, b) => a.x - b.x || a.y - b.y)[0]?.id);
    if (fit) this.fit(leastLegible);
    this.#shape = shape;
    for (const node of nodes) this.#label(this.#buttons.get(node.id), node, node.id === selected);
    this.#lit.setAttribute("d", this.#placed.edges.filter((e) => e.from === selected || e.to === selected).map((e) => e.d).join(""));
  }

  #place(nodes) {
    const { boxes, edges, width, height } = (this.#placed = layout(nodes, this.element.clientWidth));
    for (const [id, button] of this.#buttons) {
      if (!boxes.has(id) && this.#buttons.delete(id)) button.remove();
    }
    for (const { id, x, y, height } of boxes.values()) {
      if (!this.#buttons.has(id)) {
        const attributes = { tabindex: -1, "data-id": id, onclick: () => this.onPick(id), onfocus: () => this.#setStop(id) };
        this.#buttons.set(id, this.#plane.appendChild(h("button.node", attributes)));
      }
      const place = { left: `${x}px`, top: `${y - height / 2}px`, width: `${size.width}px`, height: `${height}px` };
      Object.assign(this.#buttons.get(id).style, place);
    }
    this.#lines.setAttribute("d", edges.map((e) => e.d).join(""));
    for (const { style } of [this.#plane, this.#svg]) Object.assign(style, { width: `${width}px`, height: `${height}px` });
    this.#scale(this.#zoom);
  }

  #label(button, { title, caption, state, lag, mark }, selected) {
    const text = [title, caption, state, lag, mark, selected].join("\n");
    if (button.shown === text) return;
    Object.assign(button, { shown: text, title, ariaCurrent: selected ? "true" : null });
    if (state) button.dataset.state = state;
    const line = h("span.line", h("span.caption", caption), state && h("span.state", state), lag && h("span.lag", lag));
    fill(button, h("strong", title), line, mark && h("span.mark", mark));
  }

  #setStop(id) {
    this.#buttons.get(this.#stop)?.setAttribute("tabindex", -1);
    this.#buttons.get((this.#stop = id))?.setAttribute("tabindex", 0);
  }

  #scale(zoom) {
    this.#zoom = Math.min(Math.max(zoom, leastZoom), mostZoom);
    this.#plane.style.scale = this.#zoom;
    Object.assign(this.#extent.style, { width: `${this.#placed.width * this.#zoom}px`, height: `${this.#placed.height * this.#zoom}px` });
  }

  /** Zooms about the middle of the view. */
  zoomBy(factor) {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.element;
    const before = this.#zoom;
    this.#scale(before * factor);
    const ratio = this.#zoom / before;
    this.element.scrollTo((scrollLeft + clientWidth / 2) * ratio - clientWidth / 2, (scrollTop + clientHeight / 2) * ratio - clientHeight / 2);
  }

  /** Shows the whole width unless that takes less than the least zoom, and goes to the current node. */
  fit(least = 0) {
    this.#scale(Math.min(Math.max((this.element.clientWidth - 2) / this.#placed.width, least), 1));
    this.element.scrollTo(0, 0);
    this.reveal(this.#stop);
  }

  reveal(id) {
    const box = this.#placed.boxes.get(id);
    if (!box) return;
    this.#setStop(id);
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.element;
    const aim = (middle, half, at, length) => (middle - half < at || middle + half > at + length ? middle - length / 2 : at);
    const zoom = this.#zoom;
    this.element.scrollTo(
      aim((box.x + size.width / 2) * zoom, (size.width / 2) * zoom, scrollLeft, clientWidth),
      aim(box.y * zoom, (box.height / 2) * zoom, scrollTop, clientHeight));
  }

  focus(id = this.#stop) {
    this.#buttons.get(id)?.focus();
  }

  /** Finds the next node in the column, or sideways the nearest, and along an edge if there is one. */
  #neighbour(dx, dy) {
    const { boxes, edges } = this.#placed;
    const at = boxes.get(this.#stop);
    const ahead = (box) => (dx ? (box.x - at.x) * dx > 0 : box.x === at.x && (box.y - at.y) * dy > 0);
    const joined = edges.filter((e) => e.from === at.id || e.to === at.id).flatMap((e) => [boxes.get(e.from), boxes.get(e.to)]).filter(ahead);
    const distance = (box) => 1e6 * Math.abs(box.x - at.x) + Math.abs(box.y - at.y);
    return (dx && joined.length ? joined : [...boxes.values()].filter(ahead)).sort((a, b) => distance(a) - distance(b))[0];
  }

  #onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || !this.#stop) return;
    const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    const factor = { "+": 1.25, "=": 1.25, "-": 0.8 }[event.key];
    if (way) this.focus(this.#neighbour(...way)?.id);
    else if (factor) this.zoomBy(factor);
    else return;
    event.preventDefault();
  }

  #dragToScroll() {
    const { element } = this;
    element.onpointerdown = (event) => {
      const onBackground = !event.target.closest(".node") && (event.target !== element || (event.offsetX < element.clientWidth && event.offsetY < element.clientHeight));
      if (event.pointerType === "mouse" && onBackground) element.setPointerCapture(event.pointerId);
    };
    element.onpointermove = (event) => element.hasPointerCapture(event.pointerId) && element.scrollBy(-event.movementX, -event.movementY);
  }
}
