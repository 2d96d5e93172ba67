"""How to reach a training service that speaks the Tinker API."""

from blocks.files import Strict


class Tinker(Strict):
    """It holds the name of the key's variable, never the key."""

    base_url: str | None = None
    key_variable: str = "TINKER_API_KEY"
