"""Released names of what is in `builder.authoring.dialogue`."""

from collections.abc import Callable

from builder.authoring import dialogue
from builder.authoring.authors import Author
from builder.authoring.dialogue import CUT_OFF as CUT_OFF
from builder.authoring.dialogue import Awaiting as Awaiting
from builder.authoring.dialogue import failures as failures
from builder.authoring.dialogue import step_lane as step_lane


class Dialogue(dialogue.Dialogue):
    """A dialogue that is stored in a lane of a run."""

    def __init__(self, run_id: str, lane: str, author: Author, before_step: Callable[[list[str]], None]) -> None:
        super().__init__(dialogue.RunLog(run_id, lane), author, before_step)
