"""The new-contest form's choice of where students train."""

from builder.web.setup.sections import Section


def training_service() -> Section:
    return dict
