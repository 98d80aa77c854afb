// One table of the catalogue: its schema, its columns' lineage, some rows, and a model's runs and query.

import { call } from "../api.js";
import { empty, facts, fill, h, link, loading, problem, refresh, remember, section, table } from "../dom.js";
import { standing } from "../health.js";
import { follow, live, watch } from "../live.js";
import { readRows, showRows } from "../rows.js";
import { showLineage, spell } from "./lineage.js";
import { plots } from "./plots.js";

function summary(name, card) {
  const node = live.nodes.get(`table:${name}`) ?? {};
  const go = (page, params, text) => h("a.button", { href: link(page, params) }, text);
  return [
    h("div.heading", h("h2.name", name), node.part && standing(node), h("span.actions",
      node.part && go("graph", { focus: node.id, node: node.id }, "Graph"),
      node.kind === "model" && go("runs", { q: name }, "Runs"),
      card.sample && go("sql", { q: card.sample }, "Query"))),
    node.description && h("p", node.description),
    node.owner && h("p.muted", `Owner: ${node.owner}`),
  ];
}

function schema(columns, traced, onPick) {
  if (columns.length === 0) return empty("Its columns are not known yet", "They will be once its sources have been captured.");
  const described = columns.some((c) => c.description);
  const button = (name) => h("button.quiet.column",
    { title: "Show its lineage", "aria-pressed": String(name === traced), onclick: () => onPick(name) }, name);
  const rows = columns.map((c) => [
    button(c.name),
    [h("code", c.type), [c.key && "key", c.required && "required", c.pii && "personal"].map((tag) => tag && h("span.tag", tag))],
    c.from?.map((name) => h("a.origin", { href: link("catalogue", name) }, spell(name))),
    ...(described ? [c.description] : []),
  ]);
  return table("Schema", ["Column", "Type", "Computed from", ...(described ? ["Description"] : [])], rows);
}

function showSample(element, card, signal) {
  const personal = card.columns.filter((c) => c.pii).map((c) => c.name);
  const rows = h("div.sample");
  async function read() {
    fill(rows, loading());
    const content = await readRows("query", { sql: card.sample }, signal).then((all) => showRows("Sample rows", all), problem);
    fill(rows, content, h("button.quiet", { onclick: read }, "Read again"));
  }
  if (!card.sample) fill(rows, empty("Nothing to show", personal.length ? "It has no other columns yet." : "The table is not in the warehouse yet."));
  else if (live.metered) fill(rows, empty("The warehouse bills for reading the whole table", h("button", { onclick: read }, "Read a sample")));
  else read();
  const omitted = personal.length > 0 && h("p.muted", `Personal columns are left out: ${personal.join(", ")}.`);
  fill(element, h("h2", "Sample rows"), omitted, rows);
}

function definition({ file, query, explanation: e }) {
  const effects = (e?.inputs ?? []).map((input) => [input.table, input.effect]);
  return query && section("Definition",
    facts(["File", h("code", file)], ["Updates", e && `${e.updates}: ${e.how}`], ["Runs", e?.runs], ...effects),
    h("pre", query.trim()));
}

/** Returns a function that starts a task anew whenever its key changes, and aborts the one before. */
function restarter(signal) {
  let [last, running] = [undefined, new AbortController()];
  return (key, task) => {
    if (key === last) return;
    running.abort();
    [last, running] = [key, new AbortController()];
    task(AbortSignal.any([signal, running.signal]));
  };
}

export function showTable(element, view, signal) {
  const name = view.table;
  const [head, sample] = [h("section.card"), h("section.card")];
  const [columns, title, source] = [h("div"), h("span"), h("div")];
  const [costs, lineage] = [h("div.stack", loading()), h("div.lineage")];
  const [costsCard, lineageCard] = [section("Cost and freshness of runs", costs), section(title, lineage)];
  const message = h("div", loading());
  const body = h("div.stack", { hidden: true }, head, costsCard, section("Schema", columns), lineageCard, sample, source);
  const [plotting, tracing, sampling] = [restarter(signal), restarter(signal), restarter(signal)];
  let card = null;

  function pick(column) {
    remember("catalogue", Object.assign(view, { column }));
    draw();
    lineage.scrollIntoView({ block: "nearest" });
  }

  function draw() {
    if (signal.aborted) return;
    body.hidden = !card;
    const isModel = Boolean(card) && live.nodes.get(`table:${name}`)?.kind === "model";
    const column = (card?.columns.find((c) => c.name === view.column) ?? card?.columns[0])?.name;
    const readCosts = async (until) => plots(await call("console-costs", { name }, { signal: until }));
    costsCard.hidden = !isModel;
    lineageCard.hidden = !column;
    plotting(isModel, (until) => isModel && follow(costs, until, 5000, () => readCosts(until)));
    tracing(column, (until) => column && showLineage(lineage, { table: name, column }, until));
    sampling(JSON.stringify([card?.sample, card?.columns]), (until) => card && showSample(sample, card, until));
    if (!card) return;
    refresh(head, summary(name, card));
    refresh(columns, schema(card.columns, column, pick));
    refresh(title, "Lineage of ", h("code", column));
    refresh(source, definition(card));
  }

  fill(element, message, body);
  watch(signal, draw);
  follow(message, signal, 5000, async () => {
    try {
      card = await call("console-table", { name }, { signal });
    } catch (error) {
      card = null;
      throw error;
    } finally {
      draw();
    }
  });
}
