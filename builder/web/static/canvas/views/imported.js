// What the file that made this project held and its blocks do not, and what was filled in.

import { importNotices } from "../../import-project.js";
import { state } from "../state.js";
import IconButton from "./icon-button.js";

export default {
  components: { IconButton },
  data: () => ({ notices: importNotices.read(state.projectId) }),
  template: `
    <section v-if="notices.length" class="imported" aria-label="Notes on the import">
      <ul tabindex="0"><li v-for="notice in notices">{{ notice }}</li></ul>
      <IconButton icon="close" label="Dismiss" @click="dismiss" />
    </section>`,
  methods: {
    dismiss() {
      importNotices.dismiss(state.projectId);
      this.notices = [];
    },
  },
};
