// What a user can do to blocks, whether by pointer, key or menu.

import { nextTick } from "vue";
import { perform, undo } from "./history.js";
import { copyOf, isMainKind, kindOf, newBlock, registry, title } from "./model/kinds.js";
import { accepts, homes, legalParents, refusal } from "./model/rules.js";
import { find, flatten, lineage, parentOf } from "./model/tree.js";
import { panTo, unfold } from "./reveal.js";
import { announce, boxes, notify, report, state } from "./state.js";
import { board, elementOf, fit } from "./viewport.js";

const whereIs = (parent) => (parent.id === registry.root ? "on the canvas" : `in ${title(parent)}`);

/** Select and focus a block, opening whatever hides it. `pan` brings it into view, and `write` focuses its first field. */
export async function select(id, { pan = true, write = false } = {}) {
  const line = lineage(state.root, id);
  if (line.length < 2) return board().focus();
  unfold(line[1].id);
  state.selected = id;
  await nextTick();
  const field = write ? elementOf(id)?.querySelector(".field") : null;
  (field ?? elementOf(id))?.focus({ preventScroll: true });
  field?.select?.(); // typing replaces a default or a copied name
  if (pan) panTo(id);
}

/** Put a block in a parent. `position` matters only on the canvas itself. Typing then goes into a new block. */
export function put(block, parent, { index = naturalIndex(parent, block), position = null, pan = true, write = true } = {}) {
  const { id } = block;
  const isNew = !find(state.root, id);
  const place = { type: "place", positions: { [id]: position } };
  const move = { type: "move", id, parent: parent.id, index };
  const operations = isNew
    ? [{ type: "insert", block: { ...block, position }, parent: parent.id, index }]
    : parent.id === registry.root
      ? [move, place]
      : [place, move];
  if (!perform(...operations)) return;
  announce(`${title(block)} ${isNew ? "added" : "is now"} ${whereIs(parent)}.`);
  select(id, { pan, write: write && isNew });
}

/** Add a block without dragging: to the selected block, the nearest or only one that takes it, or one that the user picks. */
export function add(kind) {
  const block = newBlock(kind);
  if (isMainKind(kind)) return put(block, state.root);
  const line = lineage(state.root, state.selected).slice(0, -1);
  const legal = legalParents(state.root, block);
  const near = line.flatMap((ancestor) => [ancestor, ...ancestor.children]).find((other) => accepts(other, kind));
  if (near || legal.length === 1) return put(block, near ?? legal[0]);
  if (legal.length) return (state.menu = { block, page: "home" });
  const full = flatten(state.root).find((other) => accepts(other, kind));
  notify(full ? refusal(state.root, block, full) : `${title(block)} goes ${homes(kind)}. Add one first.`);
}

export function duplicate(block, { write = false } = {}) {
  const parent = parentOf(state.root, block.id);
  put(copyOf(block), parent, { index: parent.children.indexOf(block) + 1, position: block.position, write });
}

export function remove(block) {
  const parent = parentOf(state.root, block.id);
  const index = parent.children.indexOf(block);
  if (!perform({ type: "remove", id: block.id, was: block })) return;
  const inside = flatten(block).length - 1;
  const contents = inside ? `, with ${inside} ${inside === 1 ? "block" : "blocks"} inside` : "";
  const restore = () => {
    undo();
    select(block.id, { pan: false });
  };
  report(`${title(block)} deleted${contents}.`, { action: { label: "Undo", run: restore } });
  select((parent.children[index + 1] ?? parent.children[index - 1] ?? parent).id, { pan: false });
}

/** The blocks that this one is ordered among, itself included. Main blocks are ordered within their kind. */
export function peersOf(block) {
  const parent = parentOf(state.root, block.id);
  return parent.children.filter((other) => parent !== state.root || other.kind === block.kind);
}

/** Move a block by so many places among its peers: below zero is earlier. */
export function reorder(block, step) {
  const parent = parentOf(state.root, block.id);
  const peers = peersOf(block);
  const neighbour = peers[peers.indexOf(block) + step];
  if (!neighbour) return announce(`${title(block)} is already ${step < 0 ? "first" : "last"}.`);
  put(block, parent, { index: parent.children.indexOf(neighbour), position: block.position });
  announce(`${title(block)} is now ${peers.indexOf(neighbour) + 1} of ${peers.length}.`);
}

export function nudge(block, dx, dy) {
  const box = boxes.value.get(block.id);
  if (!box) return;
  const [x, y] = block.position ?? [box.x, box.y];
  perform({ type: "place", positions: { [block.id]: [x + dx, y + dy] } });
  select(block.id);
}

export function collapse(block, collapsed = !block.collapsed) {
  perform({ type: "collapse", id: block.id, collapsed });
  announce(`${title(block)} ${collapsed ? "collapsed" : "expanded"}.`);
}

/** False if the text is refused. */
export function write(id, field, value) {
  const block = find(state.root, id);
  if (value.length > registry.limits.text && [...value].length > registry.limits.text) {
    const [length, limit] = [[...value].length, registry.limits.text].map((n) => n.toLocaleString("en"));
    notify(`${title(block)} was not changed: that makes ${length} characters, and a field holds ${limit}.`);
    return false;
  }
  return perform({ type: "edit", id, field, value: value.toWellFormed(), was: block.values[field] ?? "" });
}

export function tidy() {
  perform({ type: "place", positions: Object.fromEntries(state.root.children.map(({ id }) => [id, null])) });
  announce("Canvas tidied.");
  fit({ readable: true });
}

/** After the last sibling that the registry lists no later than this block's kind. */
function naturalIndex(parent, block) {
  const order = Object.keys(kindOf(parent).accepts);
  const siblings = parent.children.filter(({ id }) => id !== block.id);
  return siblings.findLastIndex(({ kind }) => order.indexOf(kind) <= order.indexOf(block.kind)) + 1;
}
