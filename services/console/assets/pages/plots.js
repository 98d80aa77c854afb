// Plots what a model's runs cost, and how fresh each left its table.

import { empty, h } from "../dom.js";
import { bytes, count, duration, instant, number } from "../format.js";

const seconds = (n) => duration(1000 * n);

const measures = [
  { field: "seconds", title: "Time taken", spell: seconds },
  { field: "rows_read", title: "Rows read", spell: number },
  { field: "bytes_billed", title: "Bytes billed", spell: bytes },
  { field: "freshness_seconds", title: "Freshness", spell: seconds },
];

/** Draws a column for each run, from zero. A run without the figure leaves a gap, so that all plots line up. */
function plot(runs, { field, title, spell }) {
  const values = runs.filter((run) => field in run).map((run) => Number(run[field]));
  if (values.length === 0) return null;
  const sorted = values.toSorted((a, b) => a - b);
  const [highest, median] = [sorted.at(-1), sorted[Math.floor(sorted.length / 2)]];
  const summary = `latest ${spell(values.at(-1))}, median ${spell(median)}`;
  const column = (run) => {
    if (!(field in run)) return h("span", { "data-key": run.id });
    const value = Number(run[field]);
    const tip = `${instant(run.finished_at)} UTC, ${run.failed ? "failed" : run.mode}: ${spell(value)}`;
    const bar = h("i", { "data-tone": run.failed ? "failed" : "done", style: { height: `${(100 * value) / (highest || 1)}%` } });
    return h("span", { "data-key": run.id, title: tip }, bar);
  };
  const label = `${title} of ${count(values.length, "run")}: ${summary}, highest ${spell(highest)}`;
  return h("figure.plot", { "data-key": field },
    h("figcaption", h("strong", title), " ", h("span.muted", summary)),
    h("div.scale", h("span", spell(highest)), h("span", "0")),
    h("div.columns", { role: "img", "aria-label": label }, runs.map(column)),
    h("div.axis", [runs[0], runs.at(-1)].map((run) => h("span", instant(run.finished_at).slice(5)))));
}

export function plots(runs) {
  if (runs.length === 0) return empty("It has not run yet");
  return [
    h("div.plots", measures.map((measure) => plot(runs, measure))),
    h("small",
      `The newest ${count(runs.length, "run")}, in order, with failures in red. `,
      "Freshness is the age of the newest data that a run took in, when it ended."),
  ];
}
