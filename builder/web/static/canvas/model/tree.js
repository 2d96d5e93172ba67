// Reading an immutable tree. An edit shares every untouched block, so Vue redraws only the path that changed.

import { kindOf, registry, title } from "./kinds.js";

export const toRoot = ({ name, blocks }) => ({ kind: registry.root, id: registry.root, name, values: {}, children: blocks });
export const toProject = (root) => ({ format: registry.format, name: root.name, blocks: root.children });

const indexes = new WeakMap();

/** A map from each id to its block and parent, in the tree's order. */
export function indexOf(root) {
  if (!indexes.has(root)) {
    const index = new Map();
    const visit = (block, parent) => {
      index.set(block.id, { block, parent });
      for (const child of block.children) visit(child, block);
    };
    visit(root, null);
    indexes.set(root, index);
  }
  return indexes.get(root);
}

export const find = (root, id) => indexOf(root).get(id)?.block;
export const parentOf = (root, id) => indexOf(root).get(id)?.parent;
export const flatten = (block) => [block, ...block.children.flatMap(flatten)];

/** A block, its parent, and so on up to the root. Empty if the block is gone. */
export function lineage(root, id) {
  const line = [];
  for (let block = find(root, id); block; block = parentOf(root, block.id)) line.push(block);
  return line;
}

/** A block's title after those of its ancestors, as in `Tool “calculate” › Goal`. Empty for the root. */
export const pathTo = (root, id) => lineage(root, id).slice(0, -1).reverse().map(title).join(" › ");

export function rewrite(root, id, change) {
  const [target, ...ancestors] = lineage(root, id);
  return ancestors.reduce(
    (child, parent) => ({ ...parent, children: parent.children.map((old) => (old.id === child.id ? child : old)) }),
    change(target),
  );
}

/** Whether two trees say the same, wherever their blocks lie and whichever are collapsed. */
export const sameContent = (a, b) =>
  a.id === b.id &&
  a.name === b.name &&
  kindOf(a).fields.every(({ name }) => (a.values[name] ?? "") === (b.values[name] ?? "")) &&
  a.children.length === b.children.length &&
  a.children.every((child, i) => sameContent(child, b.children[i]));
