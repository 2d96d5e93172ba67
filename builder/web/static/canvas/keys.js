// The keyboard. `SHORTCUTS` is what the help dialog lists.

import { nextTick } from "vue";
import { collapse, duplicate, nudge, remove, reorder, select, tidy } from "./actions.js";
import { redo, undo } from "./history.js";
import { GAP } from "./model/layout.js";
import { find, parentOf } from "./model/tree.js";
import { state } from "./state.js";
import { board, elementOf, fit, panBy, zoomBy } from "./viewport.js";

export const SHORTCUTS = [
  [["↑", "↓"], "Go to the previous or next block"],
  [["←", "→"], "Collapse or expand"],
  [["Enter"], "Edit the block, go on from its name, or add the one chosen in the tray"],
  [["Esc"], "Leave a field, deselect, or cancel a drag"],
  [["A"], "Add a block inside this one"],
  [["M"], "Move to another parent"],
  [["Alt ↑", "Alt ↓"], "Reorder"],
  [["Shift arrows"], "Shift a main block, or the canvas if none is selected"],
  [["D"], "Duplicate"],
  [["Delete"], "Delete"],
  [["?"], "Help on this block, and its menu"],
  [["Ctrl Z", "Ctrl Shift Z"], "Undo, redo (⌘ on a Mac)"],
  [["+", "−", "0"], "Zoom in, out, to fit"],
  [["T"], "Tidy the canvas"],
];

const ARROWS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };
const openMenu = (page) => (block) => (state.menu = { id: block.id, page });

const ON_BOARD = {
  ArrowUp: () => step(-1),
  ArrowDown: () => step(1),
  "+": () => zoomBy(1.2),
  "=": () => zoomBy(1.2),
  "-": () => zoomBy(1 / 1.2),
  0: () => fit(),
  t: tidy,
};

const ON_BLOCK = {
  ArrowLeft: (block) => (block.collapsed ? select(parentOf(state.root, block.id).id) : collapse(block, true)),
  ArrowRight: (block) => (block.collapsed ? collapse(block, false) : block.children[0] && select(block.children[0].id)),
  Enter: edit,
  Escape: () => board().focus(),
  Delete: remove,
  Backspace: remove,
  a: openMenu("add"),
  m: openMenu("move"),
  d: duplicate,
  "?": openMenu("main"),
  ContextMenu: openMenu("main"),
};

export function onBoardKey(event) {
  if (event.ctrlKey || event.metaKey || event.isComposing) return;
  const block = find(state.root, event.target.closest("[data-block]")?.dataset.block);
  if (event.target.matches("input, textarea, select, button")) {
    if (event.key === "Escape" && block) select(block.id);
    if (event.key === "Enter" && event.target.matches("input")) typeOn(event);
    return;
  }
  const command = commandFor(event, block);
  if (!command) return;
  event.preventDefault();
  if (event.repeat && [remove, duplicate].includes(command)) return; // a held key would run through the project
  command(block);
}

/** Undo and redo work anywhere on the page, in fields too: the browser's own history knows nothing of blocks. */
export async function onPageKey(event) {
  const key = event.key?.toLowerCase();
  if (!(event.ctrlKey || event.metaKey) || event.altKey || (key !== "z" && key !== "y")) return;
  event.preventDefault();
  (key === "y" || event.shiftKey ? redo : undo)();
  await nextTick();
  if (document.activeElement === document.body) select(state.selected, { pan: false });
}

/** Arrow keys walk through a list that takes a single Tab stop. */
export function walkList(event, selector) {
  const items = [...event.currentTarget.querySelectorAll(selector)];
  const [dx, dy] = ARROWS[event.key] ?? [0, 0];
  if (!dx && !dy) return;
  event.preventDefault();
  items.at((items.indexOf(event.target) + dx + dy) % items.length)?.focus();
}

function commandFor({ key, altKey, shiftKey }, block) {
  const [dx, dy] = ARROWS[key] ?? [];
  if (altKey) return block && dy && (() => reorder(block, dy));
  if (shiftKey && key in ARROWS) return () => (block ? nudge(block, dx * GAP, dy * GAP) : panBy(-dx * 80, -dy * 80));
  const name = key.length === 1 ? key.toLowerCase() : key;
  return (block && ON_BLOCK[name]) ?? ON_BOARD[name];
}

/** Enter in a one-line field goes to the end of the next text, if there is one. On a block, letters would be commands. */
function typeOn(event) {
  event.preventDefault();
  const texts = [...event.target.closest("[data-block]").querySelectorAll("input.field, textarea.field")];
  const next = texts.find((text) => event.target.compareDocumentPosition(text) & Node.DOCUMENT_POSITION_FOLLOWING);
  next?.focus({ preventScroll: true });
  next?.setSelectionRange(next.value.length, next.value.length);
}

function step(by) {
  const all = [...board().querySelectorAll("[data-block]")];
  const next = all[Math.max(0, all.indexOf(document.activeElement) + by)];
  if (next) select(next.dataset.block);
}

async function edit(block) {
  if (block.collapsed) collapse(block, false);
  await nextTick();
  elementOf(block.id).querySelector(".field")?.focus();
}
