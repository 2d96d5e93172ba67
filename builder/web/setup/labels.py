"""What the app calls each setting of a contest or a duel, and how it writes a setting's value."""

from collections.abc import Iterator, Mapping
from typing import Any

from blocks.kinds import KINDS

METHODS = KINDS["method"].fields[0].choices

LABELS = {  # by a setting's dotted path, without positions in lists
    "name": "Name of the run",
    "project": "Project",
    "data": "Files in place of the Data blocks",
    "duel": "Environments from duel",
    "reference": "Compared with the original",
    "pasted.name": "Pasted author",
    "outside.name": "Name of the environment",
    "outside.environment": "Outside environment",
    "outside.python": "Its Python",
    "environments": "Environments per author",
    "repairs": "Repairs",
    "drafts": "Drafts of each",
    "draft_only": "Draft only",
    "workbench": "Workbench",
    "workbench.rounds": "Replies",
    "workbench.trials": "Trial trainings",
    "workbench.trial_budget": "Tokens per trial",
    "workbench.authors": "Only for",
    "judge": "Judge",
    "user": "User played by",
    "golden": "Golden benchmarks",
    "golden.track": "Track",
    "golden.sample": "Sample",
    "wait": "Minutes to wait",
    "student": "Student model",
    "students": "Student model",
    "budget": "Budget",
    "budgets": "Budget",
    "method": "Method",
    "seeds": "Training seeds",
    "controls.placebo": "Placebo",
    "controls.shuffled_rewards": "Shuffled rewards",
    "controls.positive": "Positive control",
    "hosted": "Hosted reference models",
    "curricula": "Curriculum",
    "curricula.environments": "Trains on",
    "demonstrations": "Demonstrations",
    "pass_at": "Tries for pass@k",
    "pass_at.temperature": "Temperature for pass@k",
    "cap.cost": "Cost cap",
    "cap.tokens": "Token cap",
    "inspection.override": "Inspection overrides",
    "inspection.cheat": "Cheating model",
    "inspection.reviewer": "Reviewer",
    "inspection.trainability": "Measure trainability",
    "limits.max_calls": "Calls per episode",
    "limits.max_tokens": "Tokens per episode",
    "decoding.max_turn_tokens": "Tokens per turn",
    "decoding.max_idle_calls": "Failed or repeated calls that end an episode",
    "decoding.constrained": "Constrained decoding",
    "decoding.describe_tools": "Show tool descriptions to local models",
    "decoding.int8": "8-bit weights",
    "recipe.held_out": "Held-out seeds",
    "recipe.group_size": "GRPO group size",
    "recipe.rank": "LoRA rank",
    "recipe.layers": "Top layers adapted",
    "recipe.grpo_rate": "GRPO learning rate",
    "recipe.warm_start_rate": "Warm start learning rate",
    "recipe.report_to": "Send metrics to",
    "workers": "Worker processes",
    "shard": "Episodes per job",
    "likelihood": "Questions for the likelihood measure",
    "reuse": "Reuse earlier runs' work",
    "tinker": "Training service",
    "tinker.base_url": "Server address",
    "tinker.key_variable": "Key's variable",
    "tinker.prefill_price": "Prefill price",
    "tinker.sample_price": "Sample price",
    "tinker.train_price": "Train price",
    "base_url": "Address",
    "key_variable": "Key's variable",
    "input_price": "Input price",
    "output_price": "Output price",
}


def label_of(path: str, labels: Mapping[str, str] = LABELS) -> str:
    """Return the setting's label. One that has none is named after its key and the table that holds it."""
    path = ".".join(key for key in path.split(".") if not key.isdigit())
    if path in labels:
        return labels[path]
    table, _, key = path.rpartition(".")
    words = labels.get(key, key.replace("_", " ")) if key != "name" else key
    return f"{label_of(table, labels)}: {words.lower()}" if table else words.capitalize()


def in_words(value: Any) -> str:
    match value:
        case bool():
            return "Yes" if value else "No"
        case None | "" | [] | ():
            return "None"
        case int() | float():
            return f"{value:,.10g}"
        case list() | tuple():
            return ", ".join(map(in_words, value))
        case dict():
            return ", ".join(f"{key} = {in_words(one)}" for key, one in value.items()) or "None"
    return str(value)


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each setting with its dotted path. A list counts as one setting."""
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
