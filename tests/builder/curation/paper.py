"""A short paper of our own, and a reply that drafts it."""

import json
import textwrap

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from builder.curation.outline import Outline
from tests.support.modules import lockers

LOOK = "An attempt counts only if the agent opened the locker that the question names"
ONE_THING = "The final answer must name the thing inside and no other thing"
PAGES = (
    "Cloakroom: a small test of looking before answering\n"
    "Agents often answer from habit where one lookup would settle the matter. We describe a task that separates "
    "the two. A cloakroom has four lockers, and each holds one everyday thing. A single tool opens a locker and "
    "shows what it holds.",
    f"Scoring\n{LOOK}. {ONE_THING}, so that listing everything earns nothing. A guess is right 8.3 times in 100.",
)
TEXT = "\n".join(PAGES)
MODULE = lockers(
    '"What is in locker " + self.wanted + "?"', '"A guest left something in " + self.wanted + ". Name it."'
)
OUTLINE = {
    "name": "Cloakroom",
    "overview": "An attendant says what a locker holds.",
    "tools": [
        {
            "name": "open_locker",
            "goal": "Opens a locker.",
            "inputs": {"locker": "its label"},
            "output": "holds, a thing",
        }
    ],
    "tasks": [{"name": "Look", "question": "Someone asks about one locker.", "good": ["opens it and names the thing"]}],
    "rules": [
        {"rule": "The named locker must be opened.", "passage": LOOK, "tools": ["open_locker"]},
        {"rule": "Only one thing may be named.", "passage": ONE_THING},
    ],
    "departures": ["The list of things is invented."],
}


def cloakroom(question="Someone asks what a locker holds."):
    """The project that the reply outlines."""
    return Outline.model_validate(OUTLINE | {"tasks": [OUTLINE["tasks"][0] | {"question": question}]}).project()


def reply(module=MODULE, **changes):
    return f"Here it is.\n\n```json\n{json.dumps(OUTLINE | changes, indent=2)}\n```\n\n```python\n{module}```\n"


def write_pdf(path, pages=PAGES, password=None):
    def named(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = PdfWriter()
    font = named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page, content = writer.add_blank_page(595, 842), DecodedStreamObject()
        lines = [line for paragraph in text.splitlines() for line in textwrap.wrap(paragraph, 60)]
        content.set_data(f"BT /F1 11 Tf 14 TL 60 780 Td {' '.join(f'({line}) Tj T*' for line in lines)} ET".encode())
        page[NameObject("/Resources")] = named(Font=named(F1=font))
        page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(path)
    return path
