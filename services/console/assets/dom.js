// Builds the document. A string only ever becomes a text node or an attribute's value.

import { listen, patchChildren } from "./patch.js";

/** Makes an element from "tag.class.class", optional attributes, and children. An attribute "onX" is a listener. */
export function h(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  const element = ["svg", "path"].includes(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  const listeners = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) listeners[name.slice(2)] = value;
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  listen(element, listeners);
  return fill(element, rest);
}

/** Lists may nest, and what is false, empty or missing is left out. */
const nodesOf = (children) => children.flat(Infinity)
  .filter((child) => child != null && child !== false && child !== "")
  .map((child) => (child instanceof Node ? child : new Text(child)));

/** Replaces an element's children. */
export function fill(element, ...children) {
  element.replaceChildren(...nodesOf(children));
  return element;
}

/** Is fill for a refresh, which changes only what differs. Keep no reference to the children: they may not be used. */
export const refresh = (element, ...children) => patchChildren(element, nodesOf(children));

/** Returns the address of a page. */
export function link(page, params = {}) {
  const query = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value)));
  return `#/${page}${query && "?"}${query}`;
}

// The address changes a moment before the event that shows its page. The page that is being left must not write over it.
let shownAddress = location.hash;
addEventListener("hashchange", () => (shownAddress = location.hash));

function record(method, address) {
  if (location.hash !== shownAddress) return;
  try {
    history[method](null, "", address);
  } catch (error) {
    if (error.name !== "SecurityError") throw error; // with which Safari refuses many changes in a row
  }
  shownAddress = location.hash;
}

/** Puts a page's settings into the address without showing the page anew. */
export const remember = (page, params) => record("replaceState", link(page, params));

/** Is remember for a step that Back undoes. */
export const advance = (page, params) => record("pushState", link(page, params));

export const empty = (title, ...hint) => h("div.empty", h("strong", title), hint.length > 0 && h("p", hint));
export const loading = () => h("div.empty.loading", "Loading…");
export const problem = (error) => h("p.problem", { role: "alert" }, error.message ?? error);
export const note = (text) => h("p.note", text);
export const badge = (state) => h("span.badge", { "data-state": state }, state);
export const heading = (title, ...rest) => h("div.heading", h("h1", title), rest);
export const section = (title, ...body) => h("section.card", h("h2", title), body);
export const tile = (label, value) => h("div.tile", h("span.muted", label), h("strong", value));
export const meter = (label, fraction) => h("progress", { max: 1, value: fraction, "aria-label": label });

/** Lists the pairs of a label and a value that have a value. */
export const facts = (...pairs) => h("dl", pairs.filter(([, value]) => value).map(([label, value]) => [h("dt", label), h("dd", value)]));

export const searchBox = (label, value, oninput) =>
  h("input", { type: "search", "aria-label": label, placeholder: label, value, spellcheck: "false", "data-search": true, oninput });

/** Makes a menu of [value, text] choices. */
export const menu = (label, choices, chosen, onchange) =>
  h("select", { "aria-label": label, onchange }, choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));

/** Makes a table that scrolls by keyboard too. A column is its title, or {title, right} to align it. */
export function table(label, columns, rows) {
  const cell = (tag, i, content) => h(columns[i].right ? `${tag}.right` : tag, content);
  return h("div.scroll", { tabindex: 0, role: "region", "aria-label": label },
    h("table",
      h("thead", h("tr", columns.map((column, i) => cell("th", i, column.title ?? column)))),
      h("tbody", rows.map((row) => h("tr", row.map((content, i) => cell("td", i, content)))))));
}

/** Shows one note, or for several, the first with the others folded under it. */
export function notes(texts) {
  if (texts.length < 2) return texts.map((text) => note(clipped(text)));
  const [first, ...others] = texts;
  return h("details.note",
    h("summary", first, h("strong", ` and ${others.length} more`)),
    h("ul", others.map((text) => h("li", clipped(text)))));
}

// The texts that the user has asked to see in full stay so across refreshes.
const unclipped = new Set();
addEventListener("hashchange", () => unclipped.clear());

/** Shows long text cut short, with a button for the rest. */
export function clipped(text, most = 300) {
  if (text.length <= most) return text;
  const showAll = (event) => {
    unclipped.add(text);
    fill(event.currentTarget.parentNode, text).focus();
  };
  const start = () => [text.slice(0, most), "… ", h("button.quiet", { onclick: showAll }, "Show all")];
  return h("span", { tabindex: -1 }, unclipped.has(text) ? text : start());
}
