// Attaching a file to a block. The server packs it, and the packed text becomes the value of the block's file field.

import { packFile, Unreachable } from "./api.js";
import { perform } from "./history.js";
import { fileField, headField, kindOf, registry, title } from "./model/kinds.js";
import { find } from "./model/tree.js";
import { announce, arriving, contents, state, uploads } from "./state.js";

export function attach(id, [file, ...more]) {
  if (!file) return;
  if (more.length) return uploads.set(id, { error: "A block takes one file. Add another block for each of the others." });
  if (file.size > registry.limits.upload) {
    return uploads.set(id, { error: `${file.name} is larger than the limit of ${registry.limits.upload / 1e6} MB.` });
  }
  uploads.set(id, { file, done: pack(file).then((packed) => receive(id, file, packed)) });
}

/** Wait for the files that are on their way. False if one of them was refused. */
export async function filesArrive() {
  while (arriving.value.length) {
    if ((await Promise.all(arriving.value.map(({ done }) => done))).includes(false)) return false;
  }
  return true;
}

/** False if the file is refused. */
function receive(id, file, packed) {
  if (uploads.get(id).file !== file) return true; // a later choice has taken its place
  const block = find(state.root, id);
  uploads.set(id, { error: packed.error });
  if (!block || packed.error) return !block;
  contents.set(packed.value, packed.contents);
  const edit = ({ name }, value) => ({ type: "edit", id, field: name, value, was: block.values[name] ?? "" });
  const head = headField(kindOf(block));
  const naming = head && !block.values[head.name]?.trim() ? [edit(head, file.name.replace(/\.[^.]*$/, ""))] : [];
  const attached = perform(edit(fileField(kindOf(block)), packed.value), ...naming);
  if (attached) announce(`${file.name} attached to ${title(block)}.`);
  return attached;
}

/** What a field's value says in words. A packed file is never shown as text. */
export function readable(field, value = "") {
  if (field.control !== "file" || !value) return field.choices[value] ?? value;
  return contents.get(value)?.tables.map((table) => `${table.name} (${rowCount(table)})`).join(", ") || "A file";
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
