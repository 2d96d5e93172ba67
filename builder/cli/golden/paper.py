"""Having a model draft a benchmark: `teachback golden from-paper`, and `teachback golden add --project`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from blocks.support.errors import RunCommand, TeachbackError
from blocks.support.files import read_text, suggest, validate
from builder.cli.output import Json, command, err, out

if TYPE_CHECKING:
    from students.policies.hosted.settings import Endpoint

Model = Annotated[str | None, typer.Option(help="Who drafts it: a model saved in the app, or the one at --base-url.")]
BaseUrl = Annotated[str | None, typer.Option(help="An OpenAI-compatible endpoint.")]
KeyVariable = Annotated[str | None, typer.Option(help="The environment variable that holds its key.")]
Reply = Annotated[Path | None, typer.Option(help="A file with the reply to the awaited prompt.")]
ExamOf = Annotated[str | None, typer.Option(help="Have a model draft an exam for this project file or template.")]


def from_paper(
    paper: Annotated[Path | None, typer.Argument(help="A PDF, Markdown or text file. Omit it to continue.")] = None,
    name: Annotated[str | None, typer.Option(help="The benchmark's name. By default, the file's.")] = None,
    model: Model = None,
    base_url: BaseUrl = None,
    key_variable: KeyVariable = None,
    writer: Annotated[str | None, typer.Option(help="For pasted replies: the model that you will ask.")] = None,
    reply: Reply = None,
    focus: Annotated[str | None, typer.Option(help="Which of the paper's tasks to take.")] = None,
    context: Annotated[int | None, typer.Option(help="The model's context in tokens. [default: 100000]")] = None,
    size: Annotated[int | None, typer.Option(help="How many items to draw. [default: 100]")] = None,
    as_json: Json = False,
) -> None:
    """Have a model draft a project and a benchmark from a paper. Exits with 1 if its draft is refused."""
    from builder.curation import drafts, importing
    from builder.curation.papers import read_paper
    from golden.catalog.registry import name_for

    with command(as_json, name=name, status="failed", failures=[]) as result:
        if not (name := name or (name_for(paper.name) if paper else None)):
            raise TeachbackError("Give a paper, or the --name of an import to continue.")
        result["name"], pasted = name, read_text(reply) if reply else None
        given = {"focus": focus, "context": context, "size": size}
        settings = {key: value for key, value in given.items() if value is not None}
        who = (model, base_url, key_variable, writer)
        if paper and not (name in drafts.names() and drafts.get(name).file == paper.name):
            importing.start(name, paper, _writer(*who), **settings)
        else:
            _continue(name, settings, who, read_paper(paper) if paper else None)
        _advance(name, pasted, f"teachback golden from-paper --name {name}", result, as_json)


def draft_exam(
    name: str,
    project: str,
    who: tuple[str | None, ...],
    reply: Path | None,
    size: int | None,
    result: dict[str, Any],
    as_json: bool,
) -> None:
    """Begin or continue an exam. `who` has the options --model, --base-url, --key-variable and --writer."""
    from blocks.project import loads
    from blocks.spec import render
    from blocks.templates import open_project
    from builder.curation import drafts, importing

    result |= {"status": "failed", "failures": []}
    opened, pasted = open_project(project), read_text(reply) if reply else None
    if name in drafts.names() and drafts.get(name).project:
        if render(loads(drafts.get(name).project)) != render(opened):
            raise TeachbackError(f"{name} is being drafted from another spec.", RunCommand(f"golden remove {name}"))
        _continue(name, {} if size is None else {"size": size}, who)
    else:
        importing.start_exam(name, opened, _writer(*who), size)
    _advance(name, pasted, f"teachback golden add {name} --project {shlex.quote(project)}", result, as_json)


def _continue(name: str, settings: dict[str, Any], who: tuple[str | None, ...], paper: str | None = None) -> None:
    from builder.curation import drafts, importing

    draft = drafts.get(name)
    if any(getattr(draft, key) != value for key, value in settings.items()) or paper not in (None, draft.paper):
        raise TeachbackError(
            f"{name} is being drafted, and only its writer can change. Remove it to begin again.",
            RunCommand(f"golden remove {name}"),
        )
    if any(who):
        importing.change_writer(name, _writer(*who))


def _advance(name: str, pasted: str | None, again: str, result: dict[str, Any], as_json: bool) -> None:
    """`again` is the command that continues the draft."""
    from builder.curation import drafts, importing

    if (draft := importing.advance(name, pasted, err.print)) is None:
        return _drafted(name, result, as_json)
    result |= {"status": "waiting", "failures": draft.failures, "prompt": str(drafts.prompt_file(name))}
    if not as_json:
        for failure in draft.failures:
            out.print(f"Refused: {failure}", soft_wrap=True)
        paste = f"Give {result['prompt']} to {draft.writer}, save its reply, and run: {again} --reply FILE"
        out.print(f"To ask for more repairs: {again}" if draft.endpoint else paste, soft_wrap=True)
    raise typer.Exit(1 if draft.failures else 0)


def _writer(model: str | None, base_url: str | None, key_variable: str | None, writer: str | None) -> "Endpoint | str":
    from builder.store import models
    from students.policies.hosted.settings import Endpoint

    if bool(model) == bool(writer):
        raise TeachbackError("Say who drafts it: --model for an endpoint, or --writer for replies that you will paste.")
    if base_url or key_variable:
        return validate(Endpoint, {"base_url": base_url, "model": model, "key_variable": key_variable}, "The endpoint")
    if model and model not in (saved := models.every()):
        raise TeachbackError(f"No model is saved as {model!r}, and there is no --base-url. {suggest(model, [*saved])}")
    return models.every()[model] if model else str(writer)


def _drafted(name: str, result: dict[str, Any], as_json: bool) -> None:
    from builder.curation.summary import summarise
    from builder.engine.benchmarks import catalog
    from golden.catalog.origins import PROJECT

    summary, origin = summarise(name), catalog().origin(name)
    assert origin is not None
    result |= {"status": "in review", "installed": True, "project": str(catalog().folder(name) / PROJECT)}
    result |= summary.model_dump(include={"verified", "items", "version"})
    result |= origin.model_dump(mode="json", include={"rules", "departures", "warnings"})
    if not as_json:
        passages = f"The passages of all {len(origin.rules)} rules are in the paper."
        for line in (
            f"Drafted {name}: {summary.verified} of {summary.items} items are verified.",
            *(f"warning: {warning}" for warning in origin.warnings),
            *[f"{passages} Its project is in the app, and in {result['project']}"] * (origin.kind == "paper"),
            f"It cannot score a contest until a person approves it: teachback golden review {name}",
        ):
            out.print(line, soft_wrap=True)
