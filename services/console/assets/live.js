// Keeps the project's graph and status up to date for all pages.

import { NoAnswer, call, now } from "./api.js";
import { anyLate } from "./deadline.js";
import { problem, refresh } from "./dom.js";

/** nodes is a new Map whenever the graph changes, and null at first. at is when parts was read. */
export const live = { project: "", metered: false, nodes: null, parts: new Map(), notes: [], at: 0, error: null, paused: false };

const updates = new EventTarget();
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Calls show after each refresh, until signal aborts. */
export const onRefresh = (signal, show) => updates.addEventListener("refresh", () => show(), { signal });

/** Calls show now and after each refresh, whenever the graph is known. */
export function watch(signal, show) {
  onRefresh(signal, () => live.nodes && show());
  if (live.nodes) show();
}

/** Resolves once the graph is known. */
export const ready = (signal) => live.nodes ?? new Promise((resolve) => watch(signal, resolve));

const longestRest = 15_000;
const meteredRest = 60_000;

/**
 * Runs a task now, and then again and again while the tab is visible and live. It rests four times as long as the
 * task took, so a slow server is not kept busy, and for a minute if the warehouse bills for queries. A task returns
 * its error, if it has one; a request that got no answer is soon tried again.
 */
export async function repeat(signal, rest, task) {
  while (!signal?.aborted) {
    const began = performance.now();
    const billed = !((await task()) instanceof NoAnswer) && live.metered;
    await sleep(billed ? meteredRest : Math.min(Math.max(rest, 4 * (performance.now() - began)), longestRest));
    while ((live.paused || document.hidden) && !signal?.aborted) await sleep(250);
  }
}

/** Keeps an element filled with what load gives. An error takes the place of the data, and is tried again. */
export const follow = (element, signal, rest, load) => repeat(signal, rest, async () => {
  try {
    const content = await load();
    if (!signal.aborted) refresh(element, content);
  } catch (error) {
    if (!signal.aborted) refresh(element, problem(error));
    return error;
  }
});

/** Says why what is shown may be old, or "" if it is current. */
export function doubt() {
  if (live.error) return live.error.message;
  if (anyLate()) return "Sluice does not answer, or is very slow.";
  if (live.paused) return "Refreshing is paused.";
  const overdue = live.at && now() - live.at > (live.metered ? meteredRest : longestRest) + 15_000;
  return overdue ? "Catching up." : "";
}

export const waitingLetters = () => [...live.parts.values()].reduce((sum, part) => sum + (part.dead_letters ?? 0), 0);

/** Gives a node to each part of the status that the project does not declare, such as an outbox's stray letters. */
function undeclared(nodes) {
  const drawn = new Set(nodes.map((node) => node.part));
  return [...live.parts]
    .filter(([id]) => !drawn.has(id))
    .map(([id, { kind, name }]) => ({ id, part: id, kind, name, undeclared: true }));
}

/** Sets due, the time up to which a node is complete when it is on schedule. With no schedule, that is Infinity. */
function setDue(node, nodes) {
  if (node.due !== undefined) return node.due;
  node.due = node.tick ? Date.parse(node.tick) : Infinity;
  for (const id of node.inputs) {
    if (nodes.has(id)) node.due = Math.min(node.due, setDue(nodes.get(id), nodes));
  }
  return node.due;
}

let graphText = "";

function takeGraph(graph) {
  const declared = new Set(graph.nodes.map((node) => node.id));
  const all = [...graph.nodes, ...undeclared(graph.nodes).filter((node) => !declared.has(node.id))];
  const text = JSON.stringify([graph.project, graph.metered, all]);
  if (text === graphText) return;
  graphText = text;
  const nodes = new Map(all.map((node) => [node.id, { inputs: [], columns: [], fields: [], ...node, outputs: [] }]));
  for (const node of nodes.values()) {
    for (const input of node.inputs) nodes.get(input)?.outputs.push(node.id);
    setDue(node, nodes);
  }
  Object.assign(live, { project: graph.project, metered: graph.metered, nodes });
}

export function start() {
  repeat(null, 2000, async () => {
    const notes = [];
    const onNote = (text) => notes.push(text);
    const [graph, status] = await Promise.allSettled([call("console-graph", {}), call("status", {}, { onNote })]);
    if (status.value) {
      const parts = new Map(status.value.map((part) => [`${part.kind}:${part.name}`, part]));
      Object.assign(live, { parts, notes, at: now() });
    }
    if (graph.value) takeGraph(graph.value);
    live.error = graph.reason ?? status.reason ?? null;
    updates.dispatchEvent(new Event("refresh"));
    return live.error;
  });
}
