"""An authored environment as a package for another framework. It holds a copy of our sandbox and our episode loop."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from jinja2 import Environment, PackageLoader, StrictUndefined

from blocks.requirements import SpecRequirements
from blocks.support.errors import TeachbackError
from blocks.support.files import suggest
from students.environments import authored, sandbox
from students.environments.contract import load
from students.environments.services import Services
from students.export.bundle import Bundle
from students.export.carried import stored
from students.export.session import LIMITS, SOURCE, Exported, seeds
from students.export.vendoring import vendor
from students.inspection import inspect
from students.inspection.findings import Finding
from students.types import EnvironmentFault, Limits

Target = Literal["hud", "trl", "inspect", "verifiers", "openenv"]


@dataclass(frozen=True)
class Framework:
    title: str
    requirement: str
    reserved: tuple[str, ...] = ()  # names that no tool may have


FRAMEWORKS = {
    "hud": Framework("HUD", "hud>=0.6.21,<0.7"),
    "trl": Framework("TRL", "trl>=1.20,<1.21", ("reset", "get_reward")),
    "inspect": Framework("Inspect", "inspect-ai>=0.3.298,<0.4"),
    "verifiers": Framework("verifiers", "verifiers>=0.4,<0.5"),
    "openenv": Framework("OpenEnv", "openenv>=0.10,<0.11", ("reset", "step", "state", "close", "submit_answer")),
}
RUNTIME_REQUIREMENTS = ("pydantic>=2.12,<3", "pydantic-monty>=1.7,<2")


@dataclass(frozen=True)
class Package(Bundle):
    findings: list[Finding]  # of inspection. They are in its README, and stop no export


def export(
    source: str,
    target: str,
    name: str,
    limits: Limits | None = None,
    services: Services | None = None,
    findings: list[Finding] | None = None,
) -> Package:
    """The package is called after `name` and the target, as in `order_desk_hud`.

    It carries the data and the rubrics of `services`. Unless its `findings` are given, the module is inspected.
    """
    services = replace(services or Services(), judge=None, user=None)
    if target not in FRAMEWORKS:
        raise TeachbackError(f"There is no framework {target!r} to export to. {suggest(target, list(FRAMEWORKS))}")
    framework, package, limits = FRAMEWORKS[target], _package_name(name, target), limits or Limits()
    try:
        exported = Exported(package, load(source, services), limits)
        exported.task(*seeds(1))
    except EnvironmentFault as fault:
        raise TeachbackError(f"{name} cannot be exported. {fault}") from fault
    if taken := [tool.name for tool in exported.tools if tool.name in framework.reserved]:
        raise TeachbackError(f"An export to {framework.title} cannot have a tool named {taken[0]}. Rename that tool.")
    findings = inspect(source, limits, demands=SpecRequirements(), services=services) if findings is None else findings
    jinja = Environment(
        loader=PackageLoader(__name__), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    jinja.globals |= {"package": package, "framework": framework, "exported": exported, "findings": findings}
    jinja.globals |= {"sandbox": sandbox, "max_output": authored.MAX_OUTPUT, "requirements": RUNTIME_REQUIREMENTS}
    inside = vendor(f"{__name__}.targets.{target}", package) | {
        "__init__.py": f"from {package}.env import *  # noqa: F403\nfrom {package}.env import __all__  # noqa: F401\n",
        SOURCE: source,
        LIMITS: limits.model_dump_json(include={"max_calls"}) + "\n",
    }
    files = {
        "README.md": jinja.get_template(f"{target}.jinja").render(),
        "pyproject.toml": jinja.get_template("pyproject.jinja").render(),
        **{f"{package}/{path}": text for path, text in inside.items()},
    }
    carried = {f"{package}/{path}": content for path, content in stored(services).items()}
    return Package(package, {path: text.encode() for path, text in files.items()} | carried, findings)


def _package_name(name: str, target: str) -> str:
    words = "_".join(re.findall(r"[a-z0-9]+", name.lower()))[:48].rstrip("_")
    return f"{words}_{target}" if words[:1].isalpha() else "_".join(filter(None, ("env", words, target)))
