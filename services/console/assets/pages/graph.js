// The project from its sources to its features, with the state and lag of each node.

import { Diagram } from "../diagram.js";
import { advance, empty, fill, h, heading, link, loading, refresh, remember, searchBox } from "../dom.js";
import { count, matcher, number } from "../format.js";
import { healthOf, lagOf, lettersOf, stateOf, states } from "../health.js";
import { live, watch } from "../live.js";
import { legend } from "./legend.js";
import { describe } from "./node.js";

// Above this many nodes, the graph opens with one for each dataset.
const crowd = 150;

const isTable = (node) => node.id.startsWith("table:");
const groupOf = (node) => (isTable(node) ? `dataset:${node.name.split(".")[0]}` : `kind:${node.kind}s`);
const nameOf = (id) => id.slice(id.indexOf(":") + 1);

const filters = [...states.filter((state) => !["updating", "fresh", "untracked"].includes(state)), "healthy", "untracked"];

function markOf(nodes) {
  const letters = nodes.reduce((sum, node) => sum + lettersOf(node), 0);
  return letters > 0 && count(letters, "dead letter");
}

function drawn(node) {
  const tracked = stateOf(node) !== "untracked";
  return {
    id: node.id, inputs: node.inputs, last: ["export", "changes"].includes(node.kind),
    title: node.name, caption: node.kind, state: tracked && stateOf(node), lag: lagOf(node), mark: markOf([node]),
  };
}

/** Draws each group as one node, in its worst member's state. */
function grouped(nodes) {
  return [...Map.groupBy(nodes, groupOf)].map(([id, members]) => {
    const state = states.find((state) => members.some((node) => stateOf(node) === state));
    const inputs = new Set(members.flatMap((node) => node.inputs).map((input) => groupOf(live.nodes.get(input))));
    inputs.delete(id);
    const share = members.filter((node) => stateOf(node) === state).length;
    return {
      id, inputs: [...inputs], title: nameOf(id), caption: count(members.length, "node"),
      state, lag: share < members.length && `× ${number(share)}`, mark: markOf(members),
    };
  });
}

/** Returns the ids of a node and all that is upstream of it, downstream of it, or both. */
function around(id, way) {
  const sides = { up: ["inputs"], down: ["outputs"] }[way] ?? ["inputs", "outputs"];
  return new Set(sides.flatMap((side) => {
    const found = new Set([id]);
    for (const next of found) live.nodes.get(next)?.[side].forEach((other) => found.add(other));
    return [...found];
  }));
}

export default function graph(root, view, signal) {
  const set = (changes, record = advance) => {
    record("graph", Object.assign(view, changes));
    if (live.nodes) draw(true);
  };
  const select = (node) => {
    remember("graph", Object.assign(view, { node }));
    draw(false);
    diagram.reveal(node);
  };
  const diagram = new Diagram("The project's graph", (id) => {
    if (live.nodes.has(id)) return select(id);
    set({ group: id });
    diagram.focus();
  });
  const search = searchBox("Search names, owners, columns", view.q, () => set({ q: search.value }, remember));
  const toggle = (state) => set({ state: view.state === state ? "" : state });
  const chipOf = (state) => h("button.chip", { "data-state": state, hidden: true, onclick: () => toggle(state) });
  const chips = new Map(filters.map((state) => [state, chipOf(state)]));
  const clear = h("button", { hidden: true, onclick: () => {
    search.value = "";
    set({ q: "", state: "", focus: "", way: "", group: "" });
    diagram.focus();
  } }, "Clear filters");
  const ungroup = h("button", { hidden: true, onclick: () => set({ all: view.all ? "" : "1" }) });
  const [summary, cover, panel] = [h("span.muted.summary"), h("div.cover", loading()), h("aside.panel", { "aria-label": "The selected node", hidden: true })];
  const zoom = (text, label, onclick) => h("button", { "aria-label": label, title: label, onclick }, text);
  fill(root,
    heading("Graph", search, h("span.chips", { role: "group", "aria-label": "Filter by state" }, [...chips.values()]), summary, clear, ungroup,
      h("span.zoom", legend(),
        zoom("−", "Zoom out", () => diagram.zoomBy(0.8)),
        zoom("+", "Zoom in", () => diagram.zoomBy(1.25)),
        zoom("Fit", "Fit to the width", () => diagram.fit()))),
    h("div.stage", h("div.canvas", diagram.element, cover), panel));

  const close = () => {
    const id = view.node;
    select("");
    diagram.focus(id);
  };
  root.onkeydown = (event) => {
    if (event.key === "Escape" && view.node && event.target !== search) close();
    if (event.key === "Enter" && event.target === search) {
      event.preventDefault();
      diagram.focus();
    }
  };
  const focusOn = (way) => {
    search.value = "";
    set({ focus: view.node, way, q: "", state: "", group: "" });
  };

  let described;
  function showPanel() {
    const node = live.nodes.get(view.node);
    panel.hidden = !node;
    const put = described === node?.id ? refresh : fill;
    if (node) put(panel, describe(node, { close, focusOn, href: (id) => link("graph", { focus: id, node: id }) }));
    described = node?.id;
  }

  function draw(fit) {
    showPanel();
    const all = [...live.nodes.values()].filter((node) => !isTable(node) || node.part || node.outputs.length);
    const [near, matches] = [view.focus && around(view.focus, view.way), matcher(view.q ?? "")];
    const found = all
      .filter((node) => (!near || near.has(node.id)) && (!view.group || groupOf(node) === view.group))
      .filter((node) => matches(node.name, node.owner, node.columns, node.fields));
    const byState = Map.groupBy(found, healthOf);
    const allHealthy = all.every((node) => ["healthy", "untracked"].includes(healthOf(node)));
    for (const [state, chip] of chips) {
      const hidden = !byState.has(state) && view.state !== state && document.activeElement !== chip;
      const textContent = state === "healthy" && allHealthy ? "all healthy" : `${state} ${number(byState.get(state)?.length ?? 0)}`;
      Object.assign(chip, { hidden, textContent, ariaPressed: String(view.state === state) });
    }
    const shown = view.state ? (byState.get(view.state) ?? []) : found;
    const filtered = Boolean(view.q || view.state || view.focus || view.group);
    const crowded = all.length > crowd && !filtered;
    clear.hidden = !filtered;
    Object.assign(ungroup, { hidden: !crowded, textContent: view.all ? "Group by dataset" : "Show every node" });
    const scope = near ? ` ${{ up: "upstream of", down: "downstream of" }[view.way] ?? "around"} ${nameOf(view.focus)}` : view.group ? ` in ${nameOf(view.group)}` : "";
    summary.textContent = (filtered ? `${number(shown.length)} of ` : "") + count(all.length, "node") + scope;
    diagram.show(crowded && !view.all ? grouped(all) : shown.map(drawn), { fit, selected: view.node });
    if (fit) diagram.reveal(view.node);
    fill(cover, shown.length === 0 && (all.length ? empty("Nothing matches") : empty("This project is empty", "Add a source to sluice.yaml, or a file to topics/ or models/.")));
  }

  let first = true;
  watch(signal, () => {
    draw(first);
    first = false;
  });
}
