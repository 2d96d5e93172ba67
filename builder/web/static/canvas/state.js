// What the editor shows. A page has one editor, so its modules share this one value.

import { computed, shallowReactive } from "vue";
import { arrange } from "./model/layout.js";

export const state = shallowReactive({
  projectId: "",
  root: null, // the saved tree with this tab's unsaved operations applied
  spec: [],
  problems: [],
  status: "loading", // or saved, saving, offline, stuck
  obstacle: "", // why it is stuck
  selected: null,
  menu: null, // { id, page }
  notice: null, // shown for a while
  announcement: "", // for screen readers alone
});

/** The `{ name, rows }` of each table in a packed file, keyed by the packed text, so that undo needs no server. */
export const tables = shallowReactive(new Map());

/** The measured size of each main block. */
export const sizes = shallowReactive(new Map());
export const boxes = computed(() => arrange(state.root.children, sizes));

/** For each block at fault, what to do about it. */
export const advice = computed(() => {
  const byBlock = new Map();
  for (const { id, advice } of state.problems) {
    byBlock.set(id, `${byBlock.get(id) ?? ""} ${advice[0].toUpperCase()}${advice.slice(1)}`.trim());
  }
  return byBlock;
});

let noticeTimer;

export function notify(message) {
  state.notice = message;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (state.notice = null), 8000);
}

export function announce(message) {
  state.announcement = message === state.announcement ? `${message}\u00a0` : message; // only a change is read out
}
