"""What a contest's endpoints and its training service are likely to cost, stated before it starts."""

import math

from blocks.kinds import MEASURED_EPISODES
from builder.authoring.settings import EndpointAuthor
from builder.contest import Contest, plan
from builder.contest.sizing import FIRST_SEEDS
from builder.engine.benchmarks import open_golden
from builder.engine.estimates import (
    CHARACTERS_PER_TOKEN,
    SHORT_PROMPT,
    SHORT_REPLY,
    Use,
    completed,
    describe,
    dollars,
    in_play,
    player,
    use,
    writer,
)
from students.environments.general import GENERAL_CHECK
from students.inspection.probes import REVIEWED_SEEDS
from students.inspection.with_models import CHEAT_SEEDS

LONG_REPLY = 500  # tokens from a judge or a simulated user
EPISODE_TOKENS = 150  # how much of a training budget one episode, or one branch of it, is taken to use
MEASURING_EPISODES = 32  # on each environment, while the recipe is measured
INSPECTED_EPISODES = 200  # the most that a judge is taken to grade while one module is inspected
EXAMPLES = 4  # the most Good and Bad answers that a project is taken to have
USER_TURNS = 10  # the most that a simulated user is taken to speak in one episode


def estimate(contest: Contest, prompt: str) -> str | None:
    """A range of dollars and the cap, in words, or None if the contest pays for nothing.

    `prompt` is what an author is sent. If the contest only drafts, a judge and a simulated user are also priced by the
    episode, for the training that may follow.
    """
    if not (found := uses(contest, prompt)):
        return None
    by_episode = [one for one in _in_episodes(contest, 1000, 1000) if one.high.cost and contest.draft_only]
    later = [f"Every 1,000 episodes cost {dollars([one])} for {one.role}." for one in by_episode]
    return " ".join([describe(found, completed(contest.cap, found)), *later])


def uses(contest: Contest, prompt: str) -> list[Use]:
    """All that the contest pays for. One with no budget is taken to measure its own."""
    size, replies = len(prompt) / CHARACTERS_PER_TOKEN, {a.name: _replies(contest, a.name) for a in contest.authors}
    found = [writer(a, size, *replies[a.name]) for a in contest.authors if isinstance(a, EndpointAuthor)]
    found += inspection_uses(contest, *map(sum, zip(*replies.values(), strict=True)))
    trials = (
        sum(most for _, most in replies.values()) * MEASURING_EPISODES if contest.workbench or contest.drafts > 1 else 0
    )
    episodes = 0 if contest.draft_only else sum(_training_episodes(contest, budget) for budget in _budgets(contest))
    found += _in_episodes(contest, episodes, episodes + trials) + _service(contest, episodes, episodes + trials)
    if contest.hosted and (questions := _questions(contest)):
        found += [player("hosted references", one, contest.limits, questions, questions) for one in contest.hosted]
    return found


def inspection_uses(contest: Contest, fewest: int, most: int) -> list[Use]:
    """What models are asked while so many modules are inspected."""
    roles = (
        ("the cheating model", contest.inspection.cheat, CHEAT_SEEDS, CHEAT_SEEDS),
        ("the reviewer", contest.inspection.reviewer, REVIEWED_SEEDS, REVIEWED_SEEDS * EXAMPLES),
    )
    found = [player(role, one, contest.limits, fewest * low, most * high) for role, one, low, high in roles if one]
    return found + _in_episodes(contest, 0, most * INSPECTED_EPISODES)


def _replies(contest: Contest, author: str) -> tuple[int, int]:
    """The fewest and the most replies that the author gives."""
    return contest.environments * contest.drafts, contest.environments * plan.prompts_expected(contest, author)


def _questions(contest: Contest) -> int:
    """How many golden questions one player gets at most, over all the contests of a study."""
    each = 0 if contest.draft_only else sum(len(open_golden(golden)[1]) for golden in contest.golden)
    return each * len(_budgets(contest))


def _budgets(contest: Contest) -> list[int]:
    """The training budget of each contest in a study, or of this one. It is 0 where it will be measured."""
    return list(contest.budgets or [contest.budget or 0]) * max(1, len(contest.students))


def _in_episodes(contest: Contest, fewest: float, most: float) -> list[Use]:
    """What the judge and the simulated user need for this many episodes."""
    low, longest = (fewest * SHORT_PROMPT, fewest * SHORT_REPLY), max(SHORT_PROMPT, contest.limits.max_tokens)
    return [
        use(f"the {role}", endpoint, low, (most * requests * longest, most * requests * LONG_REPLY))
        for role, endpoint, requests in (("judge", contest.judge, 1), ("user", contest.user, USER_TURNS))
        if endpoint
    ]


def _service(contest: Contest, fewest: float, most: float) -> list[Use]:
    """What a training service samples and trains on, for this many episodes and the students' evaluation."""
    if not (tinker := contest.tinker):
        return []
    tries = 1 + (contest.pass_at.tries if contest.pass_at else 0)
    scored = (_students(contest) + 1) * (_questions(contest) * tries + len(GENERAL_CHECK) * len(_budgets(contest)))
    low, high = in_play(contest.limits, fewest + scored, most + scored)
    least = tinker.spend(*map(math.ceil, (*low, fewest * EPISODE_TOKENS)))
    greatest = tinker.spend(*map(math.ceil, (*high, most * contest.limits.max_tokens)))
    return [Use("the training service", "the training service", least, greatest, tinker.spend())]


def _students(contest: Contest) -> int:
    seeded = contest.model_copy(update={"seeds": contest.seeds or FIRST_SEEDS})
    paid = [entry.name for entry in plan.entries(contest) if entry.author or contest.tinker]
    return len(plan.students(seeded, paid))


def _training_episodes(contest: Contest, budget: int) -> float:
    """Roughly how many episodes all the students play on authored environments, in training and held out."""
    each = (budget / EPISODE_TOKENS or 2 * MEASURED_EPISODES) + 2 * contest.recipe.held_out
    return _students(contest) * each + len(contest.authors) * contest.environments * MEASURING_EPISODES
