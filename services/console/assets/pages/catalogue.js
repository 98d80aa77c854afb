// A searchable list of the tables, beside the chosen one.

import { empty, fill, h, heading, link, loading, refresh, remember, searchBox } from "../dom.js";
import { count, matcher, number } from "../format.js";
import { live, watch } from "../live.js";
import { showTable } from "./table.js";

const mostListed = 200;

export default function catalogue(root, view, signal) {
  const search = searchBox("Search tables, columns, descriptions", view.q, () => {
    remember("catalogue", Object.assign(view, { q: search.value }));
    if (live.nodes) list();
  });
  const [summary, index, detail] = [h("span.muted.summary"), h("nav.index.card", { "aria-label": "Tables" }), h("div.detail", loading())];
  fill(root, heading("Catalogue", search, summary), h("div.split", index, detail));

  // The list is one stop for Tab, and the arrow keys move within it.
  const setStop = (stop) => index.querySelectorAll("a").forEach((a) => (a.tabIndex = a === stop ? 0 : -1));
  index.addEventListener("focusin", (event) => setStop(event.target));
  index.onkeydown = search.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: event.target === search && 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const links = [...index.querySelectorAll("a")];
    links[links.indexOf(event.target) + step]?.focus();
  };

  let reading = new AbortController();
  function open(table, column) {
    remember("catalogue", Object.assign(view, { table, column }));
    for (const a of index.querySelectorAll("a")) a.ariaCurrent = a.dataset.key === table ? "true" : null;
    reading.abort();
    reading = new AbortController();
    detail.scrollTo(0, 0);
    showTable(detail, view, AbortSignal.any([signal, reading.signal]));
  }

  const tables = () => [...live.nodes.values()].filter((node) => node.id.startsWith("table:"));

  function list() {
    const matches = matcher(view.q ?? "");
    const found = tables().filter((node) => matches(node.name, node.description, node.owner, node.columns, node.fields));
    summary.textContent = (view.q ? `${number(found.length)} of ` : "") + count(tables().length, "table");
    const entry = (node) => {
      const columns = view.q?.trim() ? [...node.columns, ...node.fields].filter((path) => matches(path)) : [];
      const column = node.columns.find((name) => `${columns[0]}.`.startsWith(`${name}.`));
      const onclick = (event) => {
        if (event.ctrlKey || event.metaKey || event.shiftKey) return;
        event.preventDefault();
        history.pushState(null, "", location.href);
        open(node.name, column);
      };
      const href = link("catalogue", { table: node.name });
      return h("a", { href, "data-key": node.name, "aria-current": node.name === view.table && "true", onclick },
        h("strong", node.name), h("small", columns.join(", ") || node.description));
    };
    refresh(index, found.slice(0, mostListed).map(entry),
      found.length === 0 && empty("Nothing matches"),
      found.length > mostListed && h("p.muted", `${number(found.length - mostListed)} more; search to find them.`));
    setStop(index.querySelector(":focus") ?? index.querySelector("[aria-current]") ?? index.querySelector("a"));
  }

  let listed;
  watch(signal, () => {
    if (listed === live.nodes) return;
    const first = !listed;
    listed = live.nodes;
    view.table ||= (tables().find((node) => node.kind === "model") ?? tables()[0])?.name;
    list();
    if (first) {
      index.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
      open(view.table, view.column);
    }
  });
}
