// Undo and redo. Each step is the list of operations that reverses it.

import { shallowReactive } from "vue";
import { commit } from "./autosave.js";
import { Refused, sameText } from "./model/operations.js";
import { announce, notify, state } from "./state.js";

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
  const inverse = attempt(from.pop(), `Cannot ${verb} that. `);
  if (!inverse?.length) return;
  to.push(inverse);
  announce(`${verb}ne.`);
}

function attempt(operations, lead) {
  try {
    const inverse = commit(operations);
    state.notice = null;
    return inverse;
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    notify(lead + error.message);
    return null;
  }
}
