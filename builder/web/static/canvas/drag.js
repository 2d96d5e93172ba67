// Pointer gestures: dragging a block, and dragging the canvas. The tree changes only when a block is let go.

import { shallowReactive } from "vue";
import { put } from "./actions.js";
import { dropTarget } from "./drop-target.js";
import { isMainKind } from "./model/kinds.js";
import { WIDTH } from "./model/layout.js";
import { legalParents } from "./model/rules.js";
import { find } from "./model/tree.js";
import { notify, state } from "./state.js";
import { board, panBy, toCanvas, view } from "./viewport.js";

const THRESHOLD = 4; // pixels before a press becomes a drag
const EDGE = 28; // the canvas scrolls while a block is held this near the board's edge
const EDGE_DELAY_MS = 300; // but not while it is only passing
const NONE = { block: null, width: 0, legal: new Set(), target: null };

export const drag = shallowReactive({ ...NONE, x: 0, y: 0 });

let finishGesture = null;

/** Give up the drag in progress, if there is one. */
export const cancelGesture = () => finishGesture?.(false);

/** Follow a press on a block's `element`, or on the tray if there is none. */
export function dragBlock(press, block, element = null) {
  const rect = element?.getBoundingClientRect();
  const grip = rect ? { x: press.clientX - rect.left, y: press.clientY - rect.top } : { x: 40 * view.zoom, y: 16 * view.zoom };
  const width = element?.offsetWidth ?? (isMainKind(block.kind) ? WIDTH : WIDTH - 12);
  let pointer, frame, atEdgeSince;

  const aim = () => {
    const [x, y] = [pointer.x - grip.x, pointer.y - grip.y];
    Object.assign(drag, { x, y, target: dropTarget(block, pointer, toCanvas(x, y)) });
  };
  const scroll = (now) => {
    const [dx, dy] = drag.target ? edgePush(pointer) : [0, 0];
    atEdgeSince = dx || dy ? (atEdgeSince ?? now) : null;
    if (atEdgeSince && now - atEdgeSince > EDGE_DELAY_MS) {
      aim();
      panBy(dx, dy);
    }
    frame = requestAnimationFrame(scroll);
  };

  follow(press, {
    start() {
      Object.assign(drag, { block, width, legal: new Set(legalParents(state.root, block).map(({ id }) => id)) });
      frame = requestAnimationFrame(scroll);
    },
    move(event) {
      pointer = { x: event.clientX, y: event.clientY };
      aim();
    },
    end(dropped) {
      cancelAnimationFrame(frame);
      if (dropped) aim();
      const { target } = drag;
      Object.assign(drag, NONE);
      if (!dropped || !target) return;
      if (target.reason) notify(target.reason);
      else if (element && !find(state.root, block.id)) notify("That block was just deleted somewhere else.");
      else put(block, target.parent, { index: target.index, position: target.position, pan: false });
    },
  });
}

export function dragCanvas(press) {
  let last = press;
  follow(press, {
    move(event) {
      panBy(event.clientX - last.clientX, event.clientY - last.clientY);
      last = event;
    },
  });
}

function edgePush({ x, y }) {
  const { left, right, top, bottom } = board().getBoundingClientRect();
  const push = (distance) => Math.max(0, EDGE - distance) / 2;
  return [push(x - left) - push(right - x), push(y - top) - push(bottom - y)];
}

/** Calls `start`, `move` and `end(dropped)` once the press has become a drag. Escape cancels it. */
function follow(press, { start, move, end }) {
  const listening = new AbortController();
  const on = (type, handler) => addEventListener(type, handler, { signal: listening.signal, capture: true });
  let started = false;
  const finish = (dropped) => {
    listening.abort();
    finishGesture = null;
    if (started) end?.(dropped);
  };
  cancelGesture();
  finishGesture = finish;
  on("pointermove", (event) => {
    if (event.pointerId !== press.pointerId) return;
    if (!started && Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) < THRESHOLD) return;
    if (!started) {
      start?.();
      board().setPointerCapture(press.pointerId); // no hover effects, and no click at the end
    }
    started = true;
    move(event);
  });
  on("pointerup", (event) => event.pointerId === press.pointerId && finish(true));
  on("pointercancel", () => finish(false));
  on("keydown", (event) => {
    event.stopPropagation();
    if (event.key === "Escape") finish(false);
  });
}
