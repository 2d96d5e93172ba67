// Pinching to zoom. A trackpad's pinch reaches most browsers as Ctrl and the wheel, which `viewport.js` handles.

import { cancelGesture } from "./drag.js";
import { panBy, zoomBy } from "./viewport.js";

const fingers = new Map(); // the last event of each finger on the board
let gestureScale = 1;

export const pinching = () => fingers.size > 1;

export function listenForPinch(board) {
  board.addEventListener("pointerdown", land, true);
  addEventListener("pointermove", move, true);
  for (const type of ["pointerup", "pointercancel"]) addEventListener(type, ({ pointerId }) => fingers.delete(pointerId), true);
  for (const type of ["gesturestart", "gesturechange"]) board.addEventListener(type, onSafariGesture);
}

function land(event) {
  if (event.pointerType !== "touch") return;
  if (event.isPrimary) fingers.clear();
  fingers.set(event.pointerId, event);
  if (pinching()) cancelGesture(); // the first finger may have picked up a block
}

function move(event) {
  if (!fingers.has(event.pointerId)) return;
  const before = pinching() && span();
  fingers.set(event.pointerId, event);
  if (!before) return;
  const after = span();
  panBy(after.clientX - before.clientX, after.clientY - before.clientY);
  zoomBy(after.length / before.length, after);
}

/** The point between the first two fingers, and how far apart they are. */
function span() {
  const [a, b] = fingers.values();
  const length = Math.max(1, Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY));
  return { clientX: (a.clientX + b.clientX) / 2, clientY: (a.clientY + b.clientY) / 2, length };
}

/** Safari sends these for a trackpad, and for fingers as well as their pointer events. */
function onSafariGesture(event) {
  event.preventDefault();
  if (event.type === "gesturechange" && !pinching()) zoomBy(event.scale / gestureScale, event);
  gestureScale = event.scale;
}
