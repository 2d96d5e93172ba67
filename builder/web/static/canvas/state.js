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
  conflict: null, // { id, theirs, overwrites }: the block at issue, and the tree as another window saved it
  selected: null,
  changed: null, // the block that the last undo or redo changed, while its notice shows
  menu: null, // { id, page }, or { block, page } for a block that has no parent yet
  notice: null, // { message, news, action }, shown for a while
  announcement: "", // for screen readers alone
});

/** Each packed file's `{ tables, notes }`, keyed by the packed text, so that undo needs no server. */
export const contents = shallowReactive(new Map());

/** By block id: `{ file, done }` while that file is on its way, and `{ error }` once it has been refused. */
export const uploads = shallowReactive(new Map());
export const arriving = computed(() => [...uploads.values()].filter(({ file }) => file));

/** The measured size of each main block. */
export const sizes = shallowReactive(new Map());
export const boxes = computed(() => arrange(state.root.children, sizes));

/** Each main block's place in the spec among those of its kind, from 1, if it has any peers. */
export const places = computed(() => {
  const peers = Object.values(Object.groupBy(state.root.children, ({ kind }) => kind)).filter(({ length }) => length > 1);
  return new Map(peers.flatMap((blocks) => blocks.map(({ id }, index) => [id, index + 1])));
});

/** For each block at fault, what to do about it. */
export const advice = computed(() => {
  const byBlock = new Map();
  for (const { id, advice } of state.problems) {
    byBlock.set(id, `${byBlock.get(id) ?? ""} ${advice[0].toUpperCase()}${advice.slice(1)}`.trim());
  }
  return byBlock;
});

let noticeTimer;

/** Say why something was not done. */
export function notify(message) {
  showNotice({ message });
}

/** Say what was just done. `action` is a `{ label, run }` to offer, and `changed` the id of a block to mark. */
export function report(message, { action = null, changed = null } = {}) {
  showNotice({ message, news: true, action }, changed);
  announce(message);
}

export const clearNotice = () => Object.assign(state, { notice: null, changed: null });

function showNotice(notice, changed = null) {
  Object.assign(state, { notice, changed });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(clearNotice, 8000);
}

export function announce(message) {
  state.announcement = message === state.announcement ? `${message}\u00a0` : message; // only a change is read out
}
