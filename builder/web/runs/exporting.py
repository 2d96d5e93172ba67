"""Taking an accepted environment, and the students trained on it, out of the app."""

from collections.abc import Sequence
from urllib.parse import urlencode

from builder.web.parts import box, hint, panel
from builder.web.widgets import link_button
from students.export import FRAMEWORKS


def export_panel(run_id: str, lane: str, students: Sequence[str] = (), is_module: bool = True) -> None:
    """A refusal opens as a page of text, which a `download` attribute would hide. Only a module can be a package."""

    def offer(label: str, what: str, **query: str) -> None:
        link_button(label, f"/runs/{run_id}/export/{what}?{urlencode(query)}", icon_name="file_download")

    if not (is_module or students):
        return
    lead = "A package to install with pip. It needs no Teachback, and keeps this code in the sandbox."
    with panel("Export", lead * is_module):
        if is_module:
            with box("cluster"):
                for target, framework in FRAMEWORKS.items():
                    offer(framework.title, "environment", lane=lane, to=target)
        if students:
            hint("Trained on it, as a PEFT adapter with a model card:")
            with box("cluster"):
                for name in students:
                    offer(f"Student {name}", "student", name=name)
