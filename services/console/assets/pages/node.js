// The panel that tells all about one node of the graph.

import { clipped, facts, h, link, meter } from "../dom.js";
import { duration, instant, number } from "../format.js";
import { causeOf, healthOf, lettersOf, partOf, standing } from "../health.js";
import { live } from "../live.js";

const mostNeighbours = 12;

function neighbours(title, ids, href) {
  const items = ids.slice(0, mostNeighbours).map((id) => h("li", h("a", { href: href(id) }, live.nodes.get(id).name)));
  return ids.length > 0 && [h("h3", title), h("ul", items, ids.length > items.length && h("li.muted", `and ${number(ids.length - items.length)} more`))];
}

/** Lists where a node's trouble begins, whom to ask there, and what to do. */
function trouble(node, href) {
  const cause = causeOf(node);
  const next = partOf(node)?.next;
  const elsewhere = cause !== node && !["healthy", "untracked"].includes(healthOf(node));
  const broken = cause.file && healthOf(cause) === "failing";
  return [
    ["Cause", elsewhere && h("a.cause", { href: href(cause.id) }, `${cause.kind} ${cause.name}`)],
    ["Cause's owner", elsewhere && (cause.owner ?? "none is named")],
    ["Mend", broken && [h("a", { href: link("catalogue", { table: cause.name }) }, cause.file), ", or the data that it reads"]],
    [broken ? "Then" : "Try", next && h("code", next)],
  ];
}

export function describe(node, { close, focusOn, href }) {
  const part = partOf(node) ?? {};
  const go = (page, params, text) => h("a.button", { href: link(page, params) }, text);
  const pages = [
    node.id.startsWith("table:") && go("catalogue", { table: node.name }, "Catalogue"),
    node.kind === "model" && go("runs", { q: node.name }, "Runs"),
    node.kind === "export" && !node.undeclared && go("features", { name: node.name }, "Features"),
    node.kind === "topic" && node.part && !node.undeclared && go("letters", { topic: node.name }, "Dead letters"),
    node.kind === "outbox" && go("letters", {}, "Dead letters"),
    node.kind === "service" && go("channels", {}, "Channels"),
  ].filter(Boolean);
  return [
    h("h2", node.name),
    h("p", h("span.muted", node.kind), " ", standing(node)),
    node.description && h("p", node.description),
    part.detail && h(["failing", "held"].includes(part.state) ? "p.problem" : "p.note", clipped(part.detail, 600)),
    part.snapshots?.filter((s) => s.estimate > 0).map((s) => h("label", s.table, meter(s.table, s.rows / s.estimate))),
    facts(
      ["Complete to", part.complete && `${instant(part.complete)} UTC`],
      ["In Kafka", part.behind > 0 && `${number(part.behind)} waiting`],
      ["Served after", part.freshness_seconds && duration(1000 * part.freshness_seconds)],
      ["Schedule", node.schedule && h("code", node.schedule)],
      ["Dead letters", lettersOf(node) > 0 && number(lettersOf(node))],
      ["Owner", node.owner ?? live.nodes.get(node.part)?.owner],
      ...trouble(node, href),
    ),
    h("h3", "Show only"),
    h("div.actions", [["up", "Upstream"], ["down", "Downstream"], ["", "Both"]].map(([way, text]) => h("button", { onclick: () => focusOn(way) }, text))),
    pages.length > 0 && [h("h3", "Open"), h("div.actions", pages)],
    neighbours("Reads", node.inputs, href),
    neighbours("Feeds", node.outputs, href),
    h("button.quiet.close", { "aria-label": "Close", onclick: close }, "×"),
  ];
}
