// Looks up entities in the feature store, as a serving client would.

import { empty, facts, fill, h, heading, link, loading, problem, refresh, remember } from "../dom.js";
import { standing } from "../health.js";
import { live, watch } from "../live.js";
import { readRows, showRows } from "../rows.js";

const allExports = () => [...live.nodes.values()]
  .filter((node) => node.kind === "export" && !node.undeclared)
  .sort((a, b) => a.name.localeCompare(b.name));

function describe(node) {
  const [input] = node.inputs;
  const from = h("a", { href: link("graph", { focus: node.id, node: input }) }, live.nodes.get(input)?.name);
  return facts(["State", standing(node)], ["From", from], ["Features", node.columns.join(", ")]);
}

export default function features(root, view, signal) {
  const choice = h("select", { "aria-label": "Export", onchange: choose });
  const keys = h("textarea", { id: "keys", rows: 3, required: true, spellcheck: "false", "data-search": true }, view.keys);
  const submit = h("button.primary", "Look up");
  const [label, about, cover] = [h("label", { for: "keys" }), h("div"), h("div", loading())];
  const result = h("div.card.result", { hidden: true }, empty("The rows appear here"));
  const form = h("form", { onsubmit: lookUp }, h("label", "Export", choice), label, keys,
    h("div.actions", submit, h("span.muted", h("kbd", "Ctrl"), " ", h("kbd", "Enter"))));
  const card = h("div.card.pair", { hidden: true }, form, about);
  let asking = new AbortController();
  let linked = Boolean(view.keys);

  function choose() {
    asking.abort();
    linked = false;
    remember("features", Object.assign(view, { name: choice.value }));
    fill(result, empty("The rows appear here"));
    draw();
  }

  async function lookUp(event) {
    event?.preventDefault();
    asking.abort();
    asking = new AbortController();
    const until = AbortSignal.any([signal, asking.signal]);
    const request = { name: view.name, keys: keys.disabled ? [] : keys.value.split("\n").filter(Boolean) };
    remember("features", Object.assign(view, { keys: keys.value }));
    fill(result, loading());
    const content = await readRows("features", request, until).then((rows) => showRows("Features", rows), problem);
    if (!until.aborted) fill(result, content);
  }

  function draw() {
    const exports = allExports();
    view.name ||= exports[0]?.name;
    const node = exports.find(({ name }) => name === view.name);
    const hint = ["Add ", h("code", "export: {key: COLUMN}"), " to a model to serve its rows as features."];
    refresh(cover,
      view.name && !node && problem(`There is no such export: ${view.name}`),
      exports.length === 0 && h("div.card", empty("Nothing is exported", hint)));
    card.hidden = exports.length === 0;
    result.hidden = !node;
    submit.disabled = !node;
    refresh(choice, exports.map(({ name }) => h("option", { value: name, "data-key": name }, name)));
    if (choice.value !== view.name) choice.value = view.name;
    keys.disabled = Boolean(node) && !node.key?.length;
    refresh(label, keys.disabled ? "A table of one row, with no key" : ["Keys, one on each line: ", h("code", node?.key.join(","))]);
    refresh(about, node && describe(node));
    if (node && linked) {
      linked = false;
      lookUp();
    }
  }

  keys.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) submit.click();
  };
  fill(root, heading("Features", h("span.muted", "What the store serves for some keys.")), cover, card, result);
  watch(signal, draw);
}
