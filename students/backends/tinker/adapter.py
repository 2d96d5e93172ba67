"""A trained adapter's two homes: its checkpoints on the service, and its download in an ordinary PEFT folder."""

import json
from pathlib import Path, PurePosixPath
from typing import Self

import httpx2
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open

from blocks.support.atomic import replacing
from blocks.support.errors import TeachbackError
from students.backends.tinker.service import Service, Trainer
from students.policies.hosted.chat import EndpointFailure

_CONFIG, _WEIGHTS, _PATHS = "adapter_config.json", "adapter_model.safetensors", "tinker.json"


class Saved(BaseModel):
    """Where the service keeps an adapter: the `state` to train on from, and the `weights` to sample from."""

    state: str
    weights: str

    @classmethod
    def beside(cls, adapter: Path) -> Self:
        if not (adapter / _PATHS).is_file():
            raise TeachbackError(f"The adapter in {adapter} has no {_PATHS}, so the service does not know it.")
        return cls.model_validate_json((adapter / _PATHS).read_bytes())


def download(service: Service, trainer: Trainer, state: str, folder: Path) -> None:
    """Save the trainer's adapter in `folder`, which appears whole or not at all."""
    weights, exported = trainer.save_weights(), trainer.export()
    urls = {PurePosixPath(path).name: url for path, url in service.file_urls(exported()).items()}
    with replacing(folder) as new:
        new.mkdir()
        for name in (_CONFIG, _WEIGHTS):
            if name not in urls:
                raise EndpointFailure(f"The service exported no {name}, but only: {', '.join(urls)[:400]}.")
            _fetch(urls[name], new / name, service.settings.timeout)
        _name_layers(new)
        (new / _PATHS).write_text(Saved(state=state, weights=weights()).model_dump_json(), encoding="utf-8")


def _fetch(url: str, path: Path, timeout: float) -> None:
    try:
        with httpx2.stream("GET", url, timeout=timeout, follow_redirects=True) as response, path.open("wb") as file:
            file.writelines(response.raise_for_status().iter_bytes())
    except httpx2.HTTPError as error:  # its text would hold the address, which is signed
        raise EndpointFailure(f"The adapter could not be downloaded ({type(error).__name__}).") from None


def _name_layers(folder: Path) -> None:
    """Name in the adapter's config the layers that its weights have, since PEFT loads only those that are named."""
    try:
        with safe_open(folder / _WEIGHTS, "numpy") as weights:
            adapted = {name.partition(".lora_")[0].rpartition(".")[2] for name in weights.keys()}  # noqa: SIM118
        config = json.loads((folder / _CONFIG).read_bytes())
    except (ValueError, SafetensorError) as error:
        raise EndpointFailure(f"The service's files hold no readable adapter ({error!r}).") from error
    config |= {"target_modules": sorted(adapted), "task_type": "CAUSAL_LM"}
    (folder / _CONFIG).write_text(json.dumps(config, indent=2), encoding="utf-8")
