// All that leads to and from one column.

import { call } from "../api.js";
import { Diagram } from "../diagram.js";
import { empty, fill, h, link, loading } from "../dom.js";
import { follow, live } from "../live.js";

export const spell = ({ table, column }) => `${table}.${column}`;

function readEdges(own, signal) {
  const node = live.nodes.get(`table:${own.table}`);
  const inGraph = node && (node.inputs.length || node.outputs.length);
  return inGraph ? call("console-lineage", { name: spell(own) }, { signal }) : [];
}

export function showLineage(element, own, signal) {
  let columns = new Map();
  const diagram = new Diagram(`The lineage of ${own.column}`, (id) => (location.hash = link("catalogue", columns.get(id))));
  const message = h("div", loading());
  fill(element, message);
  follow(message, signal, 5000, async () => {
    let edges = [];
    try {
      edges = await readEdges(own, signal);
    } finally {
      if (edges.length === 0) diagram.element.remove();
    }
    if (edges.length === 0) return empty(`No model computes or passes on ${own.column}`);
    if (signal.aborted) return null;
    columns = new Map(edges.flatMap((edge) => [edge.from, edge.to]).map((name) => [spell(name), name]));
    const into = Map.groupBy(edges, (edge) => spell(edge.to));
    const inputs = (id) => (into.get(id) ?? []).map((edge) => spell(edge.from));
    const nodes = [...columns].map(([id, name]) => ({ id, title: name.column, caption: name.table, inputs: inputs(id) }));
    const first = !diagram.element.isConnected;
    if (first) element.append(diagram.element);
    diagram.show(nodes, { fit: first, selected: spell(own) });
    if (first) diagram.reveal(spell(own));
    return null;
  });
}
