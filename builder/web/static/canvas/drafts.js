// Unsaved work, kept in the browser's storage so that it outlives the page. Each page writes a draft of its own.
//
// A draft stays with its window. A reloaded page takes up only its own window's, and a page that is already open takes
// up none that was written since it opened. A closed window's draft goes to the next page that opens the project.

import { keyOf, sweep, valueOf } from "./long-values.js";
import { newId, registry } from "./model/kinds.js";

const ABANDONED_MS = 90_000; // a live page rewrites its draft at least once a minute, even in the background
const PREFIX = "teachback:draft:";

const page = newId();
const thisWindow = (sessionStorage["teachback:window"] ??= newId());
const openedAt = Date.now();
const reloaded = performance.getEntriesByType("navigation")[0]?.type === "reload";

const prefix = (projectId) => `${PREFIX}${projectId}:`;
const keysUnder = (start) => Object.keys(localStorage).filter((key) => key.startsWith(start));

/** Whether a value is too long to be typed text, where one character may take two code units. */
export const isLong = (value) => typeof value === "string" && value.length > 2 * registry.limits.text;

/** False if the browser has no room for it, or is still storing one of its files. */
export function keepDraft(projectId, draft, closing) {
  const at = Date.now();
  const longKeys = [];
  const shorten = (_, value) => (isLong(value) ? { long: longKeys[longKeys.push(keyOf(value)) - 1] } : value);
  try {
    // `longKeys` comes last, so it is complete by the time it is written.
    const text = JSON.stringify({ draft, window: thisWindow, at, freeAt: closing ? 0 : at + ABANDONED_MS, longKeys }, shorten);
    if (longKeys.includes(null)) return false;
    localStorage.setItem(prefix(projectId) + page, text);
    return true;
  } catch {
    return false;
  }
}

export const dropDraft = (projectId) => localStorage.removeItem(prefix(projectId) + page);

/** Take over a draft whose page has closed or crashed, if there is one and `wanted()` still holds once it is read. */
export async function adoptDraft(projectId, wanted) {
  for (const key of keysUnder(prefix(projectId))) {
    const text = localStorage.getItem(key);
    if (!text || key.endsWith(page)) continue;
    const { window = thisWindow, at = 0, freeAt, longKeys = [] } = JSON.parse(text);
    if (freeAt > Date.now() || at > openedAt || (reloaded && window !== thisWindow)) continue;
    const values = await Promise.all(longKeys.map(valueOf)).catch(console.warn);
    if (!values || !wanted() || localStorage.getItem(key) !== text) continue;
    const { draft } = JSON.parse(text, (_, value) => (value?.long ? values[longKeys.indexOf(value.long)] : value));
    localStorage.removeItem(key);
    keepDraft(projectId, draft, false);
    return draft;
  }
  return null;
}

export const sweepDrafts = () =>
  sweep(keysUnder(PREFIX).flatMap((key) => JSON.parse(localStorage.getItem(key))?.longKeys ?? [])).catch(console.warn);
