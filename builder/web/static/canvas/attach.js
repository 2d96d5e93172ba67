// Attaching a file to a block. The server packs it, and the packed text becomes the value of the block's file field.

import { shallowReactive } from "vue";
import { packFile, Unreachable } from "./api.js";
import { perform } from "./history.js";
import { fileField, headField, kindOf, registry, title } from "./model/kinds.js";
import { find } from "./model/tree.js";
import { announce, state, tables } from "./state.js";

/** By block id: `{ file }` while that file is on its way, and `{ error }` once it has been refused. */
export const uploads = shallowReactive(new Map());

export async function attach(id, [file, ...more]) {
  if (!file) return;
  if (more.length) return uploads.set(id, { error: "A block takes one file. Add another block for each of the others." });
  if (file.size > registry.limits.bytes) {
    return uploads.set(id, { error: `${file.name} is larger than the limit of ${registry.limits.bytes / 1e6} MB.` });
  }
  uploads.set(id, { file });
  const packed = await pack(file);
  if (uploads.get(id).file !== file) return; // a later choice has taken its place
  if (packed.error) return uploads.set(id, packed);
  uploads.set(id, {});
  const block = find(state.root, id);
  if (!block) return;
  tables.set(packed.value, packed.tables);
  const edit = ({ name }, value) => ({ type: "edit", id, field: name, value, was: block.values[name] ?? "" });
  const head = headField(kindOf(block));
  const naming = head && !block.values[head.name]?.trim() ? [edit(head, file.name.replace(/\.[^.]*$/, ""))] : [];
  if (perform(edit(fileField(kindOf(block)), packed.value), ...naming)) announce(`${file.name} attached to ${title(block)}.`);
}

/** What a field's value says in words. A packed file is never shown as text. */
export function readable(field, value = "") {
  if (field.control !== "file" || !value) return field.choices[value] ?? value;
  return tables.get(value)?.map((table) => `${table.name} (${rowCount(table)})`).join(", ") || "A file";
}

export const rowCount = ({ rows }) => `${rows.toLocaleString("en")} ${rows === 1 ? "row" : "rows"}`;

async function pack(file) {
  try {
    return (await packFile(file)).body;
  } catch (error) {
    if (!(error instanceof Unreachable)) throw error;
    return { error: `${file.name} was not attached: it is not a readable file, or the server did not answer.` };
  }
}
