"""What a contest's endpoints are likely to cost, stated before it starts."""

from dataclasses import dataclass

from blocks.kinds import MEASURED_EPISODES
from builder.authoring.settings import EndpointAuthor
from builder.contest import Contest, plan
from builder.contest.plan import _prompts_expected
from builder.contest.sizing import FIRST_SEEDS, as_asked
from builder.engine.benchmarks import open_golden
from students.inspection.probes import REVIEWED_SEEDS
from students.inspection.with_models import CHEAT_SEEDS
from students.policies.hosted.settings import Endpoint

CHARACTERS_PER_TOKEN = 4
SHORT_MODULE, LONG_MODULE = 1_600, 4_800  # tokens. The recorded replies have 6,400 to 19,100 characters
SHORT_PROMPT, SHORT_REPLY, LONG_REPLY = 500, 50, 500  # tokens in one request of a player, a judge or a simulated user
EPISODE_TOKENS = 150  # how much of a training budget one episode, or one branch of it, is taken to use
MEASURING_EPISODES = 32  # on each environment, while the recipe is measured
EXAMPLES = 4  # the most Good and Bad answers that a project is taken to have
USER_TURNS = 10  # the most that a simulated user is taken to speak in one episode

Tokens = tuple[float, float]  # prompt tokens and reply tokens


@dataclass(frozen=True)
class _Use:
    """The tokens that an endpoint uses in one role, if all goes quickly and if it runs to its limits."""

    role: str
    endpoint: Endpoint
    low: Tokens
    high: Tokens

    def dollars(self, tokens: Tokens) -> float:
        return (tokens[0] * self.endpoint.input_price + tokens[1] * self.endpoint.output_price) / 1e6

    @property
    def priced(self) -> bool:
        return bool(self.dollars((1, 1)))


def estimate(contest: Contest, prompt: str) -> str | None:
    """A range of dollars in words, or None if the contest uses no endpoint. `prompt` is what an author is sent.

    A contest with no budget is taken to measure its own. If it only drafts, a judge and a simulated user are priced by
    the episode.
    """
    if not contest.endpoints():
        return None
    size = len(prompt) / CHARACTERS_PER_TOKEN
    total, by_episode = [*_authors(contest, size), *_inspectors(contest), *_references(contest)], []
    if not contest.draft_only:
        total += _in_episodes(contest, sum(_training_episodes(contest, budget) for budget in _budgets(contest)))
    else:
        by_episode = _in_episodes(contest, 1000)
    sentences = []
    if priced := [use for use in total if use.priced]:
        roles = list(dict.fromkeys(use.role for use in priced))
        shares = [f"{_range([use for use in priced if use.role == role])} for {role}" for role in roles]
        sentences.append(f"Endpoints should cost {f'{_range(priced)}: ' * (len(roles) > 1)}{', '.join(shares)}.")
    sentences += [f"Every 1,000 episodes cost {_range([use])} for {use.role}." for use in by_episode if use.priced]
    if free := dict.fromkeys(use.endpoint.model for use in total + by_episode if not use.priced):
        sentences.append(f"No price is set for {', '.join(free)}, so no cost is counted there.")
    if contest.cap.cost is not None:
        sentences.append(f"The run stops at its cap of ${contest.cap.cost:,.2f}.")
    return " ".join(sentences)


def _range(uses: list[_Use]) -> str:
    low, high = sum(use.dollars(use.low) for use in uses), sum(use.dollars(use.high) for use in uses)
    return "less than $0.01" if high < 0.01 else f"${low:,.2f} to ${high:,.2f}"


def _authors(contest: Contest, prompt: float) -> list[_Use]:
    """The range runs from short modules accepted at once, to every try used and every reply at its limit."""
    uses = []
    for author in contest.authors:
        if isinstance(author, EndpointAuthor):
            fewest, most = _replies(contest, author.name)
            low = (fewest * prompt, fewest * min(SHORT_MODULE, author.max_reply_tokens))
            high = (most * prompt + (most - fewest) * LONG_MODULE, most * author.max_reply_tokens)
            uses.append(_Use("authors", author, low, high))
    return uses


def _replies(contest: Contest, author: str) -> tuple[int, int]:
    """The fewest and the most replies that the author gives."""
    return contest.environments * contest.drafts, contest.environments * _prompts_expected(contest, author)


def _inspectors(contest: Contest) -> list[_Use]:
    """Estimate the inspecting models' use: a few episodes on every module, and the reviewer's for each example."""
    fewest, most = map(sum, zip(*(_replies(contest, author.name) for author in contest.authors), strict=True))
    roles = (
        ("the cheating model", contest.inspection.cheat, CHEAT_SEEDS, CHEAT_SEEDS),
        ("the reviewer", contest.inspection.reviewer, REVIEWED_SEEDS, REVIEWED_SEEDS * EXAMPLES),
    )
    return [_player(role, model, contest, fewest * low, most * high) for role, model, low, high in roles if model]


def _references(contest: Contest) -> list[_Use]:
    """They play every question, once for each student and budget of a study."""
    if contest.draft_only or not contest.hosted:
        return []
    questions = sum(len(open_golden(golden)[1]) for golden in as_asked(contest).golden) * len(_budgets(contest))
    return [_player("hosted references", model, contest, questions, questions) for model in contest.hosted]


def _budgets(contest: Contest) -> list[int]:
    """The training budget of each contest in a study, or of this one. It is 0 where it will be measured."""
    return list(contest.budgets or [contest.budget or 0]) * max(1, len(contest.students))


def _player(role: str, endpoint: Endpoint, contest: Contest, fewest: int, most: int) -> _Use:
    """An episode takes from two short requests, to one for each call with the conversation half full on average."""
    calls, tokens = contest.limits.max_calls, contest.limits.max_tokens
    low = (fewest * min(2 * SHORT_PROMPT, tokens / 2), fewest * min(2 * SHORT_REPLY, tokens))
    return _Use(role, endpoint, low, (most * calls * tokens / 2, most * tokens))


def _in_episodes(contest: Contest, episodes: float) -> list[_Use]:
    """What the judge and the simulated user need for this many of the students' episodes."""
    low, longest = (episodes * SHORT_PROMPT, episodes * SHORT_REPLY), max(SHORT_PROMPT, contest.limits.max_tokens)
    return [
        _Use(f"the {role}", endpoint, low, (episodes * requests * longest, episodes * requests * LONG_REPLY))
        for role, endpoint, requests in (("judge", contest.judge, 1), ("user", contest.user, USER_TURNS))
        if endpoint
    ]


def _training_episodes(contest: Contest, budget: int) -> float:
    """Roughly how many episodes all the students play on authored environments, in training and held out."""
    authored = [entry.name for entry in plan.entries(contest) if entry.author]
    students = plan.students(contest.model_copy(update={"seeds": contest.seeds or FIRST_SEEDS}), authored)
    each = (budget / EPISODE_TOKENS or 2 * MEASURED_EPISODES) + 2 * contest.recipe.held_out
    return len(students) * each + len(authored) * MEASURING_EPISODES
