// Shows the rows of a query or a look-up.

import { now, stream, stringify } from "./api.js";
import { clipped, empty, h, note, notes, table } from "./dom.js";
import { instant, number } from "./format.js";

const mostRows = 1000;
const mostCells = 50_000;
const numeric = ["INT64", "FLOAT64", "NUMERIC", "BIGNUMERIC"];

/** Reads rows up to the limit, and there ends the operation. */
export async function readRows(op, request, signal) {
  const result = { columns: null, rows: [], notes: [], more: false };
  const options = { signal, unbounded: op === "query", onNote: (text) => result.notes.push(text) };
  for await (const batch of stream(op, request, options)) {
    result.columns ??= batch.columns ?? [];
    result.rows = result.rows.concat(batch.rows ?? []);
    const most = Math.min(mostRows, Math.ceil(mostCells / result.columns.length));
    result.more = result.rows.length > most;
    if (result.more) {
      result.rows.length = most;
      break;
    }
  }
  return { ...result, at: now() };
}

const spell = (value) => (typeof value === "string" ? value : stringify(value));

const cell = (value) => (value === null ? h("span.null", "NULL") : clipped(spell(value)));

/** Spells a cell for pasting into a spreadsheet, with the apostrophe that a downloaded CSV has. */
function pasted(value, kind) {
  let text = value === null ? "" : spell(value);
  const isNumber = numeric.includes(kind) && /^-?\d/.test(text);
  if (!isNumber && /^(['\t\r\n]|[\s\p{C}]*[=+\-@＝＋－＠])/u.test(text)) text = `'${text}`;
  return /["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Copies a selection of several cells by their whole values, however much of them shows. */
function copy(event, { columns, rows }) {
  const selection = getSelection();
  const lines = [...event.currentTarget.querySelectorAll("tr")].map((tr, row) => {
    const selected = [...tr.cells].filter((td) => selection.containsNode(td, true));
    return selected.map(({ cellIndex: i }) => (row ? pasted(rows[row - 1][i], columns[i].type.kind) : pasted(columns[i].name)));
  });
  if (lines.flat().length < 2) return;
  event.preventDefault();
  event.clipboardData.setData("text/plain", lines.filter((line) => line.length).map((line) => line.join("\t")).join("\n"));
}

/** Says when the rows were read, since they do not refresh. */
export function showRows(label, result) {
  const { columns, rows, more, at } = result;
  const titles = columns.map(({ name, type }) => ({ title: [name, h("small", type.kind)], right: numeric.includes(type.kind) }));
  return h("div.rows", { oncopy: (event) => copy(event, result) },
    notes(result.notes),
    more && note(`These are the first ${number(rows.length)} rows. A download or the command line gives them all.`),
    rows.length ? table(label, titles, rows.map((row) => row.map(cell))) : empty("No rows"),
    h("small.read-at", `Read at ${instant(at)} UTC`));
}
