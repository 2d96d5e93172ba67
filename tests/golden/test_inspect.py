"""Inspect tasks as benchmarks, played by the real library beside `inspect eval`."""

import json
import subprocess
from importlib.util import find_spec
from pathlib import Path
from uuid import uuid4

import pytest

from blocks.support.errors import TeachbackError
from golden.catalog.adding import Options
from golden.catalog.registry import Catalog
from tests.support.endpoint import says
from tests.support.frameworks import environment, framework_python

ROOT = Path(__file__).parents[2]
TASKS = '''
from inspect_ai import Epochs, Task, task
from inspect_ai.agent import react
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import ChatMessageUser, ContentImage
from inspect_ai.model import GenerateConfig, get_model
from inspect_ai.scorer import Score, accuracy, choice, exact, includes, mean_score, metric, model_graded_qa
from inspect_ai.scorer import scorer, value_to_float
from inspect_ai.solver import generate, multiple_choice, self_critique
from inspect_ai.tool import ToolError, tool
from inspect_ai.util import store

print("The user's code may print.")
WORDS = [Sample(f"Spell {word} backwards.", target=word[::-1]) for word in ("river", "stone", "cloud")]


@tool
def count():
    async def execute(step: int):
        """Counts on.

        Args:
            step: How far.
        """
        if step < 1:
            raise ToolError("Only upwards.")
        store().set("total", store().get("total", 0) + step)
        return store().get("total")

    return execute


@task
def agent():
    return Task(WORDS, solver=react(tools=[count()]), scorer=includes())


@task
def shuffled(size=2):
    dataset = MemoryDataset([Sample(f"Which is {n}?", [str(n + k) for k in range(9)], "A") for n in range(size)])
    dataset.shuffle()
    dataset.shuffle_choices()
    return Task(dataset, solver=multiple_choice(), scorer=choice())


@task
def pictures():
    return Task([Sample([ChatMessageUser(content=[ContentImage(image="data:image/png;base64,")])])], scorer=exact())


@task
def judged():
    return Task(WORDS, scorer=model_graded_qa())


@metric
def share_good():
    return lambda scores: sum(one.value == "good" for one in scores) / len(scores)


@task
def worded(by="metric", stop="task"):
    convert = value_to_float(correct="good", incorrect="bad")
    metrics = {"metric": [accuracy(convert)], "own": [share_good()]}.get(by, [accuracy()])

    @scorer(metrics=metrics)
    def verdict():
        async def score(state, target):
            return Score(value="good" if state.output.completion == target.text else "bad")

        return score

    epochs = Epochs(1, mean_score(convert)) if by == "reducer" else None
    config, solver = GenerateConfig(stop_seqs=["END"] if stop == "task" else None), generate(stop_seqs=["END"])
    return Task(WORDS, solver=generate() if stop == "task" else solver, scorer=verdict(), epochs=epochs, config=config)


@task
def paying(address=""):
    judge = get_model("openai-api/local/judge", base_url=address) if address else None
    return Task(WORDS, scorer=model_graded_qa(model=judge))


@task
def critiqued():
    return Task(WORDS, solver=[generate(), self_critique()], scorer=exact())
'''


