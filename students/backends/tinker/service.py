"""A session with a Tinker service. This is the only file that touches the `tinker` SDK.

Each request is counted against the cap. None has a time limit once the session is open: the service queues work under
load, and the SDK retries what fails. Requests that belong together are all sent before any is awaited, so that they
share one of the service's cycles.
"""

import os
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal, TypeVar
from uuid import uuid4

from blocks.support.errors import TeachbackError
from students.backends.tinker.settings import Tinker
from students.policies.hosted.chat import EndpointFailure, KeyRefused, NoCredit
from students.policies.hosted.keys import secret_in, with_the_key
from students.policies.hosted.spending import Ledger, Spend

OLDEST_SDK = (0, 43)
EXPORT_SECONDS = 24 * 3600  # for which the service keeps an adapter's files for download
_NO_KEY = "tml-none"  # the SDK starts only with something that looks like a key
_SECRETS = ("TINKER_API_KEY", "TINKER_CREDENTIAL_CMD", "CLOUDFLARE_ACCESS_CLIENT_ID", "CLOUDFLARE_ACCESS_CLIENT_SECRET")

T = TypeVar("T")
Pending = Callable[[], T]  # a request that has been sent. Calling it waits for the result


class Refused(EndpointFailure):
    """The service found fault with a request, as it does with a checkpoint that it no longer has."""


@dataclass(frozen=True)
class Datum:
    """One sequence to train on. Each of `inputs` has a value for every token but the first."""

    ids: list[int]
    inputs: dict[str, list[float]]


class Service:
    """A session with a Tinker server, which ends when this object is dropped.

    It refuses a student that the service cannot both train and sample.
    """

    def __init__(self, settings: Tinker, student: str, ledger: Ledger | None = None) -> None:
        self.sdk, self.settings, self.model = _sdk(), settings, settings.model or student
        self._ledger = ledger or Ledger()
        self._key = secret_in(settings.key_variable, "the key for Tinker") if settings.key_variable else _NO_KEY
        if not self._key.startswith(("tml-", "eyJ")):
            raise KeyRefused(f"The variable {settings.key_variable} holds no Tinker key, which starts with tml-.")
        self._name = f"The Tinker service{f' at {settings.base_url}' if settings.base_url else ''}"
        access = {"base_url": settings.base_url and with_the_key(settings.base_url, self._key), "api_key": self._key}
        with _hidden(_SECRETS if settings.base_url else _SECRETS[:1]):
            self._rest = self._opening(lambda: self.sdk.RestClient(**access))
            self._context = self._context_length()
            self._client = self.sdk.ServiceClient(**access)
            self._bare = self._opening(lambda: self._client.create_sampling_client(base_model=self.model).result())

        weakref.finalize(self, self._client.close, "success")

    def context(self) -> int | None:
        """Return the student's context length, if the service gives one."""
        return self._context

    def new_trainer(self, rank: int, seed: int) -> "Trainer":
        """Start a new adapter. It leaves the output layer alone, as a local one does."""
        create = self._client.create_lora_training_client
        return Trainer(self, self.send(lambda: create(self.model, rank, seed % 2**31, train_unembed=False))())

    def trainer_from(self, state: str, *, with_optimizer: bool = False) -> "Trainer":
        """It raises `Refused` if the service no longer has that checkpoint."""
        load = self._client.create_training_client_from_state
        if with_optimizer:
            load = self._client.create_training_client_from_state_with_optimizer
        return Trainer(self, self.send(lambda: load(state))())

    def sampler(self, weights: str | None = None) -> "Sampler":
        """Return a sampler of saved `weights`, or of the untrained student."""
        if weights is None:
            return Sampler(self, lambda: self._bare)
        return Sampler(self, self.send(lambda: self._client.create_sampling_client(model_path=weights)))

    def file_urls(self, exported: str) -> dict[str, str]:
        """Return the signed address of each file of an exported adapter, by the file's path."""
        return dict(self.send(lambda: self._rest.get_external_weights_urls(exported))().urls)

    def send(self, request: Callable[[], Any]) -> Pending[Any]:
        """Send a request, for which the SDK returns a future. Any failure of the SDK's is an `EndpointFailure`."""
        future = self._translated(request)
        return lambda: self._ledger.attend(lambda: self._translated(future.result))

    @contextmanager
    def billed(self, most: Spend) -> Iterator[Spend]:
        """A request that fails is counted at its most, since the service may have done the work."""
        with self._ledger.reserve(most) as bill:
            bill.set(most)
            yield bill

    def _opening(self, request: Callable[[], T]) -> T:
        """The SDK would try a dead address for five minutes, and an empty account for an hour."""
        try:
            return self._ledger.attend(lambda: self._translated(request), self.settings.timeout)
        except TimeoutError:
            raise EndpointFailure(
                f"{self._name} opened no session in {self.settings.timeout:g} seconds. It may be down, or the account "
                "may have no credit."
            ) from None

    def _context_length(self) -> int | None:
        offered = self._opening(lambda: self._rest.get_server_capabilities().result()).supported_models
        usable: dict[str, int | None] = {
            one.model_name: one.max_context_length for one in offered if False not in (one.trainable, one.sampleable)
        }
        if self.model not in usable:
            raise TeachbackError(
                f"{self._name} cannot train and sample {self.model}. Set student, or tinker.model, to one of: "
                f"{', '.join(map(str, usable))}."
            )
        return usable[self.model]

    def _translated(self, request: Callable[[], T]) -> T:
        try:
            return request()
        except Exception as error:
            status = getattr(error, "status_code", None) or getattr(error.__cause__, "status_code", 0)
            kind = {400: Refused, 401: KeyRefused, 402: NoCredit, 403: KeyRefused, 404: Refused}.get(status)
            kind = kind or (Refused if getattr(error, "category", None) == "user" else EndpointFailure)
            raise kind(f"{self._name} refused a request: {str(error).replace(self._key, '[key]')[:600]}") from None


