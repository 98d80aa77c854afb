// How far the messages have moved to another store, and how each copy and verification stands.

import { call } from "../api.js";
import { badge, empty, fill, h, heading, loading, meter, note, notes, problem, section, table, tile } from "../dom.js";
import { instant, number } from "../format.js";
import { follow } from "../live.js";

const meanings = {
  old: "only the old store",
  "dual-write": "writes go to both",
  "shadow-reads": "some reads are compared",
  "new-primary": "the new store answers",
  new: "only the new store",
};

function move({ messages: m, phases, work = [] }) {
  if (!m) return empty("The messages are not moving", "To begin, set ", h("code", "messages.next_store"), " in sluice.yaml.");
  const lead = work.every((report) => report.ended) ? "Ready for " : "Some work below is unfinished. Next comes ";
  const step = (phase, i) => h(i < phases.indexOf(m.phase) ? "li.past" : "li", { "aria-current": phase === m.phase && "step" }, h("strong", phase), h("small", meanings[phase]));
  return [
    h("ol.steps", phases.map(step)),
    h("div.tiles",
      tile("Shards in this phase", `${m.moved} of ${m.shards}`), tile("Writes behind", number(m.behind)),
      tile("Reads compared", number(m.shadow_reads)), tile("Reads that differed", number(m.shadow_differences))),
    m.obstacles && [h("h3", m.next ? `Before ${m.next}` : "Still open"), m.obstacles.map(note)],
    !m.obstacles && m.next && h("p", lead, h("code", `sluice migrate phase ${m.next}`)),
  ];
}

function outcome(report) {
  if (report.stuck) return "stuck";
  if (report.differing > 0) return "different";
  if (report.refused > 0) return "held";
  return report.ended ? "equal" : "unfinished";
}

function work(reports) {
  if (!reports) return empty("No copy has begun here", h("code", "sluice migrate copy"), " keeps its progress in sluice-migrate.db, in the project's folder.");
  const figure = (title) => ({ title, right: true });
  const columns = ["Started (UTC)", "Work", "Table", "Progress", figure("Rows"), figure("Compared"), figure("Repaired"), figure("Different"), "Outcome"];
  return [
    table("Copies and verifications", columns, reports.map((r) => [
      h("time", instant(r.started)),
      r.share === "1/1" ? r.work : `${r.work} ${r.share}`,
      [r.table, h("small", `to ${r.target}`)],
      h("span.progress", meter(`${r.work} of ${r.table}`, r.fraction), `${number(Math.floor(1000 * r.fraction) / 10)}%`),
      ...[r.rows, r.compared, r.repaired, r.differing].map(number),
      badge(outcome(r)),
    ])),
    reports.map((r) => [
      notes((r.examples ?? []).map((example) => `${r.table}: ${example}`)),
      r.stuck?.map((s) => problem(`${r.table}: the tokens after ${s.after_token} up to ${s.to_token} cannot be read from ${s.cause}\nOn the ${s.cluster}'s nodes, run: ${s.remedy}`)),
    ]),
  ];
}

export default function migration(root, _, signal) {
  const body = h("div.stack", loading());
  fill(root, heading("Migration", h("span.muted", "Moving CQL tables to another cluster.")), body);
  follow(body, signal, 2000, async () => {
    const all = await call("console-migration", {}, { signal });
    return [
      section("Messages", all.messages_error ? problem(all.messages_error) : move(all)),
      section("Copies and verifications", all.work_error ? problem(all.work_error) : work(all.work)),
    ];
  });
}
