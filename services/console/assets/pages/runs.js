// Models' runs and windows on a timeline, and the newest runs with their errors.

import { call } from "../api.js";
import { badge, clipped, empty, fill, h, heading, link, loading, menu, remember, searchBox, section, table } from "../dom.js";
import { boundary, duration, instant, number } from "../format.js";
import { follow, live, ready } from "../live.js";
import { Choice, runLanes, windowLanes } from "./lanes.js";

const spans = [["300", "Last 5 minutes"], ["3600", "Last hour"], ["86400", "Last day"], ["604800", "Last week"], ["2592000", "Last 30 days"]];
const mostListed = 50;

function list(runs, failed) {
  if (runs.length === 0) return empty(failed ? "No failed runs" : "No runs");
  const figure = (title) => ({ title, right: true });
  return table("Newest runs", ["Ended (UTC)", "Model", "Status", figure("Took"), figure("Added"), figure("Removed"), "Why"], runs.map((run) => [
    h("time", instant(run.finished_at)),
    h("a", { href: link("catalogue", { table: run.model }) }, run.model),
    badge(run.status),
    duration(Date.parse(run.finished_at) - Date.parse(run.started_at)),
    number(run.rows_added),
    number(run.rows_removed),
    [
      run.window_start ? `${boundary(run.window_start)} to ${boundary(run.window_end)}` : run.mode, h("span.muted", ` · ${run.reason}`),
      run.error && h("p.problem", clipped(run.error)),
    ],
  ]));
}

export default async function runs(root, view, signal) {
  if (!spans.some(([seconds]) => seconds === view.seconds)) view.seconds = "3600";
  const body = h("div.stack", loading());
  const choices = { run: new Choice(), window: new Choice() };

  async function load(signal) {
    const match = (view.q ?? "").trim();
    const exact = live.nodes.get(`table:${match}`)?.kind === "model";
    const [chart, records] = await Promise.all([
      call("console-timeline", { seconds: Number(view.seconds), match, exact }, { signal }),
      call("runs", { [exact ? "model" : "search"]: match, failed: Boolean(view.failed), limit: mostListed }, { signal }),
    ]);
    const rest = chart.models > chart.runs.length && h("p.muted", `${chart.runs.length} of ${number(chart.models)} models, those with failures first. Search for others.`);
    const noWindows = empty("No windows have run", "A model has windows if its query uses @window_start or @window_end.");
    const timeline = chart.runs.length ? [rest, runLanes(chart, choices.run)] : empty("No runs in this time");
    return [
      section("Timeline (UTC)", h("div.timeline", timeline)),
      section("Windows", h("div.windows", chart.windows.length ? windowLanes(chart, choices.window) : noWindows)),
      section("Newest runs", h("div.newest", list(records, view.failed))),
    ];
  }

  let following = new AbortController();
  async function filter(changes, delay = 0) {
    remember("runs", Object.assign(view, changes));
    following.abort();
    following = new AbortController();
    const until = AbortSignal.any([signal, following.signal]);
    fill(body, loading());
    await Promise.all([ready(until), new Promise((resolve) => setTimeout(resolve, delay))]);
    follow(body, until, 3000, () => load(until));
  }

  const onlyFailures = (event) => filter({ failed: event.target.checked ? "1" : "" });
  fill(root,
    heading("Runs",
      searchBox("Search models", view.q, (event) => filter({ q: event.target.value }, 300)),
      menu("Time", spans, view.seconds, (event) => filter({ seconds: event.target.value })),
      h("label.check", h("input", { type: "checkbox", checked: Boolean(view.failed), onchange: onlyFailures }), "List only failures")),
    body);
  filter({});
}
