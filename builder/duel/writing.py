"""The authors' two turns: every environment, and after the first round every counter-move."""

from functools import partial

from blocks.project import loads
from blocks.settings import tool_inputs
from blocks.support.files import read_text
from builder.authoring.attempts import findings_of
from builder.authoring.authors import Author, FromRecording, NoReply, Outage, make_author
from builder.authoring.dialogue import Dialogue, Refused
from builder.authoring.duels import checks
from builder.authoring.duels.evidence import evidence
from builder.authoring.duels.prompts import Topic
from builder.authoring.duels.recordings import recording
from builder.authoring.duels.replies import read_plan
from builder.authoring.duels.stages import Brief, commission, revise
from builder.authoring.replies import extract_module
from builder.authoring.settings import FileAuthor, RecordedAuthor
from builder.duel.plan import PLAY, READY_MADE, Entry
from builder.duel.plays import pairs
from builder.duel.record import Record, Version
from builder.engine.session import Together
from builder.engine.stages import AuthoringResult
from builder.engine.writing import Turn, write, write_all
from builder.store import runs
from builder.store.keys import Lane, StageKey, StageKind
from students.inspection.findings import errors
from students.policies.hosted.spending import Ledger
from students.types import Episode

STEPS = 3  # of an environment that needs no repair


class Writing:
    def __init__(self, record: Record, ledger: Ledger, together: Together) -> None:
        self._record, self._duel, self._together = record, record.duel, together
        self._settings = {author.name: author for author in record.duel.authors}
        self._authors: dict[str, Author] = {
            name: FromRecording(recording(a.recording).replies)
            if isinstance(a, RecordedAuthor)
            else make_author(a, ledger)
            for name, a in self._settings.items()
        }

    def environments(self) -> bool:
        """False while a pasted reply is awaited."""
        return self._take({e.lane(): partial(self._first, e) for e in self._record.entries.values()})

    def counter_moves(self) -> bool:
        written = [v for v in self._record.versions(PLAY).values() if v.entry.domain != READY_MADE]
        return self._take({v.entry.lane(revised=True): partial(self._counter, v) for v in written})

    def _take(self, turns: dict[Lane, Turn]) -> bool:
        by_draw = sorted(turns, key=lambda lane: (lane.draw, lane.domain))  # authors side by side
        run_id, threads = self._record.run.id, self._together
        tasks = {
            lane.name: partial(write, run_id, lane, self._authors[lane.author], turns[lane], threads, STEPS)
            for lane in by_draw
        }
        write_all(run_id, tasks, threads)
        return all(runs.stage_at(run_id, StageKey(lane, StageKind.AUTHORING)).finished for lane in turns)

    def _first(self, entry: Entry, dialogue: Dialogue) -> AuthoringResult:
        author, brief = self._settings[entry.author], self._brief(entry)
        if isinstance(author, FileAuthor):
            text = read_text(path := author.paths[entry.draw])
            source = text if path.suffix == ".py" else extract_module(text) or text
            findings = checks.inspect(source, brief.limits, brief.tools)
            if refused := errors(findings):
                raise Refused(f"{path.name} was refused. {refused[0].message}")
            return AuthoringResult(source=source, findings=findings)
        if isinstance(author, RecordedAuthor) and (domain := recording(author.recording).domain) != entry.domain:
            raise NoReply(f"The recording {author.recording} was written for the domain {domain}.")
        plan, code = commission(brief, dialogue)
        return AuthoringResult(
            source=code.source, findings=findings_of(code), design=read_plan(plan.reply or "").design
        )

    def _counter(self, version: Version, dialogue: Dialogue) -> AuthoringResult:
        def episode(solver: str, seed: int, hinted: bool) -> Episode:
            played = self._record.episode(version, solver, seed, hinted)
            assert played is not None
            return played

        wins = {(a.solver, int(a.seed)): (bool(a.won), bool(b.won)) for a, b in pairs(self._record.plays(version))}
        if not wins:
            raise Outage("No solver completed a pair of plays, so there was nothing to answer.")
        names = self._record.solvers + [endpoint.model for endpoint in self._duel.endpoints()]
        shown = evidence(version.lane, wins, episode, names)
        if isinstance(author := self._settings[version.entry.author], RecordedAuthor):
            dialogue.author = FromRecording(recording(author.recording).counter_moves)
        code = revise(self._brief(version.entry), dialogue, version.source, shown)
        return AuthoringResult(source=code.source, findings=findings_of(code))

    def _brief(self, entry: Entry) -> Brief:
        duel, run = self._duel, self._record.run
        topic = Topic(entry.domain, run.spec, duel.audience, entry.draw, duel.environments)
        tools = tool_inputs(loads(run.project)) if run.project else None
        return Brief(topic, duel.limits, duel.repairs, duel.restarts, tools)
