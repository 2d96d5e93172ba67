"""Where attempts are stored. Pages import this, and so it imports no author: openai is slow to load."""


def step_lane(lane: str, step: str) -> str:
    """The lane in which a run stores a step's attempts. A dialogue of one unnamed step uses its own."""
    return f"{lane} · {step}" if step else lane
