"""Running a run in the terminal: its progress as it goes, then its results."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich.live import Live
from rich.text import Text

from blocks.support.errors import TeachbackError
from builder.cli.output import err, out
from builder.cli.reports import print_document
from builder.engine import lifecycle
from builder.engine.children import contests_of, seconds_left_in, stages_within
from builder.engine.execution import execute
from builder.engine.failures import failed_episodes
from builder.engine.kinds import kind_of
from builder.engine.lifecycle import outlook
from builder.engine.progress import duration
from builder.engine.stages import Result
from builder.engine.status import awaited_replies
from builder.engine.streaming import streamed
from builder.home import home
from builder.store import runs
from builder.store.tables import Run, Stage

LOG_SECONDS = 20  # between progress lines, when standard error is not a terminal


def follow(run_id: str, result: dict[str, Any], as_json: bool) -> None:
    """Execute the run here. Anything short of done is an error."""
    result["run"] = run_id
    err.print(f"Run {run_id}.")
    for line in outlook(run_id):
        err.print(line)
    lifecycle.withdraw_cancel(runs.whole(run_id).id)
    try:
        with _showing_progress(run_id):
            execute(run_id)
    except KeyboardInterrupt:
        err.print(f"Interrupted. To go on: teachback runs resume {run_id}")
        raise
    except TeachbackError:
        present(run_id, result, as_json, whole=False)
        raise
    present(run_id, result, as_json, whole=False)
    if result["status"] == "waiting":
        raise TeachbackError(_how_to_reply(run_id))
    if result["status"] != "done":
        raise TeachbackError(f"The run was {result['status']}. To go on: teachback runs resume {run_id}")


def present(run_id: str, result: dict[str, Any], as_json: bool, whole: bool = True) -> None:
    """Print a run's results. Unless they are wanted `whole`, the evidence is left to another command."""
    result |= (found := kind_of(runs.get(run_id)).report(run_id)).model_dump(mode="json")
    if not as_json:
        print_document(document := found.document(), whole)
        if whole and found.error:  # a run that has just ended raises its own
            out.print(f"\n{found.error}", soft_wrap=True)
        if not whole and any(section.folded and section.shown for section in document.sections):
            out.print(f"\nFor all the figures and notes: teachback runs show {run_id}", soft_wrap=True)


def _how_to_reply(run_id: str) -> str:
    lines = ["The run is waiting for pasted replies."]
    awaited = [a for each in contests_of(run_id).values() or [run_id] for a in awaited_replies(each)]
    for number, attempt in enumerate(awaited, 1):
        path = home("runs", run_id) / f"prompt-{number}.txt"
        path.write_text(attempt.prompt, encoding="utf-8")
        lines.append(f"Give {path} to a model, then: teachback runs reply {attempt.run_id} '{attempt.lane}' REPLY.txt")
    return "\n".join(lines)


@contextmanager
def _showing_progress(run_id: str) -> Iterator[None]:
    stop, run = threading.Event(), runs.get(run_id)
    told = {(s.run_id, s.lane, s.name, s.updated_at) for s in stages_within(run_id) if s.finished}

    def watch(live: Live) -> None:
        logged, stopped = time.monotonic(), False
        while not stopped:
            stopped, stages = stop.wait(1), stages_within(run_id)
            for stage in stages:
                if stage.finished and (key := (stage.run_id, stage.lane, stage.name, stage.updated_at)) not in told:
                    told.add(key)
                    err.print(f"{stage.lane}: {stage.name} {_ending(stage)}")
            live.update(Text(_summary(run, stages)), refresh=True)
            if not err.is_terminal and time.monotonic() - logged > LOG_SECONDS:
                logged = time.monotonic()
                err.print(_summary(run, stages))

    with Live(console=err, transient=True, auto_refresh=False, redirect_stdout=False, redirect_stderr=False) as live:
        watcher = threading.Thread(target=watch, args=(live,), daemon=True)
        watcher.start()
        try:
            yield
        finally:
            stop.set()
            watcher.join()


def _ending(stage: Stage) -> str:
    if stage.error:
        return f"{'failed' if Result.of(stage).retry else 'was refused'}. {stage.error}"
    if failed := failed_episodes(stage):
        return f"ended with {failed:,} of {stage.total:,} episodes failed"
    return f"reused from run {earlier}" if (earlier := Result.of(stage).reused_from) else "done"


def _summary(run: Run, stages: list[Stage]) -> str:
    left = seconds_left_in(run, stages)
    lines = [
        f"{sum(s.finished for s in stages)} of {len(stages)} stages"
        + (f", about {duration(left)} left" if left else "")
    ]
    for stage in stages:
        if stage.started_at and not stage.finished:
            left = stage.seconds_left
            lines.append(
                f"  {stage.lane}: {stage.name} {stage.done:,}/{stage.total:,}"
                + (f", {duration(left)} left" if left else "")
                + (f", {doing}" if (doing := streamed(stage)) else "")
            )
    return "\n".join(lines)
