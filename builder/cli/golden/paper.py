"""`teachback golden from-paper`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from blocks.support.errors import TeachbackError
from blocks.support.files import read_text, suggest, validate
from builder.cli.output import Json, command, err, out

if TYPE_CHECKING:
    from students.policies.hosted.settings import Endpoint


def from_paper(
    paper: Annotated[Path | None, typer.Argument(help="A PDF, Markdown or text file. Omit it to continue.")] = None,
    name: Annotated[str | None, typer.Option(help="The benchmark's name. By default, the file's.")] = None,
    model: Annotated[str | None, typer.Option(help="A model saved in the app, or the model at --base-url.")] = None,
    base_url: Annotated[str | None, typer.Option(help="An OpenAI-compatible endpoint.")] = None,
    key_variable: Annotated[str | None, typer.Option(help="The environment variable that holds its key.")] = None,
    writer: Annotated[str | None, typer.Option(help="For pasted replies: the model that you will ask.")] = None,
    reply: Annotated[Path | None, typer.Option(help="A file with the reply to the awaited prompt.")] = None,
    focus: Annotated[str | None, typer.Option(help="Which of the paper's tasks to take.")] = None,
    context: Annotated[int | None, typer.Option(help="The model's context in tokens. [default: 100000]")] = None,
    size: Annotated[int | None, typer.Option(help="How many items to draw. [default: 100]")] = None,
    as_json: Json = False,
) -> None:
    """Have a model draft a project and a benchmark from a paper. Exits with 1 if its draft is refused."""
    from builder.curation import drafts, importing
    from golden.catalog.registry import name_for

    with command(as_json, name=name, status="failed", failures=[]) as result:
        if not (name := name or (name_for(paper.name) if paper else None)):
            raise TeachbackError("Give a paper, or the --name of an import to continue.")
        result["name"], pasted = name, read_text(reply) if reply else None
        given = {"focus": focus, "context": context, "size": size}
        settings = {key: value for key, value in given.items() if value is not None}
        if paper and not (name in drafts.names() and reply and drafts.get(name).file == paper.name):
            importing.start(name, paper, _writer(model, base_url, key_variable, writer), **settings)
        elif not paper and (settings or model or base_url or writer):
            raise TeachbackError("An import keeps the settings that it began with. Give only --name and --reply.")
        draft = importing.advance(name, pasted, err.print)
        if draft is None:
            return _drafted(name, result, as_json)
        result |= {"status": "waiting", "failures": draft.failures, "prompt": str(drafts.prompt_file(name))}
        if not as_json:
            for failure in draft.failures:
                out.print(f"Refused: {failure}", soft_wrap=True)
            again = f"teachback golden from-paper --name {name}"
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
    from builder.curation.importing import PROJECT
    from builder.curation.summary import summarise
    from builder.engine.benchmarks import catalog

    summary, origin = summarise(name), catalog().origin(name)
    assert origin is not None
    result |= {"status": "in review", "project": str(catalog().folder(name) / PROJECT)}
    result |= summary.model_dump(include={"verified", "items", "version"})
    result |= origin.model_dump(mode="json", include={"rules", "departures", "warnings"})
    if not as_json:
        for line in (
            f"Drafted {name}: {summary.verified} of {summary.items} items are verified, and the passages of all "
            f"{len(origin.rules)} rules are in the paper.",
            *(f"warning: {warning}" for warning in origin.warnings),
            f"Its project is in the app, and in {result['project']}",
            f"It cannot score a contest until a person approves it: teachback golden review {name}",
        ):
            out.print(line, soft_wrap=True)
