// The kind registry, as Python sends it, and what follows from it. No module of the canvas names a kind.

export const registry = { format: 0, root: "", kinds: {}, limits: {}, suffixes: [] };

export const kindOf = (block) => registry.kinds[block.kind];
export const mainKinds = () => Object.keys(registry.kinds[registry.root].accepts);
export const isMainKind = (name) => name in registry.kinds[registry.root].accepts;
export const holdsBlocks = (kind) => Object.keys(kind.accepts).length > 0;

/** The short field that names a block. It sits beside the label, and longer fields go below. */
export const headField = (kind) =>
  kind.fields.find((field) => !["prose", "file"].includes(field.control) && !field.default) ?? null;

export const fileField = (kind) => kind.fields.find((field) => field.control === "file") ?? null;

export function title(block) {
  const kind = kindOf(block);
  const name = block.values[headField(kind)?.name]?.trim();
  return name ? `${kind.label} “${name.slice(0, 60)}”` : kind.label;
}

/** A block with its default values and its required children. */
export function newBlock(name) {
  const { fields, accepts } = registry.kinds[name];
  return {
    kind: name,
    id: newId(),
    values: Object.fromEntries(fields.filter((field) => field.required).map((field) => [field.name, field.default])),
    children: Object.entries(accepts).flatMap(([child, { least }]) => Array.from({ length: least }, () => newBlock(child))),
    position: null,
    collapsed: false,
  };
}

export const copyOf = (block) => ({ ...block, id: newId(), position: null, children: block.children.map(copyOf) });

export const newId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(6)), (byte) => byte.toString(16).padStart(2, "0")).join("");
