// The block editor. `model/` is pure, `views/` draws, and the modules beside this one join the two.

import { nextTick } from "vue";
import { startAutosave } from "./autosave.js";
import { onPageKey } from "./keys.js";
import { registry } from "./model/kinds.js";
import { find } from "./model/tree.js";
import { state } from "./state.js";
import Board from "./views/board.js";
import Controls from "./views/controls.js";
import Ghost from "./views/ghost.js";
import BlockMenu from "./views/menu.js";
import Spec from "./views/spec.js";
import Toolbar from "./views/toolbar.js";
import Tray from "./views/tray.js";

export default {
  components: { BlockMenu, Board, Controls, Ghost, Spec, Toolbar, Tray },
  props: { project: String, registry: Object },
  setup(props) {
    Object.assign(registry, JSON.parse(JSON.stringify(props.registry))); // a plain copy, which Vue need not watch
    state.projectId = props.project;
    startAutosave();
    addEventListener("keydown", onPageKey);
    return { state };
  },
  async mounted() {
    // The editor needs no websocket, and NiceGUI reloads the page whenever it finds that the server has restarted.
    await nextTick();
    const { socket } = window;
    socket.io.reconnection(false);
    socket.off("connect_error").on("connect", () => socket.disconnect());
  },
  template: `
    <div v-if="loaded" class="editor">
      <Toolbar />
      <Tray />
      <div class="stage">
        <a class="skip button" href="#spec">Skip to the spec</a>
        <Board />
        <Controls />
        <div role="alert"><p v-if="state.notice && !state.notice.news" class="notice">{{ state.notice.message }}</p></div>
        <p v-if="state.notice?.news" class="notice">
          {{ state.notice.message }}
          <button v-if="state.notice.action" @click="state.notice.action.run()">{{ state.notice.action.label }}</button>
        </p>
      </div>
      <Spec />
      <Ghost />
      <BlockMenu v-if="menuBlock" :key="state.menu.page" :block="menuBlock" :page="state.menu.page" />
      <p class="visually-hidden" role="status">{{ state.announcement }}</p>
    </div>
    <p v-else class="editor-loading muted">{{ state.obstacle || "Opening the project…" }}</p>`,
  computed: {
    loaded: () => state.root !== null,
    menuBlock: () => state.menu && (state.menu.block ?? find(state.root, state.menu.id)),
  },
};
