// Draws lanes of bars over time. Each lane is one stop for Tab, and the arrow keys move along it.

import { h, link, refresh } from "../dom.js";
import { boundary, count, instant, number } from "../format.js";

const percent = (fraction) => `${100 * fraction}%`;

function summary(model, bar, spell) {
  const failed = bar.failed > 0 ? `, ${number(bar.failed)} failed${bar.mended ? ", then mended" : ""}` : "";
  return `${model}, ${spell(bar.start)} to ${spell(bar.end)}: ${count(bar.runs, "run")}${failed}; ${count(bar.rows_added, "row")} added, ${number(bar.rows_removed)} removed`;
}

function move(event) {
  const [bar, lane] = [event.target, event.currentTarget];
  const ways = { ArrowLeft: bar.previousSibling, ArrowRight: bar.nextSibling, Home: lane.firstChild, End: lane.lastChild };
  if (!(event.key in ways)) return;
  event.preventDefault();
  ways[event.key]?.focus();
}

function setStop({ target, currentTarget }) {
  for (const bar of currentTarget.children) bar.tabIndex = bar === target ? 0 : -1;
}

/** Is the bar that the user has chosen in a chart. It outlasts a refresh, which brings its figures up to date. */
export class Choice {
  key = null;
  start = null;
  details = null;
}

/** place gives a bar's start and end as fractions of the lane, tone its colour, and span what tells it from the others. */
function lane({ model, bars }, choice, { spell, place, tone, span }) {
  const buttons = bars.map((bar, i) => {
    const [text, [from, to], key] = [summary(model, bar, spell), place(bar), `${model} ${span(bar)}`];
    const details = () => [h("p", text), bar.error && h("p.problem", bar.error)];
    if (key === choice.key) choice.details = details();
    const tell = ({ currentTarget }) => {
      if (key !== choice.key) Object.assign(choice, { key, start: bar.start });
      refresh(currentTarget.closest(".lanes").nextSibling, details());
    };
    const style = { left: percent(from), width: percent(to - from), zIndex: bars.length - i + (tone(bar) === "failed" ? bars.length : 0) };
    return h("button.bar", {
      "aria-label": text, title: text, "data-key": key, "data-tone": tone(bar),
      tabindex: -1, style, onfocus: tell, onclick: tell,
    });
  });
  const chosen = buttons.find((button) => button.dataset.key === choice.key);
  (chosen ?? buttons.findLast((button) => button.dataset.tone === "failed") ?? buttons.at(-1)).tabIndex = 0;
  return [
    h("a.label", { href: link("runs", { q: model }), "data-key": model }, model),
    h("div.lane", { role: "group", "aria-label": model, "data-key": model, onkeydown: move, onfocusin: setStop }, buttons),
  ];
}

const axis = (labels) => [h("span"), h("div.axis", labels.map((label) => h("span", label)))];
const failedFirst = (lanes) => lanes.toSorted((a, b) => b.bars.some((bar) => bar.failed) - a.bars.some((bar) => bar.failed));

function chart(legend, choice, rows) {
  choice.details = h("p.muted", "Choose a bar for its figures and its error."); // unless a lane has the chosen one
  const lanes = h("div.lanes", rows());
  const tones = legend.map(([tone, text]) => h("span", { "data-tone": tone }, text));
  return [h("p.legend", tones), lanes, h("div.readout", { "aria-live": "polite" }, choice.details)];
}

/** Draws runs by when they ran, on one axis. */
export function runLanes(timeline, choice) {
  const from = Date.parse(timeline.from);
  const length = Math.max(Date.parse(timeline.to) - from, 1);
  const place = (bar) => [bar.start, bar.end].map((time) => Math.min((Date.parse(time) - from) / length, 1));
  const tone = (bar) => (bar.failed ? "failed" : "done");
  // As the timeline grows, bars merge. The one that takes in the chosen bar takes its place, and so keeps the focus.
  const chosen = Date.parse(choice.start);
  const span = (bar) => (Date.parse(bar.start) <= chosen && chosen < Date.parse(bar.end) ? choice.start : bar.start);
  const ticks = [0, 1, 2, 3, 4].map((i) => instant(from + (length * i) / 4).slice(...(length < 864e5 ? [11] : [5, 16])));
  return chart([["done", "succeeded"], ["failed", "failed"]], choice, () => [
    failedFirst(timeline.runs).map((runs) => lane(runs, choice, { spell: instant, place, tone, span })),
    axis(ticks),
  ]);
}

/** Draws windows by the time that they cover, each model on its own axis. Of two that overlap, the one that ends first is on top. */
export function windowLanes(timeline, choice) {
  const legend = [["done", "ran once"], ["again", "ran again"], ["failed", "failed"]];
  return chart(legend, choice, () => failedFirst(timeline.windows).map((windows) => {
    const { bars } = windows;
    const from = Math.min(...bars.map((bar) => Date.parse(bar.start)));
    const at = (time) => (Date.parse(time) - from) / Math.max(Date.parse(bars.at(-1).end) - from, 1);
    const place = (bar) => [at(bar.start), at(bar.end)];
    const within = (bar, other) => other !== bar && at(other.start) <= at(bar.start) && at(bar.end) <= at(other.end);
    const tone = (bar) => (bar.failed && !bar.mended ? "failed" : bar.runs > 1 || bar.failed || bars.some((other) => within(bar, other)) ? "again" : "done");
    const span = (bar) => `${bar.start} ${bar.end}`;
    return [lane(windows, choice, { spell: boundary, place, tone, span }), axis([boundary(from), boundary(bars.at(-1).end)])];
  }));
}
