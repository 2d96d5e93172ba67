"""The preflight, outside any run."""

from blocks.kinds import DEFAULT_STUDENT
from blocks.settings import train_settings
from blocks.support.errors import TeachbackError
from blocks.templates import open_project
from builder.contest import Contest
from builder.contest.demo import demo_contest
from builder.contest.sizing import sized
from builder.engine import preflight
from builder.engine.benchmarks import detectable_gain
from builder.engine.jobs.work import Setting
from builder.engine.players import require_student
from builder.engine.stages import Check
from builder.engine.workers import Workers
from builder.store import models
from students.environments.sandbox import Sandbox
from students.policies.hosted.spending import Ledger
from students.types import EnvironmentFault


def examine(contest: Contest | None) -> list[Check]:
    """Check what the contest needs. With no contest, check what the demo needs and the models saved in the app."""
    checks = [_sandbox()]
    if contest:
        checks += preflight.check_endpoints(contest, Ledger(contest.cap))
        project = open_project(contest.project)
        student = contest.student or train_settings(project).student
        contest = contest if contest.golden else sized(contest, project)
    else:
        checks += [preflight.check_endpoint(endpoint, tools=True) for endpoint in models.every().values()]
        contest, student = demo_contest(), DEFAULT_STUDENT
    try:
        require_student(student)
        with Workers(1) as workers:
            checks += preflight.check_machine(
                Setting(student, contest.decoding, contest.limits, contest.recipe, contest.tinker), workers
            )[1]
    except TeachbackError as error:
        checks += [Check(name="student", status="error", message=str(error)), preflight.check_disk()]
    for golden in contest.golden:
        try:
            message = f"The smallest gain it could detect is about {100 * detectable_gain(golden):.0f} points."
            checks.append(Check(name=golden.label, status="ok", message=message))
        except TeachbackError as error:
            checks.append(Check(name=golden.label, status="error", message=str(error)))
    return checks


def _sandbox() -> Check:
    try:
        Sandbox("").close()
    except (EnvironmentFault, OSError) as fault:
        return Check(name="sandbox", status="error", message=str(fault))
    return Check(name="sandbox", status="ok", message="Monty starts.")