class Sampler:
    """Samples from fixed weights. Several threads may use it at once."""

    def __init__(self, service: Service, client: Pending[Any]) -> None:
        self._service, self._client = service, cache(client)

    def sample(
        self, ids: Sequence[int], most: int, stop: Sequence[int], temperature: float, seed: int
    ) -> list[tuple[int, float]]:
        """Return up to `most` tokens, the one that stopped it included, each with its log-probability."""
        service, sdk, client = self._service, self._service.sdk, self._client()
        prompt = sdk.ModelInput.from_ints(list(ids))
        sampling = sdk.SamplingParams(max_tokens=most, stop=list(stop), temperature=temperature, seed=seed % 2**31)
        with service.billed(service.settings.spend(len(ids), most)) as bill:
            [written] = service.send(lambda: client.sample(prompt, 1, sampling))().sequences
            bill.set(service.settings.spend(len(ids), len(written.tokens)))
        return list(zip(written.tokens, written.logprobs, strict=True))

    def logprobs(self, sequences: Sequence[Sequence[int]]) -> list[list[float]]:
        """Return the log-probability of every token but the first, for each sequence."""
        service, client = self._service, self._client()
        prompts = [service.sdk.ModelInput.from_ints(list(ids)) for ids in sequences]
        with service.billed(service.settings.spend(sum(map(len, sequences)), len(sequences))):
            pending = [service.send(partial(client.compute_logprobs, prompt)) for prompt in prompts]
            return [list(result()[1:]) for result in pending]


class Trainer:
    """One adapter in training. The service carries out its requests in the order in which they are sent."""

    def __init__(self, service: Service, client: Any) -> None:
        self._service, self._client = service, client

    def step(
        self, data: Sequence[Datum], loss: Literal["cross_entropy", "importance_sampling"], **adam: float
    ) -> Pending[list[list[float]]]:
        """Send one optimiser step. Its result is each datum's log-probabilities from before it."""
        backward = self._pass(self._client.forward_backward, data, loss)
        update = self._service.send(lambda: self._client.optim_step(self._service.sdk.AdamParams(**adam)))

        def result() -> list[list[float]]:
            logprobs = backward()
            update()
            return logprobs

        return result

    def logprobs(self, sequences: Sequence[list[int]]) -> list[list[float]]:
        """Return what `Sampler.logprobs` does, without saving weights for a sampler."""
        data = [Datum(ids, {"weights": [1.0] * (len(ids) - 1)}) for ids in sequences]
        return self._pass(self._client.forward, data, "cross_entropy")()

    def sampler(self) -> Sampler:
        """Return a sampler of the adapter as it stands."""
        return Sampler(self._service, self._service.send(self._client.save_weights_and_get_sampling_client))

    def save_state(self, seconds: int | None = None) -> Pending[str]:
        """Save the adapter and its optimiser, for `seconds` or for good. The result is their path on the service."""
        return self._save(self._client.save_state, seconds)

    def save_weights(self) -> Pending[str]:
        """Save the adapter for sampling. The result is its path on the service."""
        return self._save(self._client.save_weights_for_sampler, None)

    def export(self) -> Pending[str]:
        """Save the adapter as files to download. The result is their path on the service."""
        return self._save(self._client.save_weights_external, EXPORT_SECONDS)

    def _save(self, save: Callable[..., Any], seconds: int | None) -> Pending[str]:
        saved = self._service.send(lambda: save(uuid4().hex, seconds))
        return lambda: str(saved().path)

    def _pass(self, run: Callable[..., Any], data: Sequence[Datum], loss: str) -> Pending[list[list[float]]]:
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
        with service.billed(service.settings.spend(trained=sum(len(datum.ids) - 1 for datum in data))):
            sent = service.send(lambda: run(batch, loss))
        return lambda: [list(output["logprobs"].data) for output in sent().loss_fn_outputs]


def _sdk() -> Any:
    os.environ.setdefault("TINKER_TELEMETRY", "0")
    try:
        import tinker
    except ImportError as error:
        raise TeachbackError("Training on Tinker needs its SDK. In the clone, run: pip install '.[tinker]'") from error
    if tuple(map(int, tinker.__version__.split(".")[:2])) < OLDEST_SDK:
        raise TeachbackError(
            f"Tinker's SDK {tinker.__version__} is too old. In the clone, run: pip install '.[tinker]'"
        )
    return tinker


@contextmanager
def _hidden(variables: Sequence[str]) -> Iterator[None]:
    """The SDK sends these to whichever server it is given, beside the key that it is given."""
    kept = {name: os.environ.pop(name) for name in variables if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(kept)
