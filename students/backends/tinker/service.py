"""A session with a Tinker service. This is the only file that touches the `tinker` SDK.

It keeps to calls that the SDK has had since 0.22. Each is counted against the cap and given a time limit, since the
SDK alone would retry a dead server for ever.
"""

import os
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, TypeVar
from uuid import uuid4

from blocks.support.errors import TeachbackError
from students.backends.tinker.settings import Tinker
from students.policies.hosted.chat import EndpointFailure, KeyRefused
from students.policies.hosted.keys import secret_in
from students.policies.hosted.spending import Ledger, Spend

CONNECT_SECONDS = 60
_NO_KEY = "tml-none"  # the SDK starts only with something that looks like a key
_SECRETS = ("TINKER_API_KEY", "TINKER_CREDENTIAL_CMD", "CLOUDFLARE_ACCESS_CLIENT_ID", "CLOUDFLARE_ACCESS_CLIENT_SECRET")

T = TypeVar("T")


class Refused(EndpointFailure):
    """The service answered with an error."""


class NotFound(Refused):
    """The service no longer has a checkpoint."""


@dataclass(frozen=True)
class Datum:
    """One sequence to train on. Each of `inputs` has a value for every token but the first."""

    ids: list[int]
    inputs: dict[str, list[float]]


class Service:
    """A session with a Tinker server, which ends when this object is dropped."""

    def __init__(self, settings: Tinker, student: str, ledger: Ledger | None = None) -> None:
        os.environ.setdefault("TINKER_TELEMETRY", "0")
        try:
            import tinker
        except ImportError as error:
            raise TeachbackError(
                "Training on Tinker needs its SDK. In the clone, run: pip install '.[tinker]'"
            ) from error
        self.sdk, self.settings, self.model = tinker, settings, settings.model or student
        self._ledger = ledger or Ledger()
        self._key = secret_in(settings.key_variable, "the key for Tinker") if settings.key_variable else _NO_KEY
        if not self._key.startswith(("tml-", "eyJ")):
            raise KeyRefused(f"The variable {settings.key_variable} holds no Tinker key, which starts with tml-.")
        with _hidden(_SECRETS if settings.base_url else _SECRETS[:1]):
            self._client, session = self.call(self._connect, seconds=CONNECT_SECONDS)
        weakref.finalize(self, session.close)

    def context(self) -> int | None:
        """The student's context length, if the service gives one. It refuses a student that the service lacks."""
        offered = self.call(self._client.get_server_capabilities, seconds=CONNECT_SECONDS).supported_models
        lengths: dict[str, int | None] = {model.model_name: model.max_context_length for model in offered}
        if self.model not in lengths:
            raise TeachbackError(
                f"The Tinker service does not offer {self.model}. Set student, or tinker.model, to one of: "
                f"{', '.join(map(str, lengths))}."
            )
        return lengths[self.model]

    def new_trainer(self, rank: int, seed: int) -> "Trainer":
        """Start a new adapter. It leaves the output layer alone, as a local one does."""
        create = self._client.create_lora_training_client
        return Trainer(self, self.call(lambda: create(self.model, rank, seed % 2**31, train_unembed=False)))

    def trainer_from(self, state: str, *, with_optimizer: bool = False) -> "Trainer":
        """It raises `NotFound` if the service no longer has that checkpoint."""
        load = self._client.create_training_client_from_state
        if with_optimizer:
            load = self._client.create_training_client_from_state_with_optimizer
        trainer = self.call(lambda: load(state))
        self.call(lambda: trainer.get_info())  # newer SDKs return at once, and would fail only at the first step
        return Trainer(self, trainer)

    def sampler(self, weights: str | None = None, state: str | None = None) -> "Sampler":
        """Return a sampler of saved `weights`, or of the untrained student.

        `state` is the checkpoint saved with them.
        """
        where = {"model_path": weights} if weights else {"base_model": self.model}
        return Sampler(self, self.call(lambda: self._client.create_sampling_client(**where)), state)

    def archive_url(self, weights: str) -> str:
        """SkyRL's paths lack a part that the SDK's own parser wants."""
        run, checkpoint = weights.removeprefix("tinker://").split("/", 1)
        rest = self._client.create_rest_client()
        return str(self.call(lambda: rest.get_checkpoint_archive_url(run, checkpoint).result()).url)

    def call(self, request: Callable[[], T], seconds: float | None = None) -> T:
        """The request's result. Any failure of the SDK's is raised as an `EndpointFailure`."""
        seconds = min(seconds or self.settings.timeout, self.settings.timeout)
        name = f"The Tinker service{f' at {self.settings.base_url}' if self.settings.base_url else ''}"
        try:
            return self._ledger.attend(request, seconds)
        except TimeoutError:
            raise EndpointFailure(f"{name} did not answer in {seconds:g} seconds. Resume when it is back.") from None
        except Exception as error:
            status = getattr(error, "status_code", None) or getattr(error.__cause__, "status_code", 0)
            kind = {401: KeyRefused, 403: KeyRefused, 404: NotFound}.get(status, Refused)
            raise kind(f"{name} refused a request: {str(error).replace(self._key, '[key]')[:600]}") from None

    @contextmanager
    def billed(self, most: Spend) -> Iterator[Spend]:
        """A request that fails is counted at its most, since the service may have done the work."""
        with self._ledger.reserve(most) as bill:
            bill.set(most)
            yield bill

    def _connect(self) -> tuple[Any, Any]:
        client = self.sdk.ServiceClient(base_url=self.settings.base_url, api_key=self._key)
        return client, client.holder


