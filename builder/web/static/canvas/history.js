// Undo and redo. Each step is the list of operations that reverses it.

import { shallowReactive } from "vue";
import { commit } from "./autosave.js";
import { Refused, sameText } from "./model/operations.js";
import { find, parentOf, pathTo } from "./model/tree.js";
import { panTo, unfold } from "./reveal.js";
import { announce, clearNotice, notify, report, state } from "./state.js";

const STEPS = 500;
const TYPING_PAUSE_MS = 1200; // keystrokes closer together than this are one step

export const past = shallowReactive([]);
export const future = shallowReactive([]);
let typedAt = -Infinity;

/** Do operations as one step. If they are refused, say why and return false. */
export function perform(...operations) {
  const inverse = attempt(operations, "");
  if (!inverse?.length) return inverse !== null;
  const [last] = past.at(-1) ?? [];
  const typing = inverse.length === 1 && "value" in inverse[0];
  if (typing && performance.now() - typedAt < TYPING_PAUSE_MS && sameText(last, inverse[0]) && last.was === inverse[0].value) {
    past.splice(-1, 1, [{ ...last, was: inverse[0].was }]);
  } else if (past.push(inverse) > STEPS) {
    past.shift();
  }
  typedAt = typing ? performance.now() : -Infinity;
  future.length = 0;
  return true;
}

export const undo = () => travel(past, future, "undo");
export const redo = () => travel(future, past, "redo");

function travel(from, to, verb) {
  typedAt = -Infinity;
  if (!from.length) return announce(`Nothing to ${verb}.`);
  const [operations, before] = [from.pop(), state.root];
  const inverse = attempt(operations, `Cannot ${verb} that. `);
  if (!inverse?.length) return;
  to.push(inverse);
  const operation = operations.find(({ type }) => type === "move") ?? operations.at(-1);
  const [id, effect] = effectOf(operation, before);
  report(`${verb === "undo" ? "Undone" : "Redone"}: ${effect}.`, { changed: id });
  if (!id || id === state.root.id) return;
  unfold(operation.type === "edit" || operation.type === "remove" ? id : parentOf(state.root, id).id);
  panTo(id); // the focus stays where it is, so that typing goes on in the same field
}

/** The block to show after an operation, if any, and what happened in words. */
function effectOf({ type, id, block, collapsed, positions }, before) {
  const name = pathTo(type === "remove" ? before : state.root, id ?? block?.id);
  if (type === "insert") return [block.id, `${name} is back`];
  if (type === "remove") return [pathTo(before, parentOf(before, id).id) && parentOf(before, id).id, `${name} is removed`];
  if (type === "edit") return [id, `the edit to ${name}`];
  if (type === "move") return [id, `the move of ${name}`];
  if (type === "collapse") return [id, `${name} is ${collapsed ? "collapsed" : "expanded"}`];
  if (type === "rename") return [state.root.id, "the change to the project's name"];
  const moved = Object.keys(positions).filter((main) => find(state.root, main));
  return [moved[0], `the move of ${moved.length === 1 ? pathTo(state.root, moved[0]) : `${moved.length} blocks`}`];
}

function attempt(operations, lead) {
  try {
    const inverse = commit(operations);
    clearNotice();
    return inverse;
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    notify(lead + error.message);
    return null;
  }
}
