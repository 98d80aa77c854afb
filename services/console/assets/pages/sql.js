// A box for one query. The server runs nothing but queries.

import { empty, fill, h, heading, loading, note, problem, refresh, remember } from "../dom.js";
import { downloads } from "../download.js";
import { Editor } from "../editor.js";
import { count, duration } from "../format.js";
import { keep, kept } from "../kept.js";
import { readRows, showRows } from "../rows.js";

const example = "SELECT model, COUNT(*) AS runs, MAX(finished_at) AS last_run\nFROM meta.runs\nGROUP BY model\nORDER BY runs DESC";

export default function sql(root, view, signal) {
  // A query in the address is only shown: following a link must not run one.
  const editor = new Editor(view.q ?? kept("draft") ?? example);
  const { box } = editor;
  const outcome = h("span.muted.summary", { role: "status" });
  const edited = h("div.edited");
  const result = h("div.card.result", empty("The result appears here"));
  const stop = h("button", { type: "button", disabled: true, onclick: () => running.abort() }, "Stop");
  let running = new AbortController();
  let shown = null;
  let settling;

  function markEdited() {
    const differs = shown && shown.sql !== box.value;
    refresh(edited, differs && note("The query has been edited since. These rows and their downloads are of the one that ran."));
  }

  function show(rows, ...warnings) {
    shown = rows;
    fill(outcome, `${count(rows.rows.length, "row")} in ${duration(rows.took)}`);
    fill(result, edited, warnings, downloads(rows.sql), showRows("Result", rows));
    markEdited();
  }

  function saveDraft() {
    if (signal.aborted) return;
    keep("draft", box.value);
    markEdited();
    remember("sql", { q: box.value });
  }

  async function run(event) {
    event.preventDefault();
    running.abort();
    running = new AbortController();
    const [mine, sql, began] = [running, box.value, performance.now()];
    saveDraft();
    keep("result", null);
    editor.clearError();
    stop.disabled = false;
    fill(outcome, "Running…");
    fill(result, loading());
    const rows = await readRows("query", { sql }, AbortSignal.any([signal, mine.signal])).catch((error) => error);
    if (mine !== running || signal.aborted) return;
    if (document.activeElement === stop) box.focus();
    stop.disabled = true;
    if (rows instanceof Error) {
      fill(outcome);
      fill(result, mine.signal.aborted ? empty("Stopped") : problem(rows));
      if (box.value === sql) editor.showError(rows.message);
      return;
    }
    Object.assign(rows, { sql, took: performance.now() - began });
    show(rows, !keep("result", rows) && note("This result is too large to last across a reload. Download it to keep it."));
  }

  box.oninput = () => {
    clearTimeout(settling);
    settling = setTimeout(saveDraft, 1000); // a browser refuses some of many quick changes to the address
    saveDraft();
  };
  box.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run(event);
  };
  const keys = h("span.muted", h("kbd", "Ctrl"), " ", h("kbd", "Enter"));
  fill(root,
    heading("SQL", h("span.muted", "One GoogleSQL query on the warehouse. It cannot write.")),
    h("form.card", { onsubmit: run }, editor.element, h("div.actions", h("button.primary", "Run"), stop, keys, outcome)),
    result);

  // Another query in the address does not get the last one's rows.
  const last = kept("result");
  if (last && [last.sql, kept("draft")].includes(box.value)) show(last);
  if (kept("draft") === box.value) saveDraft();
}
