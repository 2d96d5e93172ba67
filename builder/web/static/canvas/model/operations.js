// The operations of `builder/web/edits.py`, applied in the browser so that nothing waits for the server.
//
// One that destroys something carries what it `was`. That lets an undo, or a replay on another tab's
// version, notice that it would destroy something else.

import { kindOf } from "./kinds.js";
import { refusal } from "./rules.js";
import { find, flatten, parentOf, pathTo, rewrite, sameContent } from "./tree.js";

/** `id` is the block at issue. `overwrites` says that the only obstacle is someone else's change to it. */
export class Refused extends Error {
  constructor(message, id = null, overwrites = false) {
    super(message);
    Object.assign(this, { id, overwrites });
  }
}

/** Returns `{ root, inverse }`, or null if the tree is already as the operation wants it. Throws `Refused`. */
export const apply = (root, operation) => OPERATIONS[operation.type](root, operation);

/** Apply several, all or none. `applied` leaves out those with nothing to do; `inverse` undoes the lot. */
export function applyAll(root, operations) {
  const applied = [];
  const inverse = [];
  for (const operation of operations) {
    const result = apply(root, operation);
    if (!result) continue;
    root = result.root;
    applied.push(operation);
    inverse.unshift(result.inverse);
  }
  return { root, applied, inverse };
}

/**
 * Apply this window's operations to another's version of the tree. Throws `Refused` at a conflict, unless `rulings`
 * maps that block's id to whose version wins, "mine" or "theirs".
 */
export function replay(root, operations, rulings) {
  const applied = [];
  const givenUp = new Set(); // new blocks that lost a conflict; what was then done to them goes with them
  for (const operation of operations) {
    let step;
    try {
      step = applyAll(root, [operation]);
    } catch (error) {
      if (rulings.get(error.id) === "theirs" || givenUp.has(error.id)) {
        if (operation.block) flatten(operation.block).forEach(({ id }) => givenUp.add(id));
        continue;
      }
      if (!rulings.has(error.id) || !error.overwrites) throw error;
      const block = find(root, error.id);
      const was = { remove: block, edit: block.values[operation.field] ?? "", rename: root.name }[operation.type];
      step = applyAll(root, [{ ...operation, was }]);
    }
    root = step.root;
    applied.push(...step.applied);
  }
  return { root, applied };
}

/** Whether two operations write the same text, so that one can stand for both. */
export const sameText = (a, b) => a.type === b.type && "value" in a && a.id === b.id && a.field === b.field;

const OPERATIONS = {
  insert(root, { block, parent, index }) {
    if (find(root, block.id)) return null;
    allow(root, block, parent);
    return { root: attach(root, block, parent, index), inverse: { type: "remove", id: block.id, was: block } };
  },

  remove(root, { id, was }) {
    const block = find(root, id);
    if (!block) return null;
    if (!sameContent(block, was)) throw changed(root, id);
    return { root: detach(root, id), inverse: { type: "insert", block, ...seat(root, id) } };
  },

  move(root, { id, parent, index }) {
    const block = existing(root, id);
    const from = seat(root, id);
    if (from.parent === parent && from.index === index) return null;
    allow(root, block, parent);
    return { root: attach(detach(root, id), block, parent, index), inverse: { type: "move", id, ...from } };
  },

  edit(root, { id, field, value, was }) {
    const block = existing(root, id);
    const current = block.values[field] ?? "";
    if (current === value) return null;
    if (current !== was) throw changed(root, id);
    const values = { ...block.values, [field]: value };
    if (!value && kindOf(block).fields.some(({ name, required }) => name === field && !required)) delete values[field];
    return {
      root: rewrite(root, id, () => ({ ...block, values })),
      inverse: { type: "edit", id, field, value: was, was: value },
    };
  },

  rename(root, { value, was }) {
    if (root.name === value) return null;
    if (root.name !== was) throw changed(root, root.id);
    return { root: { ...root, name: value }, inverse: { type: "rename", value: was, was: value } };
  },

  collapse(root, { id, collapsed }) {
    if (find(root, id)?.collapsed !== !collapsed) return null;
    return {
      root: rewrite(root, id, (block) => ({ ...block, collapsed })),
      inverse: { type: "collapse", id, collapsed: !collapsed },
    };
  },

  place(root, { positions }) {
    const moves = ({ id, position }) => Object.hasOwn(positions, id) && String(positions[id]) !== String(position);
    const before = root.children.filter(moves).map(({ id, position }) => [id, position]);
    if (!before.length) return null;
    const children = root.children.map((block) => (moves(block) ? { ...block, position: positions[block.id] } : block));
    return { root: { ...root, children }, inverse: { type: "place", positions: Object.fromEntries(before) } };
  },
};

const changed = (root, id) => new Refused(`${pathTo(root, id) || "The project's name"} was also changed somewhere else.`, id, true);

function existing(root, id) {
  if (!find(root, id)) throw new Refused("A block that you changed was deleted somewhere else.", id);
  return find(root, id);
}

function allow(root, block, parentId) {
  const reason = refusal(root, block, existing(root, parentId));
  if (reason) throw new Refused(reason, parentId);
}

function seat(root, id) {
  const parent = parentOf(root, id);
  return { parent: parent.id, index: parent.children.findIndex((child) => child.id === id) };
}

const attach = (root, block, parentId, index) =>
  rewrite(root, parentId, (parent) => ({ ...parent, children: parent.children.toSpliced(index, 0, block) }));

const detach = (root, id) =>
  rewrite(root, parentOf(root, id).id, (parent) => ({ ...parent, children: parent.children.filter((c) => c.id !== id) }));
