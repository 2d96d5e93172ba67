# mypy: disable-error-code="import-not-found"
"""What the value of an Inspect score is worth, by the task's own account."""

from fnmatch import fnmatch
from typing import Any

from inspect_ai._eval.task.results import call_metric
from inspect_ai._util.registry import registry_info, registry_params
from inspect_ai._util.text import is_finite_number
from inspect_ai.scorer import SampleScore, Score, value_to_float
from inspect_ai.scorer._scorer import scorer_metrics

from students.types import EnvironmentFault

_MEANS = ("inspect_ai/accuracy", "inspect_ai/mean")


def worth(task: Any, name: str, scorer: Any, value: Any) -> float:
    """Return the reward for one value of the score `name`. Inspect counts a value that it cannot read as 0; we fail."""
    reward = _converted(task, _metrics(scorer_metrics(scorer), name), value)
    if not isinstance(reward, int | float):
        raise EnvironmentFault(f"Its score {name} is {value!r}, and none of its metrics says what that is worth.")
    if not 0 <= reward <= 1:
        raise EnvironmentFault(f"Its score {name} must be from 0 to 1, but it is {value}.")
    return float(reward)


def _converted(task: Any, metrics: list[Any], value: Any) -> Any:
    for reducer in task.epochs_reducer or ():
        if "value_to_float" in registry_params(reducer):
            return reducer([Score(value=value)]).value
    for metric in metrics:
        if registry_info(metric).name in _MEANS and "to_float" in registry_params(metric):
            return call_metric(metric, [SampleScore(score=Score(value=value))])
    if _is_standard(value):
        return value_to_float()(value)
    own = [metric for metric in metrics if not registry_info(metric).name.startswith("inspect_ai/")]
    return call_metric(own[0], [SampleScore(score=Score(value=value))]) if own and value is not None else None


def _is_standard(value: Any) -> bool:
    if not isinstance(value, str):
        return isinstance(value, int | float)
    return value in ("C", "I", "P", "N") or value.lower() in ("yes", "no", "true", "false") or is_finite_number(value)


def _metrics(declared: Any, name: str) -> list[Any]:
    """Return the metrics that apply to a score. A scorer may list them for the whole, or for its parts by pattern."""
    if isinstance(declared, dict):
        return [metric for pattern, some in declared.items() if fnmatch(name, pattern) for metric in some]
    return [metric for one in declared for metric in (_metrics(one, name) if isinstance(one, dict) else [one])]
