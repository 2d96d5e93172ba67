"""Stored settings lose `full_contract`, `keep_spec`, `stop_early` and `budget_share`, which joins the budget."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

Settings = dict[str, Any]

TEMPLATE_BUDGET = 48_000  # tokens, in every template up to this revision

RUN = sa.table("run", sa.column("id"), sa.column("kind"), sa.column("settings", sa.JSON()), sa.column("project"))
STAGE = sa.table("stage", sa.column("run_id"), sa.column("lane"), sa.column("result", sa.JSON()))


def upgrade() -> None:
    connection = op.get_bind()
    stored = {run.id: run for run in connection.execute(sa.select(RUN).where(RUN.c.kind != "duel"))}
    for run in stored.values():
        settings, project = run.settings, run.project
        if run.kind == "contest":
            project = _convert_contest(settings, project)
        elif run.kind == "calibration":
            _convert_calibration(settings)
        elif run.kind == "study":
            parts = connection.execute(sa.select(STAGE).where(STAGE.c.run_id == run.id))
            contests = {stage.lane: stored.get(stage.result.get("run")) for stage in parts}
            for number, contest in enumerate(settings["contests"]):
                first = contests.get(f"{number}.0")
                _convert_contest(contest, first.project if first else "")
        connection.execute(RUN.update().where(RUN.c.id == run.id).values(settings=settings, project=project))


def _convert_contest(settings: Settings, project: str) -> str:
    """Change `settings` in place, and return the project file, whose Budget block is what a resume trains on."""
    settings.pop("full_contract", None)
    settings.pop("keep_spec", None)
    settings.pop("stop_early", None)  # its looks stay in the preflight's result
    if (share := _take_share(settings)) == 1:
        return project
    tree, budget = json.loads(project or "{}"), settings.get("budget")
    for block in (block for main in tree.get("blocks", ()) for block in main.get("children", ())):
        if block["kind"] == "budget":
            budget = int("".join(filter(str.isdigit, block["values"]["tokens"])))
            block["values"]["tokens"] = str(_spent(budget, share))
    if settings.get("budgets"):
        settings["budgets"] = list(dict.fromkeys(_spent(one, share) for one in settings["budgets"]))
    elif budget:
        settings["budget"] = _spent(budget, share)
    return project and json.dumps(tree, indent=2, ensure_ascii=False) + "\n"


def _convert_calibration(settings: Settings) -> None:
    """Change `settings` in place. A subject's own budget or recipe replaces the calibration's."""
    shared = settings["training"]
    budget, share = shared.get("budget") or TEMPLATE_BUDGET, _take_share(shared)
    shared["budget"] = _spent(budget, share)
    for own in (subject.get("training", {}) for subject in settings["subjects"]):
        if "budget" in own or "recipe" in own:
            own["budget"] = _spent(own.get("budget", budget), _take_share(own) if "recipe" in own else share)


def _take_share(settings: Settings) -> float:
    return float(settings.get("recipe", {}).pop("budget_share", 1))


def _spent(budget: int, share: float) -> int:
    return max(1, round(budget * share))
