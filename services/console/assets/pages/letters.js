// The events that could not be loaded, by topic, with their causes.

import { call, stream } from "../api.js";
import { clipped, empty, fill, h, heading, link, loading, table } from "../dom.js";
import { count, instant } from "../format.js";
import { follow, live, ready } from "../live.js";

const most = 100;

/** Spells bytes as text, with an escape for each that is not printable. */
function printable(base64) {
  if (base64 == null) return h("span.null", "NULL");
  const raw = atob(base64);
  const hex = (c) => `\\x${c.charCodeAt(0).toString(16).padStart(2, "0")}`;
  const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(Uint8Array.from(raw, (c) => c.charCodeAt(0)));
  return h("code", clipped(text.includes("\ufffd") ? raw.replace(/[^ -~]|\\/g, hex) : text.replace(/[\0-\x1f\x7f\\]/g, hex), 200));
}

/** Quotes a name for a shell, since an outbox's row can name any topic. */
const shellWord = (name) => (/^\w[\w.-]*$/.test(name) ? name : `-- '${name.replaceAll("'", "'\\''")}'`);

/** Counts a topic's letters. The status has those of a loaded topic, and the others are all an outbox's. */
async function total(name, letters, signal) {
  if (letters.length <= most) return letters.length;
  const part = live.parts.get(`topic:${name}`);
  const counted = part ? part.dead_letters : (await call("console-outbox", {}, { signal }))[name];
  return counted > most ? counted : null; // the status may be a moment behind
}

async function topic(name, letters, signal) {
  const all = await total(name, letters, signal);
  const size = all ? count(all, "letter") : `more than ${most} letters`;
  const command = (verb) => h("code", `sluice dead-letters ${verb} ${shellWord(name)}`);
  const mend = live.parts.has(`topic:${name}`) ? "Mend the cause" : "The project loads no such topic. Add it";
  return h("section.card", { "data-key": name },
    h("h2", name, h("span.muted", ` · ${size}`, letters.length > most && `, of which these are the first ${most}`)),
    h("p.muted", `${mend} and run `, command("replay"), ", or give them up with ", command("dismiss"), "."),
    table(`Dead letters of ${name}`, ["Logged (UTC)", { title: "Partition", right: true }, { title: "Offset", right: true }, "Cause", "Key", "Value"],
      letters.slice(0, most).map((l) => [h("time", instant(l.logged_at)), String(l.partition), String(l.offset), clipped(l.cause), printable(l.key), printable(l.value)])));
}

export default function letters(root, view, signal) {
  const body = h("div.stack", loading());
  fill(root, heading("Dead letters", h("span.muted", "Events that could not be loaded. None is lost."), view.topic && h("a.button", { href: link("letters") }, "All topics")), body);
  follow(body, signal, 5000, async () => {
    const request = { name: view.topic ?? "", limit: most + 1 };
    const all = await Array.fromAsync(stream("dead-letters", request, { signal }));
    if (all.length === 0) return h("div.card", empty("No dead letters wait", view.topic && `in ${view.topic}`));
    await ready(signal);
    const byTopic = Map.groupBy(all, (letter) => letter.topic);
    return Promise.all([...byTopic].map(([name, letters]) => topic(name, letters, signal)));
  });
}
