"""Which of our own environments a control arm trains on."""

from blocks.project import Project
from blocks.settings import tool_inputs
from blocks.support.errors import TeachbackError
from blocks.templates import template
from students.environments.controls import control_source


def placebo() -> str:
    return control_source("placebo")


def positive_control(project: Project) -> str:
    if tool_inputs(project) != tool_inputs(template("order-desk")):
        raise TeachbackError("There is a positive control only for projects with the order desk template's tools.")
    return control_source("order_desk")
