"""The settings that more than one kind of run has, and reading a stored run's."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field

from blocks.support.files import Strict
from students.policies.hosted.settings import Endpoint
from students.policies.hosted.spending import Cap

ExecutorName = Literal["local", "ray"]

NEEDS_PRICES = "a cost cap needs input_price and output_price on the endpoints"


class Golden(Strict):
    name: str
    track: str = "bare"
    sample: int | None = Field(default=None, ge=2)  # None for every verified item, or as many as a contest needs

    @property
    def label(self) -> str:
        return self.name if self.track == "bare" else f"{self.name}:{self.track}"


class Resources(Strict):
    """What each job gets: a student's training, or a shard of its evaluation."""

    cpus: int | None = Field(default=None, ge=1)  # None for an even share of this machine, or one on a cluster
    gpus: float | None = Field(default=None, ge=0, le=1)  # on a cluster. None for one, if it has any


def lacks_prices(cap: Cap, endpoints: Iterable[Endpoint]) -> bool:
    """Whether there is a cost cap that no request would count against."""
    prices = [endpoint.input_price + endpoint.output_price for endpoint in endpoints]
    return cap.cost is not None and bool(prices) and not any(prices)


def stored_endpoints(settings: dict[str, Any]) -> list[dict[str, Any]]:
    """The endpoints in the stored settings of a run of any kind. Changing one changes `settings`."""
    players = [one for key in ("authors", "hosted", "solvers") for one in settings.get(key, ())]
    inspection = settings.get("inspection", {})
    parts = [one for contest in settings.get("contests", ()) for one in stored_endpoints(contest)]  # a study's
    others = [*parts, settings.get("user"), settings.get("judge"), inspection.get("cheat"), inspection.get("reviewer")]
    return [one for one in (*players, *others) if one and "base_url" in one]


def as_endpoint(stored: dict[str, Any]) -> Endpoint:
    return Endpoint.model_validate({key: stored[key] for key in Endpoint.model_fields.keys() & stored.keys()})
