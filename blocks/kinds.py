"""The registry of block kinds: what each one holds, accepts and brings along."""

from typing import Literal

from pydantic import BaseModel

from blocks.methods import WORDINGS

ROOT = "project"
DEFAULT_STUDENT = "HuggingFaceTB/SmolLM2-135M-Instruct"
# With no Budget block, a student trains on about this many episodes' worth of tokens; by GRPO alone, on twice as many.
MEASURED_EPISODES = 80
# The label of each type that an Input can have, by its name in JSON Schema. `[]` marks a list of that type.
INPUT_TYPES = {
    "": "Any type",
    "string": "Text",
    "integer": "Whole number",
    "number": "Number",
    "boolean": "True or false",
    "object": "Object",
    "array": "List",
    "string[]": "List of texts",
    "integer[]": "List of whole numbers",
    "number[]": "List of numbers",
    "boolean[]": "List of true or false",
    "object[]": "List of objects",
}


class Field(BaseModel, frozen=True):
    """One value on a block. Every value is stored as text; `control` says how it is edited and checked."""

    name: str
    label: str
    control: Literal["line", "prose", "identifier", "count", "choice", "flag", "file"] = "prose"
    required: bool = True
    placeholder: str = ""
    default: str = ""
    choices: dict[str, str] = {}  # value -> label


class Slot(BaseModel, frozen=True):
    """How many children of one kind a block takes. A new block brings `least` of them."""

    least: int = 0
    most: int | None = None


class Kind(BaseModel, frozen=True):
    name: str
    label: str
    family: str  # the main kind whose colour it shares
    help: str
    fields: tuple[Field, ...] = ()
    accepts: dict[str, Slot] = {}


ONE, OPTIONAL, SOME, ANY = Slot(least=1, most=1), Slot(most=1), Slot(least=1), Slot()


def _prose(name: str, label: str, family: str, help: str, placeholder: str) -> Kind:
    text = Field(name="text", label=label, placeholder=placeholder)
    return Kind(name=name, label=label, family=family, help=help, fields=(text,))


_KINDS = (
    Kind(
        name=ROOT,
        label="Project",
        family=ROOT,
        help="One environment, its tools and tasks, and how a student trains on it.",
        accepts={"environment": ONE, "tool": ANY, "task": SOME, "train": ONE},
    ),
    Kind(
        name="environment",
        label="Environment",
        family="environment",
        help="The world that the student works in.",
        fields=(Field(name="name", label="Name", control="line", placeholder="Name this world"),),
        accepts={"overview": ONE, "setup": ANY, "data": ANY, "user": OPTIONAL},
    ),
    _prose("overview", "Overview", "environment", "What the world is and what the student does there.", "An agent…"),
    _prose("setup", "Setup note", "environment", "A fact about the world's data or rules.", "Every world has…"),
    Kind(
        name="data",
        label="Data",
        family="environment",
        help="Your tables or documents: CSV, JSON, SQLite or text. Authors see the schema and a sample, and their "
        "environments query all of it.",
        fields=(
            Field(name="name", label="Name", control="line", placeholder="Name this data"),
            Field(name="file", label="File", control="file"),
        ),
    ),
    _prose(
        "user",
        "User",
        "environment",
        "A simulated person whom the student can ask, with the tool ask_user.",
        "A customer who…",
    ),
    Kind(
        name="tool",
        label="Tool",
        family="tool",
        help="Something the student can call. Authors must keep its name, and its inputs' names and types.",
        fields=(Field(name="name", label="Name", control="identifier", placeholder="tool_name"),),
        accepts={"goal": ONE, "input": ANY, "output": ONE},
    ),
    _prose("goal", "Goal", "tool", "What the tool is for.", "Looks up…"),
    Kind(
        name="input",
        label="Input",
        family="tool",
        help="One named value that the student passes to the tool. Separate its choices with commas, and put one that "
        "holds a comma in double quotes.",
        fields=(
            Field(name="name", label="Name", control="identifier", placeholder="input_name"),
            Field(name="text", label="Meaning", placeholder="what it is"),
            Field(name="type", label="Type", control="choice", required=False, choices=INPUT_TYPES),
            Field(name="optional", label="Optional", control="flag", required=False, choices={"": "No", "yes": "Yes"}),
            Field(name="choices", label="Choices", required=False, placeholder="choices"),
        ),
    ),
    _prose("output", "Output", "tool", "What the tool gives back. It completes “It returns …”.", "what comes back"),
    Kind(
        name="task",
        label="Task",
        family="task",
        help="A kind of job for the student. It may hold sub-tasks.",
        fields=(Field(name="name", label="Name", control="line", placeholder="Name this task"),),
        accepts={"question": ONE, "wording": OPTIONAL, "attachment": ANY, "scoring": ONE, "task": ANY},
    ),
    _prose("question", "Question", "task", "What the student is asked, in general terms.", "The student is asked…"),
    _prose(
        "wording",
        "Free wording",
        "task",
        "How the task's wording should vary. Authors may then write a reference that need not parse it.",
        "Requests may be curt or chatty…",
    ),
    Kind(
        name="attachment",
        label="Attached text",
        family="task",
        help="A policy, table or example that belongs to the task. Authors get it word for word.",
        fields=(
            Field(name="name", label="Title", control="line", placeholder="Title"),
            Field(name="text", label="Text", placeholder="Paste the text"),
        ),
    ),
    Kind(
        name="scoring",
        label="Scoring",
        family="task",
        help="What earns reward and what does not.",
        accepts={"good": SOME, "bad": ANY, "rubric": ANY},
    ),
    _prose("good", "Good answer", "task", "It completes “A good answer …”.", "looks things up first"),
    _prose("bad", "Bad answer", "task", "It completes “A bad answer …”.", "guesses"),
    Kind(
        name="rubric",
        label="Rubric",
        family="task",
        help="What a judge model looks for in an answer. A contest then needs a judge.",
        fields=(
            Field(name="name", label="Name", control="identifier", placeholder="rubric_name"),
            Field(name="text", label="Text", placeholder="A full score needs…"),
        ),
    ),
    Kind(
        name="train",
        label="Train",
        family="train",
        help="Who learns, how and for how long. Every student of a contest trains this way.",
        accepts={"student": ONE, "method": ONE, "budget": OPTIONAL, "better": OPTIONAL},
    ),
    Kind(
        name="student",
        label="Student",
        family="train",
        help="The model that is trained: a Hugging Face name or a folder.",
        fields=(Field(name="model", label="Model", control="line", default=DEFAULT_STUDENT),),
    ),
    Kind(
        name="method",
        label="Method",
        family="train",
        help="A warm start imitates the author's solution; GRPO and branching learn from the reward. "
        "Branching suits small students. "
        "Automatic skips the warm start when the untrained student already succeeds often.",
        fields=(
            Field(
                name="method",
                label="Method",
                control="choice",
                default="auto",
                choices={name: wording.label for name, wording in WORDINGS.items()},
            ),
        ),
    ),
    Kind(
        name="budget",
        label="Budget",
        family="train",
        help="How many tokens of episodes each student trains on. Tools' descriptions are not counted. Without this "
        f"block, the budget is measured as the run starts: about {MEASURED_EPISODES} episodes' worth.",
        fields=(Field(name="tokens", label="Tokens", control="count", default="48000"),),
    ),
    _prose("better", "Better means", "train", "It completes “A better student …”.", "solves more tasks"),
)

KINDS = {kind.name: kind for kind in _KINDS}
