"""Learning from the reward by branching: search around the student's own episode, and imitate what paid better.

After a warm start a small student is sure of its mistakes, so sampled episodes hardly differ and GRPO has nothing to
compare. Here the student plays a task greedily. If that earns less than 1, it goes back to its most promising
choices, writes something else at each and plays on. The next round branches from the best episode so far.

    read, look up, file(bug, low)        0.2
                        └ access, low    0.6
                                  └ high 1.0   the student is trained on this one

An episode that earns 1 teaches its calls and its decision to answer. One that only beats its parent teaches the
choices that made it better, if it earns as much as the student's searches usually do: scraps of credit, as for a query
that is cut short and so runs, lead away from full reward.

An answer's wording is taught whole or not at all, since a changed token without what follows it teaches the student to
stop there. It is left alone after calls, unless a branch showed it to matter: a student that is drilled in terse
answers stops working things out.
"""

import itertools
import math
import random
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, mean

from students.environments.authored import assignments
from students.environments.contract import seeds
from students.loop import play_all
from students.policies.local.branches import BranchingPolicy, Fork
from students.policies.local.runners import common_prefix, runner_for
from students.rendering.tokenized import Segment, Target, TokenizedEpisode
from students.training.learner import SHORTEST_EPISODE, Course, Lesson, cost, rate_share
from students.training.local import LocalLearner
from students.training.movement import Pacer
from students.training.recipe import Step
from students.types import Assignment, Episode

MARGIN = 0.1  # of reward. Smaller gains are too often a quirk of the grader
PRIOR = 0.3  # the power of its own probability by which a fork's odds are multiplied
_UNLIKELY = 0.05  # the factor on the odds of a word that the evidence is against
TASKS_AT_ONCE = 6
ROUNDS = 3  # of a task's search
BRANCHES = 3  # other choices tried in each round
LEARNT = 0.2  # nats. An episode that is already this likely is not trained on
RECENT = 48  # searches, whose mean reward is the usual one


@dataclass
class _Search:
    """One task's episodes so far."""

    task: Assignment
    best: str = ""  # an episode's key
    reward: float | None = None  # the best episode's
    improved: list[int] = field(default_factory=list)  # the choices at which a branch beat its parent
    untried: list[Fork] = field(default_factory=list)
    settled: set[str] = field(default_factory=set)  # the sites at which the best episode's word seems right
    paid: dict[tuple[str, str], bool] = field(default_factory=dict)  # whether each word tried did better, by site

    def favour(self, fork: Fork) -> float:
        """What this task's own branches say of a word, as a factor on its odds."""
        if fork.rank is None:
            return 1.0
        if fork.site in self.settled:
            return _UNLIKELY
        return {None: 1.0, True: 1 / _UNLIKELY, False: _UNLIKELY}[self.paid.get((fork.site, fork.text))]


def branching(learner: LocalLearner, course: Course) -> Iterator[Step]:
    """Search six tasks at a time, and imitate what paid. A branch costs the budget its tokens after the fork."""
    pacer, explorer = Pacer(learner, course.rate, course.guarded), _Explorer(learner, course)
    policy, drawn, recent = explorer.policy, 0, deque[float](maxlen=RECENT)
    while explorer.tokens < course.budget:
        share = rate_share(explorer.tokens, course.budget)
        each = explorer.tokens / drawn if drawn else 1  # so that the last step draws only the tasks that it can pay for
        count = min(TASKS_AT_ONCE, math.ceil((course.budget - explorer.tokens) / each))
        searches = explorer.search(assignments(course.module, seeds(f"branching {course.seed}", count, drawn)))
        drawn += len(searches)
        learner.begin([policy.tapes[search.best] for search in searches if search.best in policy.tapes])
        recent.extend(search.reward for search in searches if search.reward is not None)
        chosen = {
            s.best: worth_imitating(
                explorer.played[s.best], policy.tapes[s.best], s.reward, s.improved, policy.doubts.get(s.best, {})
            )
            for s in searches
            if s.best in policy.tapes and s.reward is not None and s.reward >= mean(recent)
        }
        lessons = [
            unconstrained(policy.tapes[key], choices, learner.dialect.end_of_turn)
            for key, choices in chosen.items()
            if choices
        ]
        steps = [pacer.step([lesson], share) for lesson in lessons] or [pacer.step([])]
        metrics = {name: (sum if name == "taken_back" else fmean)([step[name] for step in steps]) for name in steps[0]}
        yield Step(explorer.tokens, metrics | explorer.metrics(searches), list(explorer.played.values()))