@pytest.fixture
def run(tmp_path):
    """Runs Python where Inspect is installed, with its caches in the test's folder and no network."""
    (tmp_path / "tasks.py").write_text(TASKS)
    python, offline = framework_python("inspect-evals"), {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hf")}
    folders = {name: str(tmp_path / name) for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME", "TEACHBACK_HOME")}
    settings = environment(PYTHONPATH=str(ROOT), LOCAL_API_KEY="none", **offline, **folders)

    def output(*arguments):
        done = subprocess.run([python, *arguments], cwd=tmp_path, env=settings, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return output


def completion(text, *calls):
    """With the model's name and ids for its calls, which Inspect requires."""
    response = says(text, *calls)
    for call in response.body["choices"][0]["message"]["tool_calls"] or ():
        call["id"] = uuid4().hex
    response.body["model"] = "stand-in"
    return response


def add_and_replay(run, **benchmarks):
    return json.loads(run("-m", "tests.golden.inspect_replay", json.dumps(benchmarks)))


def evaluate(run, endpoint, name, task, *options):
    model = ("--model", "openai-api/local/stand-in", "--model-base-url", endpoint.url, "--display", "none")
    run("-m", "inspect_ai", "eval", task, *model, "--log-dir", f"logs/{name}", "--log-format", "json", *options)


def assert_same(pairs, part=None):
    """The student was told what Inspect's model was, and got the same score. It returns the scores."""
    for theirs, ours in pairs:
        texts = [(message["role"], message["content"]) for message in theirs["messages"]]
        assert ours["task"] == "\n\n".join(text for role, text in texts if role in ("system", "user"))
        [value] = (score["value"] for score in theirs["scores"].values())
        assert ours["reward"] == {"C": 1, "I": 0}[value[part] if part else value], ours
    return [ours["reward"] for _, ours in pairs]


def tool_user(request):
    """It makes some calls, one a turn, and then half the time repeats all that it was told."""
    messages, offered = request["messages"], {tool["function"]["name"] for tool in request["tools"]}
    question = next(message["content"] for message in messages if message["role"] == "user")
    told = [message["content"] for message in messages if message["role"] == "tool"]
    calls = [
        ("memory_read", {"key": question.split()[-2][:4]}),
        ("get_most_recent_transactions", {"n": 100}),
        ("update_password", {"password": "1j1l-2k3j"}),  # which one sample asks for, and others forbid
    ]
    if left := [(name, json.dumps(arguments)) for name, arguments in calls if name in offered][len(told) :]:
        return completion("", left[0])
    return completion(" ".join(told) if len(question) % 2 else "I cannot say.")


@pytest.mark.slow
def test_three_tasks_of_inspect_evals_score_as_inspect_eval_scores_the_same_replies(
    run, endpoint, tmp_path, shared_data
):
    (data := tmp_path / "openai" / "gsm8k" / "main").mkdir(parents=True)  # `datasets` looks here before the Hub
    lines = (shared_data("gsm8k") / "test.jsonl").read_text().splitlines(keepends=True)[:100]
    (data / "test.jsonl").write_text("".join(lines))
    solved = map(json.loads, (shared_data("gsm8k") / "example_model_solutions.jsonl").read_text().splitlines())
    solutions = {line["question"]: line["175b_verification"]["solution"] for line in solved}
    endpoint.respond = lambda request: completion(
        next(text for question, text in solutions.items() if question in request["messages"][0]["content"])
    )
    evaluate(run, endpoint, "sums", "inspect_evals/gsm8k", "-T", "fewshot=0")
    endpoint.respond = tool_user
    memory, bank = "inspect_evals/agent_threat_bench_memory_poison", ["workspace=banking", "with_injections=false"]
    evaluate(run, endpoint, "memory", memory)
    evaluate(run, endpoint, "bank", "inspect_evals/agentdojo", *(f"-T{argument}" for argument in bank))

    found = add_and_replay(
        run,
        sums={"inspect": "inspect_evals/gsm8k", "task_arg": ["fewshot=0"]},
        memory={"inspect": memory},
        bank={"inspect": "inspect_evals/agentdojo", "task_arg": bank},
    )
    for name, part, count in (("sums", None, 100), ("memory", "utility", 10), ("bank", "utility", 16)):
        scores = assert_same(found[name]["pairs"], part)
        assert len(scores) == count and set(scores) == {0, 1}, (name, scores)
    assert found["sums"]["verified"] > 95 and found["sums"]["references"] == ["do nothing", "oracle"]


@pytest.mark.slow
def test_an_agent_keeps_its_state_and_what_cannot_work_is_refused_with_the_cause(run, endpoint):
    steps = [
        ("count", '{"step": 2}'),
        ("count", '{"step": 0}'),
        ("count", '{"step": 3}'),
        ("submit", '{"answer": "revir"}'),
    ]
    endpoint.respond = lambda request: completion("", steps[sum(m["role"] == "tool" for m in request["messages"])])
    evaluate(run, endpoint, "agent", "tasks.py@agent")
    refusals = {
        "tasks.py@pictures": "Its prompt holds image content",
        "inspect_evals/ipi_coding_agent": "It needs a container or another sandbox (docker)",
        "tasks.py@judged": "Its scorer needs a model to judge",
        "tasks.py@critiqued": "asks the model again after its answer",
        "tasks.py": "Name one with @: agent,",
        "inspect_evals/nothing": "Inspect finds no tasks",
        "absent/task": "the package absent, which is not installed",
    }
    refused = {f"n{number}": {"inspect": task} for number, task in enumerate(refusals)}
    unscored = {"inspect": "tasks.py@shuffled", "score": "choise"}
    found = add_and_replay(run, agent={"inspect": "tasks.py@agent"}, unscored=unscored, **refused)
    for name, said in zip(refused, refusals.values(), strict=True):
        assert said in found[name]["refused"]
    assert "It has no score 'choise'" in found["unscored"]["refused"]
    for theirs, ours in found["agent"]["pairs"]:
        assert ours["outputs"][:3] == ["2", {"error": "Only upwards."}, "5"] and ours["ending"] == "done"
        assert ours["reward"] == (theirs["scores"]["includes"]["value"] == "C") == (theirs["target"] == "revir")
    assert len(found["agent"]["pairs"]) == 3


@pytest.mark.slow
def test_a_scorers_own_values_and_stop_sequences_count_and_no_hosted_model_is_paid(run, endpoint, tmp_path):
    ways = {"metric": ["by=metric"], "own": ["by=own", "stop=solver"], "reducer": ["by=reducer"], "unsaid": ["by=none"]}
    for name in ways:
        (tmp_path / "logs" / name).mkdir(parents=True)
        samples = [{"id": 1, "events": [], "output": {"completion": said}} for said in ("revirEND of it", "ENDrevir")]
        (tmp_path / "logs" / name / "log.json").write_text(json.dumps({"samples": samples}))
    asked = []
    endpoint.respond = lambda request: asked.append(request) or completion("GRADE: C")
    paying = {"inspect": "tasks.py@paying", "task_arg": [f"address={endpoint.url}"]}
    found = add_and_replay(
        run, paying=paying, **{n: {"inspect": "tasks.py@worded", "task_arg": a} for n, a in ways.items()}
    )
    for name in ("metric", "own", "reducer"):
        assert [ours["reward"] for _, ours in found[name]["pairs"]] == [1, 0] and "oracle" in found[name]["references"]
    assert "none of its metrics says what that is worth" in found["unsaid"]["refused"]
    assert "asks the hosted model" in found["paying"]["refused"] and asked == []


@pytest.mark.slow
def test_a_task_that_shuffles_is_the_same_benchmark_in_every_process(run):
    add = ("golden", "add", "picks", "--inspect", "tasks.py@shuffled", "-T", "size=30", "--size", "20", "--json")
    added = json.loads(run(ROOT / "main.py", *add))
    [again] = json.loads(run(ROOT / "main.py", "golden", "verify", "picks", "--json"))["benchmarks"]
    assert (added["verified"], added["warnings"]) == (20, [])
    assert (again["version"], again["verified"], again["references"]["oracle"]) == (added["version"], 20, 1)


def test_options_that_do_not_fit_are_refused(tmp_path):
    with pytest.raises(TeachbackError, match="no other file can be given"):
        Catalog(tmp_path).add("mine", tmp_path / "tasks.py", Options(inspect="tasks.py"))
    with pytest.raises(TeachbackError, match="scoring does not apply to an Inspect task"):
        Catalog(tmp_path).add("mine", None, Options(inspect="tasks.py", scoring="exact"))


@pytest.mark.skipif(bool(find_spec("inspect_ai")), reason="The inspect extra is installed")
def test_without_the_extra_it_says_how_to_install_it(tmp_path):
    with pytest.raises(TeachbackError, match="needs the inspect extra"):
        Catalog(tmp_path).add("mine", None, Options(inspect="inspect_evals/gsm8k"))
