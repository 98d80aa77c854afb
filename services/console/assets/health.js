// Tells how a node stands, from the latest status.

import { badge, h } from "./dom.js";
import { duration, number } from "./format.js";
import { live } from "./live.js";

/** Has the states, worst first, and what each means. */
export const meanings = {
  failing: "it has an error, and is being retried",
  held: "it waits for a decision",
  stopped: "no process does its work",
  warning: "a check that only warns is broken",
  partial: "it goes on, but leaves rows out",
  waiting: "something upstream holds it up",
  paused: "it waits to be resumed",
  building: "its table is being built",
  backfilling: "earlier windows are being run",
  removed: "the project no longer has it",
  updating: "healthy, and taking in new changes",
  fresh: "healthy, with nothing to do",
  untracked: "Sluice does not keep it up to date",
};

export const states = Object.keys(meanings);

export const partOf = (node) => live.parts.get(node.part);

export const stateOf = (node) => partOf(node)?.state ?? "untracked";

/** Is stateOf, but for one word in place of the two between which a healthy node moves all the time. */
export const healthOf = (node) => (["fresh", "updating"].includes(stateOf(node)) ? "healthy" : stateOf(node));

/** Counts the dead letters of a node itself, and not those of the topic that fills a table. */
export const lettersOf = (node) => (node.id === node.part && partOf(node)?.dead_letters) || 0;

/** Reports that a node has all that the schedules of it and its inputs allow. */
export const onSchedule = (node) => healthOf(node) === "healthy" && Date.parse(partOf(node).complete) >= node.due;

/** Says how far a node is behind, or "" if that is not known. */
export function lagOf(node) {
  const part = partOf(node);
  if (onSchedule(node)) return "on schedule";
  if (part?.complete) return `lag ${duration(live.at - Date.parse(part.complete))}`;
  return part?.behind > 0 ? `${number(part.behind)} behind` : "";
}

export const standing = (node) => h("span", badge(stateOf(node)), " ", h("span.muted.lag", lagOf(node)));

/** Returns the node at the root of a node's trouble, which may be the node itself. */
export function causeOf(node) {
  const cause = live.nodes.get(`table:${partOf(node)?.cause}`) ?? node;
  return live.nodes.get(cause.part) ?? cause; // a loaded table's trouble is its source's or topic's
}