class Sampler:
    """Samples from fixed weights. Several threads may use it at once."""

    def __init__(self, service: Service, client: Any, state: str | None = None) -> None:
        self._service, self._client, self._state = service, client, state
        self._reloading = threading.Lock()

    def sample(
        self, ids: Sequence[int], most: int, stop: Sequence[int], temperature: float, seed: int
    ) -> list[tuple[int, float]]:
        """Up to `most` tokens, the one that stopped it included, each with its log-probability."""
        service, sdk = self._service, self._service.sdk
        prompt = sdk.ModelInput.from_ints(list(ids))
        sampling = sdk.SamplingParams(max_tokens=most, stop=list(stop), temperature=temperature, seed=seed % 2**31)
        with service.billed(service.settings.spend(len(ids), most)) as bill:
            [written] = self._ask(lambda client: client.sample(prompt, 1, sampling)).sequences
            bill.set(service.settings.spend(len(ids), len(written.tokens)))
        return list(zip(written.tokens, written.logprobs, strict=True))

    def logprobs(self, ids: Sequence[int]) -> list[float]:
        """The log-probability of every token but the first."""
        service, prompt = self._service, self._service.sdk.ModelInput.from_ints(list(ids))
        with service.billed(service.settings.spend(len(ids), 1)):
            return list(self._ask(lambda client: client.compute_logprobs(prompt))[1 - len(ids) :])

    def _ask(self, request: Callable[[Any], Any]) -> Any:
        """SkyRL samples only while the session that trained lives, so refused weights are loaded again, once."""
        client = self._client
        try:
            return self._service.call(lambda: request(client).result())
        except Refused:
            with self._reloading:
                if state := self._state:
                    self._state, self._client = None, self._service.trainer_from(state).sampler()._client
            if self._client is client:
                raise
        return self._ask(request)


class Trainer:
    """One adapter in training."""

    def __init__(self, service: Service, client: Any) -> None:
        self._service, self._client = service, client

    def step(
        self, data: Sequence[Datum], loss: Literal["cross_entropy", "importance_sampling"], **adam: float
    ) -> list[list[float]]:
        """One optimiser step. Returns each datum's log-probabilities from before it."""
        service, sdk = self._service, self._service.sdk

        def tensor(values: Sequence[float], dtype: str) -> Any:
            return sdk.TensorData(data=list(values), dtype=dtype, shape=[len(values)])

        batch = [
            sdk.Datum(
                model_input=sdk.ModelInput.from_ints(datum.ids[:-1]),
                loss_fn_inputs={"target_tokens": tensor(datum.ids[1:], "int64")}
                | {name: tensor(values, "float32") for name, values in datum.inputs.items()},
            )
            for datum in data
        ]

        def train() -> Any:
            backward = self._client.forward_backward(batch, loss)
            update = self._client.optim_step(sdk.AdamParams(**adam))  # sent at once, to share the service's cycle
            return backward.result(), update.result()

        with service.billed(service.settings.spend(trained=sum(len(datum.ids) - 1 for datum in data))):
            outputs = service.call(train)[0].loss_fn_outputs
        return [list(output["logprobs"].data) for output in outputs]

    def sampler(self) -> Sampler:
        """Return a sampler of the adapter as it stands."""
        return Sampler(self._service, self._service.call(self._client.save_weights_and_get_sampling_client))

    def save_state(self, seconds: int | None = None) -> str:
        """Save the adapter and its optimiser, for `seconds` or for good, and return their path on the service."""
        return str(self._service.call(lambda: self._client.save_state(uuid4().hex, seconds).result()).path)

    def save_weights(self) -> str:
        """Save the adapter for sampling and for download, and return its path on the service."""
        return str(self._service.call(lambda: self._client.save_weights_for_sampler(uuid4().hex).result()).path)


@contextmanager
def _hidden(variables: Sequence[str]) -> Iterator[None]:
    """The SDK sends these to whichever server it is given, beside the key that it is given."""
    kept = {name: os.environ.pop(name) for name in variables if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(kept)