def improvable(learner: LocalLearner, course: Course, tasks: Sequence[Assignment]) -> int:
    """Count the tasks on which a whole search does better than the student's own episode. Nothing is trained."""
    return sum(bool(search.improved) for search in _Explorer(learner, replace(course, budget=2**62)).search(tasks))


def unconstrained(tape: TokenizedEpisode, choices: Collection[int], end_of_turn: int) -> Lesson:
    """Return a lesson in these choices and in the tokens that the grammar forced after each, under no mask.

    Otherwise an input's `Literal` hint would do the student's work, and it would fail wherever there is no such hint.
    """
    segments, numbers = [], itertools.count()
    for segment in tape.segments:
        ids, taught = segment.ids, list[Target]()
        starts = [target.position for target in segment.targets]
        for start, end in itertools.pairwise([*starts, len(ids)]):
            if next(numbers) in choices:
                last = next((position for position in range(start, end) if ids[position] == end_of_turn), end - 1)
                taught += map(Target, range(start, last + 1))
        segments.append(Segment(ids, taught))
    return Lesson(free := TokenizedEpisode(segments), [1.0] * len(free.targets))


def worth_imitating(
    best: Episode, tape: TokenizedEpisode, reward: float, improved: Sequence[int], doubts: Mapping[int, float]
) -> list[int]:
    """Return which choices of a search's best episode to imitate. `improved` are those at which a branch paid."""
    targets = tape.targets
    wording = len(targets)  # where the last unbroken run of choices goes on from its first
    while (
        best.ending == "answered" and wording > 1 and targets[wording - 2].position == targets[wording - 1].position - 1
    ):
        wording -= 1
    matters = not best.calls or any(choice >= wording for choice in improved)
    choices = [choice for choice in range(wording) if reward == 1 or choice in improved]
    choices += range(wording, len(targets)) if matters else ()
    unlearnt = reward == 1 and sum(doubts.get(choice, 0.0) for choice in choices) > LEARNT
    return choices if improved or unlearnt else []


def _beats(reward: float, best: float | None) -> bool:
    return reward >= min(1.0, (best or 0.0) + MARGIN - 1e-9)


class _Odds:
    """How likely a fork is to pay, going by earlier forks like it and by the student's own doubt."""

    def __init__(self) -> None:
        self._tried, self._paid = Counter[object](), Counter[object]()
        self._values: dict[str, set[str]] = defaultdict(set)  # the sites at which each word has proved right

    def confirm(self, site: str, word: str) -> None:
        self._values[word].add(site)

    def note(self, fork: Fork, paid: bool, refused: bool) -> None:
        """A word that made a call fail is most likely no value of that input."""
        self._paid.update([fork.site, (fork.site, fork.text)] * paid)
        if refused and not paid and fork.rank is not None:
            self._tried[fork.site, fork.text] += 100

    def expect(self, forks: Sequence[Fork]) -> None:
        """Count these as tried, so that the round's other tasks try something else."""
        self._tried.update(kind for fork in forks for kind in (fork.site, (fork.site, fork.text)))

    def of(self, fork: Fork) -> float:
        kind = (fork.site, fork.text)
        if fork.rank is not None:
            if fork.site in (sites := self._values[fork.text]):
                return 0.35 / (1 + fork.rank / 50)  # one of a few values, whatever its record
            doubt = (_UNLIKELY if sites else 1) * (0.4 if fork.quoted else 1)
            return doubt / (self._tried[kind] + 3) / (1 + fork.rank / 8)
        at_site = (self._paid[fork.site] + 0.25) / (self._tried[fork.site] + 1)
        return (self._paid[kind] + 2 * at_site) / (self._tried[kind] + 2) * math.exp(PRIOR * fork.logprob)


