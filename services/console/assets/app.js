// Shows the page that the address names, and runs what is around it.

import { fill, h, link, empty } from "./dom.js";
import { start } from "./live.js";
import { startNotices } from "./notices.js";
import catalogue from "./pages/catalogue.js";
import channels from "./pages/channels.js";
import features from "./pages/features.js";
import graph from "./pages/graph.js";
import letters from "./pages/letters.js";
import migration from "./pages/migration.js";
import runs from "./pages/runs.js";
import sql from "./pages/sql.js";

// A page is a function of its element, its settings, and a signal that aborts when the user leaves it.
const pages = [
  ["graph", "Graph", graph],
  ["catalogue", "Catalogue", catalogue],
  ["runs", "Runs", runs],
  ["sql", "SQL", sql],
  ["features", "Features", features],
  ["letters", "Dead letters", letters],
  ["channels", "Channels", channels],
  ["migration", "Migration", migration],
];

const $ = (selector) => document.querySelector(selector);
let visit = new AbortController();

function route() {
  visit.abort();
  visit = new AbortController();
  const [, wanted, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  const [name, title, show] = pages.find(([name]) => name === (wanted || "graph")) ?? ["missing", "No such page", missing];
  for (const a of $("nav").children) a.ariaCurrent = a.hash === link(name) ? "page" : null;
  document.title = `${title} · Sluice`;
  const root = h(`div.page.${name}-page`);
  fill($("main"), root).scrollTo(0, 0);
  show(root, Object.fromEntries(new URLSearchParams(query)), visit.signal);
}

const missing = (root) => fill(root, empty("There is no such page", h("a", { href: link("graph") }, "Go to the graph")));

function onShortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
  if (event.key === "/") $("[data-search]")?.focus();
  else if (/^\d$/.test(event.key) && pages[event.key - 1]) location.hash = link(pages[event.key - 1][0]);
  else return;
  event.preventDefault();
}

function setTheme(theme) {
  document.documentElement.style.colorScheme = $("#theme").value = theme;
  localStorage.setItem("sluice-theme", theme);
}

fill($("nav"), pages.map(([name, title], i) => h("a", { href: link(name), "aria-keyshortcuts": i + 1, title: `Press ${i + 1}` }, title)));
$(`nav [href="${link("letters")}"]`).append(h("span", { id: "letter-count" }));
setTheme(localStorage.getItem("sluice-theme") ?? "");
$("#theme").onchange = (event) => setTheme(event.target.value);
$("#skip").onclick = () => $("main").focus();
addEventListener("keydown", onShortcut);
addEventListener("hashchange", () => {
  $("main").focus();
  route();
});
startNotices();
start();
route();
