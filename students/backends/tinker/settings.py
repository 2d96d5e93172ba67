"""How to reach a training service that speaks the Tinker API, and which settings such a service can honour."""

from typing import Any

from pydantic import Field, field_validator, model_validator

from blocks.support.errors import TeachbackError
from blocks.support.files import Strict
from students.policies.decoding import Decoding
from students.policies.hosted import keys
from students.policies.hosted.spending import Cap, Spend
from students.training.methods import GRPO, WARM_START, Phase
from students.training.recipe import Recipe


class Tinker(Strict):
    """A service on which students train and sample. It holds the name of the key's variable, never the key."""

    base_url: str | None = None  # None for the SDK's own: TINKER_BASE_URL, or else the hosted service
    key_variable: str | None = "TINKER_API_KEY"  # with a `base_url` the default is None, and no key is sent
    model: str | None = None  # the service's name for the student, if that differs
    prefill_price: float = Field(default=0, ge=0)  # dollars per million tokens
    sample_price: float = Field(default=0, ge=0)
    train_price: float = Field(default=0, ge=0)
    checkpoint_steps: int = Field(default=10, ge=1)  # training steps between checkpoints
    timeout: float = Field(default=60, gt=0)  # seconds to open a session, and of silence in an adapter's download

    @model_validator(mode="before")
    @classmethod
    def _no_key_for_another_server(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("base_url"):
            return keys.without_the_key({"key_variable": None} | values)
        return values

    @field_validator("base_url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        return None if url is None else keys.plain_url(url)

    _a_name_not_a_key = field_validator("key_variable")(keys.variable_name)

    def spend(self, prefill: int = 0, sampled: int = 0, trained: int = 0) -> Spend:
        """What so many tokens count against a run's cap."""
        return Spend.at_prices((prefill, self.prefill_price), (sampled, self.sample_price), (trained, self.train_price))

    def require(
        self,
        decoding: Decoding,
        recipe: Recipe,
        phases: tuple[Phase, ...] = (),
        cap: Cap | None = None,
        likelihood: int = 0,
    ) -> None:
        """Refuse a key in the address, and whatever the API cannot do, rather than record a setting with no effect.

        It is not a validator, since a run that was stored with such settings must still open.
        """
        keys.refuse_stored(self.model_dump())
        unpriced, plain = not (self.prefill_price and self.sample_price and self.train_price), Recipe()
        refusals = {
            "cannot constrain decoding. Set decoding.constrained = false": decoding.constrained,
            "does its own sampling. Leave out decoding.engine": decoding.engine != "torch",
            "chooses its own precision. Leave out decoding.int8": decoding.int8,
            "takes the whole backward pass. Leave out recipe.backward_share": (
                recipe.backward_share not in (1, plain.backward_share)
            ),
            "does not measure the oracle's likelihood. Leave out likelihood": likelihood,
            "adapts every layer. Leave out recipe.layers": recipe.layers,
            "trains with Adam. Leave out recipe.warm_start_optimizer": recipe.warm_start_optimizer == "muon",
            "computes its loss at a temperature of 1. Leave out recipe.temperature": recipe.temperature != 1,
            "can do a warm start and GRPO, and no other method": set(phases) - {WARM_START, GRPO},
            "counts against a cost cap only with all three of its prices. Set those, or cap.tokens": (
                unpriced and cap and cap.cost is not None and cap.tokens is None
            ),
        }
        if reasons := [f"Tinker {reason}." for reason, applies in refusals.items() if applies]:
            raise TeachbackError(" ".join(reasons))
