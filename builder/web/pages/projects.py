"""The home page: the demo, the user's projects, and ways to start a new one."""

from functools import partial

from nicegui import ui
from nicegui.run import io_bound

from blocks.kinds import KINDS, ROOT
from blocks.project import Project, loads
from blocks.templates import TEMPLATES, template
from builder.store import projects
from builder.store.tables import SavedProject
from builder.web.edits import copy_of, renamed
from builder.web.frame import frame, reporting_errors
from builder.web.live import PATIENCE
from builder.web.parts import ask_name, confirm, count
from builder.web.widgets import ago, button, empty_state, icon, link_button, once, text

STEPS = {
    "environment": ("Describe", "a world in blocks"),
    "tool": ("Authors write", "an environment each"),
    "task": ("Students train", "on one apiece"),
    "train": ("A benchmark", "ranks them"),
}
FOR_GOOD = "This cannot be undone. Its runs are kept."
CHOOSE_A_FILE = "() => import('/static/import-project.js').then((m) => m.importProject())"


@ui.page("/", response_timeout=PATIENCE)
async def home_page() -> None:
    ui.add_head_html('<link rel="stylesheet" href="/static/projects.css">')
    ui.add_head_html('<script type="module" src="/static/import-project.js"></script>')
    with frame("Projects"):
        _welcome()
        with ui.element("section").classes("stack"):
            with ui.element("div").classes("cluster spread"):
                text("h2", "Your projects")
                button("Import", icon_name="file_upload").on("click", js_handler=CHOOSE_A_FILE)
            await _saved(ui.element("div").classes("tiles"))
        with ui.element("section").classes("stack"):
            text("h2", "Start a project")
            _starters(await io_bound(lambda: [template(name) for name in TEMPLATES]))


def _welcome() -> None:
    with ui.element("section").classes("card welcome"):
        with ui.element("div").classes("stack"):
            text("h1", "Which model writes the environments that teach best?")
            text(
                "p",
                "Several authors turn one spec into RL environments. A student trains on each, "
                "and a golden benchmark that none of them sees tells you who learnt most.",
            ).classes("muted")
            with ui.element("div").classes("cluster"):
                link_button("Run the demo contest", "/runs/new?demo=1", icon_name="play_arrow", primary=True).classes(
                    "large"
                )
                link_button("See a finished report", "/example").classes("large")
                text("span", "No key or GPU needed").classes("muted small")
        with ui.element("ol").classes("steps"):
            for family, (lead, rest) in STEPS.items():
                with ui.element("li").props(f"data-family={family}"):
                    text("b", lead)
                    text("span", rest)


def _starters(templates: list[Project]) -> None:
    with ui.element("div").classes("tiles starters"):
        with ui.element("button").classes("card tile blank").on("click", js_handler=CHOOSE_A_FILE):
            icon("file_upload")
            text("b", "From your tools")
            text("span", "Function schemas, an MCP tool list, OpenAPI or chat logs").classes("muted small")
        with ui.element("button").classes("card tile blank").on("click", once(partial(_start, Project())), args=[]):
            icon("add")
            text("b", "Blank project")
            text("span", "An empty canvas").classes("muted small")
        for project in templates:
            with ui.element("button").classes("card tile").on("click", once(partial(_start, project)), args=[]):
                _miniature(project)
                text("b", project.name)
                text("span", _contents(project)).classes("muted small")


async def _start(project: Project) -> None:
    with reporting_errors():
        ui.navigate.to(f"/projects/{(await io_bound(projects.create, project)).id}")


async def _saved(tiles: ui.element) -> None:
    every = await io_bound(lambda: [(saved, loads(saved.body)) for saved in projects.every()])
    with tiles.clear():
        if not every:
            empty_state("widgets", "No projects yet", "Start below, or drop a file of tools or chat logs here.")
        for saved, project in every:
            _tile(saved, project, tiles)


def _tile(saved: SavedProject, project: Project, tiles: ui.element) -> None:
    async def copy() -> None:
        with tiles, reporting_errors():
            await io_bound(lambda: projects.create(copy_of(loads(projects.get(saved.id).body))))
            await _saved(tiles)

    async def delete() -> None:
        await io_bound(projects.remove, saved.id)
        await _saved(tiles)

    with ui.element("div").classes("card tile"):
        _miniature(project)
        ui.link(saved.name, f"/projects/{saved.id}").classes("tile-link")
        text("span", f"{_contents(project)} · {ago(saved.updated_at)}").classes("muted small")
        with ui.element("button").classes("icon-button tile-menu") as more:
            more.props["aria-label"] = f"Actions for {saved.name}"
            icon("more_horiz")
            with ui.menu():
                ui.menu_item("Rename", lambda: _ask_name(saved, tiles))
                ui.menu_item("Make a copy", once(copy))
                ui.menu_item("Export").props(f"href=/api/projects/{saved.id}/file download")
                ui.menu_item("Delete", lambda: confirm("Delete", saved.name, FOR_GOOD, delete))


def _ask_name(saved: SavedProject, tiles: ui.element) -> None:
    def save(new_name: str) -> None:
        latest = projects.get(saved.id)
        projects.save(saved.id, renamed(loads(latest.body), new_name), latest.revision)

    async def rename(name: str) -> None:
        await io_bound(save, name)
        await _saved(tiles)

    ask_name("project", saved.name, rename)


def _miniature(project: Project) -> None:
    """A column for each main kind, with a bar for each of its first blocks."""
    with ui.element("span").classes("miniature").props("aria-hidden=true"):
        for kind in KINDS[ROOT].accepts:
            with ui.element("span").props(f"data-family={KINDS[kind].family}"):
                for block in project.root.all(kind)[:4]:
                    ui.element("span").style(f"height: {min(8 + 7 * len(list(block.walk())), 60)}px")


def _contents(project: Project) -> str:
    repeatable = [kind for kind, slot in KINDS[ROOT].accepts.items() if slot.most is None]
    return ", ".join(count(len(project.root.all(kind)), KINDS[kind].label.lower()) for kind in repeatable)