class _Explorer:
    def __init__(self, learner: LocalLearner, course: Course) -> None:
        weights, self._dialect, self._limits = learner.weights, learner.dialect, course.limits
        self.policy = BranchingPolicy(weights, course.limits, runner_for(weights.model, learner.dialect.decoding.int8))
        self._shuffler = random.Random(course.seed) if course.shuffle_rewards else None
        self._odds, self._budget = _Odds(), course.budget
        self.tokens = 0
        self.played: dict[str, Episode] = {}  # in the latest search, by key

    def search(self, tasks: Sequence[Assignment]) -> list[_Search]:
        policy, self.played = self.policy, {}
        policy.forget()
        rewards = self._play(tasks)
        searches = [_Search(t, t.key, rewards[t.key], untried=policy.forks.get(t.key, [])) for t in tasks]
        for round in range(ROUNDS):
            if self.tokens >= self._budget:
                break
            branches = [(s, self._branch_off(s, round)) for s in searches if s.reward is not None and s.reward < 1]
            rewards = self._play([branch for _, own in branches for branch in own])
            for search, own in branches:
                self._adopt_best(search, {branch.key: rewards[branch.key] or 0.0 for branch in own})
        return searches

    def metrics(self, searches: Sequence[_Search]) -> dict[str, float]:
        """A group is flat when it was short of full reward and no branch did better."""
        metrics = {"flat_groups": fmean(search.reward != 1 and not search.improved for search in searches)}
        metrics["solved"] = fmean(search.reward == 1 for search in searches)
        greedy = [reward for search in searches if (reward := self.played[search.task.key].reward) is not None]
        return metrics | ({"reward": fmean(greedy)} if greedy else {})

    def _branch_off(self, search: _Search, round: int) -> list[Assignment]:
        ranked = sorted(search.untried, key=lambda fork: self._odds.of(fork) * search.favour(fork), reverse=True)
        count = BRANCHES
        self._odds.expect(ranked[:count])
        starts = {f"{search.task.key}/{round * count + n + 1}": fork for n, fork in enumerate(ranked[:count])}
        search.untried = ranked[count:]
        self.policy.starts |= starts
        return [replace(search.task, key=key) for key in starts]

    def _adopt_best(self, search: _Search, rewards: dict[str, float]) -> None:
        """Of equals, the likeliest is taken; but of words that pay in part, the earliest, as the rest can follow it."""
        starts = self.policy.starts
        for key, reward in rewards.items():
            self._weigh(search, key, reward)
        place = {key: starts[key].choice if starts[key].rank is not None and rewards[key] < 1 else 0 for key in rewards}
        key = max(rewards, key=lambda key: (rewards[key], -place[key]), default="")
        if key and _beats(rewards[key], search.reward):
            fork = starts[key]
            search.best, search.reward = key, rewards[key]
            search.improved = [earlier for earlier in search.improved if earlier < fork.choice]
            search.improved += range(fork.choice, fork.choice + len(fork.tokens))
            search.untried = [other for other in search.untried if other.choice < fork.choice] + self.policy.forks[key]

    def _weigh(self, search: _Search, key: str, reward: float) -> None:
        """Learn from one branch. A valid word that earns clearly less shows that the parent's was right."""
        fork, paid = self.policy.starts[key], _beats(reward, search.reward)
        own, parents = (sum(call.failed for call in self.played[each].calls) for each in (key, fork.parent))
        self._odds.note(fork, paid, refused=own > parents)
        if fork.rank is None:
            return
        search.paid[fork.site, fork.text] = paid
        if paid:
            self._odds.confirm(fork.site, fork.text)
        elif own <= parents and reward and _beats(search.reward or 0.0, reward):
            search.settled.add(fork.site)
            self._odds.confirm(fork.site, fork.instead)

    def _play(self, due: Iterable[Assignment]) -> dict[str, float | None]:
        """Rewards by key. A failed episode has none."""
        episodes = sorted(play_all(due, self.policy, self._limits), key=lambda episode: episode.key)
        self.played |= {episode.key: episode for episode in episodes}
        self.tokens += sum(self._cost(episode.key) for episode in episodes)
        rewards = [episode.reward for episode in episodes]
        if self._shuffler:
            self._shuffler.shuffle(rewards)
        return {episode.key: reward for episode, reward in zip(episodes, rewards, strict=True)}

    def _cost(self, key: str) -> int:
        tapes, fork = self.policy.tapes, self.policy.starts.get(key)
        if key not in tapes:
            return SHORTEST_EPISODE
        if fork is None:
            return cost(self._dialect, self.played[key], tapes[key])
        return len(tapes[key].ids) - common_prefix(tapes[fork.parent].ids, tapes[key].ids)
