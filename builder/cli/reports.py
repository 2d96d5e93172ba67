"""Drawing a report in the terminal."""

from builder.cli.output import out, table
from builder.reports.document import Axis, Cell, Command, Document, Items, Part, Sentence, Table, Track

_TRACK = 21  # characters
_LINES = "|:"


def print_document(document: Document, folded: bool = True) -> None:
    """Print the sections, and the folded ones only if `folded` is true."""
    out.print(f"\n{document.title} ({document.subtitle})", style="bold", soft_wrap=True)
    for section in (s for s in document.sections if s.shown and (folded or not s.folded)):
        out.print(f"\n{section.title}" if section.title else "", style="bold", soft_wrap=True)
        for part in (Sentence(section.lead), *section.shown) if section.lead else section.shown:
            _print(part)


def _print(part: Part) -> None:
    match part:
        case Sentence(text):
            out.print(text, soft_wrap=True)
        case Command(purpose, words):
            out.print(f"{purpose}: teachback {words}", soft_wrap=True)
        case Items(items, title):
            lines = [title] * bool(title)
            for item in items:
                said = (f"[{item.badge.text}]" if item.badge else "", item.subject and f"{item.subject}:", item.text)
                lines += [f"- {' '.join(filter(None, said))}", *[f"  {item.example}"] * bool(item.example)]
            out.print("\n".join(lines), soft_wrap=True)
        case Table(columns, rows, title):
            axis = next((column for column in columns if isinstance(column, Axis)), Axis(""))
            ends = axis.ticks[0] + axis.ticks[-1].rjust(_TRACK - len(axis.ticks[0]))
            headings = [column if isinstance(column, str) else ends for column in columns]
            table(title or None, headings, ([_text(cell, axis) for cell in row] for row in rows))
            if axis.lines:
                out.print("   ".join(f"{_LINES[n]} {name}" for n, (name, _) in enumerate(axis.lines)), soft_wrap=True)


def _text(cell: str | Cell | Track, axis: Axis) -> str:
    if isinstance(cell, Track):
        marks = ["·"] * _TRACK
        for mark, at in [(_LINES[n], at) for n, (_, at) in enumerate(axis.lines)] + [("●", at) for at in cell.dots]:
            marks[round(at * (_TRACK - 1))] = mark
        return "".join(marks)
    return cell if isinstance(cell, str) else cell.text + f" ({cell.detail})" * bool(cell.detail)
