// Keeps the user's work until the tab closes or they sign out.

import { parse, stringify } from "./api.js";

const inMemory = new Map();

/** Returns what was kept under a name, or null. */
export const kept = (name) => inMemory.get(name) ?? parse(sessionStorage.getItem(`sluice-${name}`) ?? "null");

/** Keeps a value across pages, and reports whether the browser also had room to keep it across a reload. */
export function keep(name, value) {
  inMemory.set(name, value);
  sessionStorage.removeItem(`sluice-${name}`);
  try {
    sessionStorage.setItem(`sluice-${name}`, stringify(value));
    return true;
  } catch {
    return false;
  }
}
