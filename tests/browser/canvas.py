"""Driving the canvas as a user does, with a real mouse."""

from pathlib import Path

from playwright.sync_api import Locator, Page, expect

from blocks.project import Project, loads
from builder.store import projects

Point = tuple[float, float]
SUMS = {
    "Environment name": "Sums",
    "Overview": "An assistant solves word problems with a calculator.",
    "Tool name": "calculate",
    "Goal": "Works out an arithmetic expression.",
    "Input name": "expression",
    "Input meaning": "whole numbers joined by operators",
    "Output": "the result",
    "Task name": "Solve a word problem",
    "Question": "The student is asked for one number.",
    "Good answer": "uses the calculator and gives its result",
}


def open_project(page: Page, project: Project) -> str:
    project_id = projects.create(project).id
    visit(page, project_id)
    return project_id


def visit(page: Page, project_id: str) -> None:
    page.goto(f"/projects/{project_id}")
    wait_until_saved(page)


def wait_until_saved(page: Page) -> None:
    expect(page.locator(".save-status")).to_have_attribute("data-status", "saved")


def saved_project(page: Page) -> Project:
    """What the database holds for the open project, once the page has saved."""
    wait_until_saved(page)
    return loads(projects.get(page.url.rsplit("/", 1)[1]).body)


def click_when_connected(page: Page, target: Locator) -> None:
    """NiceGUI's buttons do nothing until the page's websocket is up."""
    page.wait_for_function("window.did_handshake")
    target.click()


def tray(page: Page, kind: str) -> Locator:
    return page.locator(f".tray [data-kind={kind}]")


def blocks(page: Page, kind: str) -> Locator:
    return page.locator(f".board [data-kind={kind}]")


def spec(page: Page) -> Locator:
    return page.locator(".spec-text")


def label(block: Locator) -> Locator:
    """The part of a block that it is picked up by."""
    return block.locator(".block-label").first


def point(target: Locator, across: float = 0.5, down: float = 0.5) -> Point:
    box = target.bounding_box()
    return box["x"] + box["width"] * across, box["y"] + box["height"] * down


def hold(page: Page, source: Locator, target: Locator | Point) -> None:
    """Pick `source` up and carry it to `target`, without letting go."""
    page.mouse.move(*point(source))
    page.mouse.down()
    page.mouse.move(*(point(target) if isinstance(target, Locator) else target), steps=3)


def drag(page: Page, source: Locator, target: Locator | Point) -> None:
    wait_until_saved(page)  # a save brings problems, which move blocks
    hold(page, source, target)
    page.mouse.up()


def written(path: Path, content: str) -> Path:
    path.write_text(content, encoding="utf-8")
    return path


def choose_file(button: Locator, path: Path) -> None:
    with button.page.expect_file_chooser() as chooser:
        button.click()
    chooser.value.set_files(path)


def drop_file(target: Locator, path: Path) -> None:
    """Send the events of a file dropped from the desktop, which no mouse of Playwright's can reach.

    The file goes through an input, since browsers treat a file on disk differently from one that a script makes.
    """
    carrier = target.page.evaluate_handle(
        "document.body.appendChild(Object.assign(document.createElement('input'), { type: 'file', hidden: true }))"
    )
    carrier.as_element().set_input_files(path)
    unhandled = target.evaluate(
        """(element, carrier) => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(carrier.files[0]);
          carrier.remove();
          const options = { dataTransfer, bubbles: true, cancelable: true };
          return ["dragover", "drop"].filter((type) => element.dispatchEvent(new DragEvent(type, options)));
        }""",
        carrier,
    )
    assert not unhandled, "The browser would open the file in place of the page."


def build_from_blank(page: Page) -> str:
    """From the home page to a finished project with one tool, `calculate(expression)`. Returns its id."""
    page.goto("/")
    click_when_connected(page, page.get_by_role("button", name="Blank project"))
    board = page.get_by_role("application", name="Canvas")
    expect(board).to_contain_text("Drag a block here")
    page.get_by_label("Project name").fill("Sums")

    spots = {"environment": (0.07, 0.06), "tool": (0.42, 0.06), "task": (0.42, 0.52), "train": (0.07, 0.52)}
    for kind, spot in spots.items():
        drag(page, tray(page, kind), point(board, *spot))
        expect(blocks(page, kind)).to_have_count(1)
    drag(page, tray(page, "input"), label(blocks(page, "output")))

    for field, text in SUMS.items():
        board.get_by_role("textbox", name=field, exact=True).fill(text)
    wait_until_saved(page)
    expect(page.get_by_text("Complete", exact=True)).to_be_visible()
    return page.url.rsplit("/", 1)[1]
