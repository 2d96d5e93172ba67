"""A project's page. Its canvas runs in the browser (`static/canvas`) and saves through `project_api`."""

from nicegui import ui
from nicegui.run import io_bound

from blocks.data import SUFFIXES
from blocks.kinds import KINDS, ROOT
from blocks.project import FORMAT, MAX_BLOCKS, MAX_NAME, MAX_TASK_DEPTH, MAX_TEXT
from blocks.support.files import MAX_FILE_BYTES
from blocks.support.sqlite import MAX_DATABASE
from builder.store import projects
from builder.web.frame import frame
from builder.web.live import PATIENCE


class BlockEditor(ui.element, component="block_editor.js"):
    def __init__(self, project_id: str) -> None:
        super().__init__()
        self.props["project"] = project_id
        self.props["registry"] = {
            "format": FORMAT,
            "root": ROOT,
            "kinds": {name: kind.model_dump(mode="json") for name, kind in KINDS.items()},
            "limits": {
                "blocks": MAX_BLOCKS,
                "depth": MAX_TASK_DEPTH,
                "text": MAX_TEXT,
                "name": MAX_NAME,
                "bytes": MAX_FILE_BYTES,
                "upload": MAX_DATABASE,
            },
            "suffixes": SUFFIXES,
        }


@ui.page("/projects/{project_id}", response_timeout=PATIENCE)
async def canvas_page(project_id: str) -> None:
    for sheet in ("editor", "blocks"):
        ui.add_head_html(f'<link rel="stylesheet" href="/static/canvas/{sheet}.css">')
    with frame("Project", full=True):
        BlockEditor((await io_bound(projects.get, project_id)).id)
