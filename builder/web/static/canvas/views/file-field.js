// A file field: the tables that it holds, what was changed as they were read, and a button to choose the file.

import { attach, rowCount } from "../attach.js";
import { registry } from "../model/kinds.js";
import { contents, uploads } from "../state.js";

const TABLES_LISTED = 12;

export default {
  props: { owner: String, value: String, label: String },
  setup: () => ({ registry, rowCount, TABLES_LISTED }),
  template: `
    <div class="file-field">
      <ul v-if="held.length" aria-label="Tables">
        <li v-for="table in held.slice(0, TABLES_LISTED)"><code :title="table.name">{{ table.name }}</code> <span>{{ rowCount(table) }}</span></li>
        <li v-if="held.length > TABLES_LISTED"><span>and {{ held.length - TABLES_LISTED }} more</span></li>
      </ul>
      <ul v-else-if="value"><li><span>A file is attached.</span></li></ul>
      <p v-for="note in notes" class="file-note" role="note">{{ note }}</p>
      <button class="field" :class="{ empty: !value }" @click="$refs.chooser.click()">
        <template v-if="upload.file">Reading {{ upload.file.name }}…</template>
        <template v-else-if="value">Replace the file</template>
        <template v-else>Choose or drop a file <small>A table, a database or a text</small></template>
      </button>
      <input ref="chooser" type="file" hidden :aria-label="label" :accept="registry.suffixes.join()" @change="chosen">
      <p v-if="upload.error" class="file-error" role="alert">{{ upload.error }}</p>
    </div>`,
  computed: {
    held: ({ value }) => contents.get(value)?.tables ?? [],
    notes: ({ value }) => contents.get(value)?.notes ?? [],
    upload: ({ owner }) => uploads.get(owner) ?? {},
  },
  methods: {
    chosen({ target }) {
      attach(this.owner, [...target.files]);
      target.value = ""; // so that the same file can be chosen again once it is mended
    },
  },
};
