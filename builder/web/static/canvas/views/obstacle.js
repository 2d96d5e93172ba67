// Why saving has stopped, and the ways on. For a conflict it shows both versions of the block.

import { readable } from "../attach.js";
import { settle } from "../autosave.js";
import { kindOf, title } from "../model/kinds.js";
import { find, flatten } from "../model/tree.js";
import { discardMine, openCopy } from "../project-file.js";
import { state } from "../state.js";

/** A line for each field of a block and of those inside it. For the root, its name and its main blocks. */
function linesOf(root, id) {
  if (id === root.id) {
    return [{ key: id, label: "Name", value: root.name }, { key: "blocks", label: "Blocks", value: root.children.map(title).join(", ") }];
  }
  return (find(root, id) ? flatten(find(root, id)) : []).flatMap((block) => {
    const { label, fields } = kindOf(block);
    return fields.map((field) => ({
      key: `${block.id} ${field.name}`,
      label: field.label === label ? label : `${label} ${field.label.toLowerCase()}`,
      value: block.values[field.name] ?? "",
      field,
    }));
  });
}

export default {
  setup: () => ({ state, settle, discardMine, openCopy }),
  template: `
    <div class="obstacle">
      <p class="grow" role="alert"><b>{{ state.obstacle }}</b> Your version is still here, and nothing has been overwritten.</p>
      <button class="button" @click="discardMine">Discard my changes</button>
      <button class="button primary" @click="openCopy">Keep mine as a copy</button>
      <div v-if="state.conflict" class="versions">
        <section v-for="version in versions" :aria-label="version.title">
          <div class="cluster spread">
            <b>{{ version.title }}</b>
            <button v-if="version.possible" class="button" @click="settle(version.owner)">Use {{ version.owner }}</button>
          </div>
          <dl v-if="version.lines.length" tabindex="0">
            <template v-for="line in version.lines"><dt>{{ line.label }}</dt><dd :class="{ differs: line.differs }">{{ line.text }}</dd></template>
          </dl>
          <p v-else class="muted">{{ version.present ? "Empty" : "Deleted" }}</p>
        </section>
      </div>
    </div>`,
  computed: {
    versions() {
      const { id, theirs, overwrites } = state.conflict;
      const version = (title, owner, root, other, possible) => {
        const others = new Map(linesOf(other, id).map(({ key, value }) => [key, value]));
        const lines = linesOf(root, id).map(({ key, label, value, field }) => ({
          label,
          text: field ? readable(field, value) : value,
          differs: others.get(key) !== value,
        }));
        return { title, owner, possible, lines, present: Boolean(find(root, id)) };
      };
      return [version("In this window", "mine", state.root, theirs, overwrites), version("Saved elsewhere", "theirs", theirs, state.root, true)];
    },
  },
};
