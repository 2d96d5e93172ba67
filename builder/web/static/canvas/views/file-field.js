// A file field: the tables that it holds, and a button to choose the file.

import { attach, rowCount } from "../attach.js";
import { registry } from "../model/kinds.js";
import { tables, uploads } from "../state.js";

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
      <button class="field" :class="{ empty: !value }" @click="$refs.chooser.click()">
        <template v-if="upload.file">Reading {{ upload.file.name }}…</template>
        <template v-else-if="value">Replace the file</template>
        <template v-else>Choose or drop a file <small>CSV, JSON, SQLite or text</small></template>
      </button>
      <input ref="chooser" type="file" hidden :aria-label="label" :accept="registry.suffixes.join()" @change="chosen">
      <p v-if="upload.error" class="file-error" role="alert">{{ upload.error }}</p>
    </div>`,
  computed: {
    held: ({ value }) => tables.get(value) ?? [],
    upload: ({ owner }) => uploads.get(owner) ?? {},
  },
  methods: {
    chosen({ target }) {
      attach(this.owner, [...target.files]);
      target.value = ""; // so that the same file can be chosen again once it is mended
    },
  },
};
