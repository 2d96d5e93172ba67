"""A trained adapter's two homes: its checkpoints on the service, and its download in an ordinary PEFT folder."""

import json
import shutil
import tarfile
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO, Self

import httpx2
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open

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
    saved, partial = Saved(state=state, weights=trainer.save_weights()), folder.with_name(folder.name + ".partial")
    partial.mkdir(parents=True, exist_ok=True)
    with TemporaryFile(dir=partial) as archive:
        url = service.archive_url(saved.weights)
        try:
            with httpx2.stream("GET", url, timeout=service.settings.timeout, follow_redirects=True) as response:
                archive.writelines(response.raise_for_status().iter_bytes())
        except httpx2.HTTPError as error:  # its text would hold the address, which is signed
            raise EndpointFailure(f"The adapter could not be downloaded ({type(error).__name__}). Resume.") from None
        archive.seek(0)
        unpack(archive, partial)
    (partial / _PATHS).write_text(saved.model_dump_json(), encoding="utf-8")
    shutil.rmtree(folder, ignore_errors=True)
    partial.rename(folder)


def unpack(archive: IO[bytes], folder: Path) -> None:
    """Take the adapter's two files, and nothing else, from a tar archive."""
    try:
        with tarfile.open(fileobj=archive) as tar:
            members = {PurePosixPath(member.name).name: member for member in tar if member.isfile()}
            for name in (_CONFIG, _WEIGHTS):
                tar.extract(members[name].replace(name=name), folder, filter="data")
        with safe_open(folder / _WEIGHTS, "numpy") as weights:
            adapted = {name.partition(".lora_")[0].rpartition(".")[2] for name in weights.keys()}  # noqa: SIM118
        config = json.loads((folder / _CONFIG).read_bytes())
    except (tarfile.TarError, EOFError, KeyError, ValueError, SafetensorError) as error:
        raise EndpointFailure(f"The service's archive holds no readable adapter ({error!r}). Resume.") from error
    # SkyRL names no layers, and PEFT would then load only those that it adapts by default.
    config |= {"target_modules": config.get("target_modules") or sorted(adapted), "task_type": "CAUSAL_LM"}
    (folder / _CONFIG).write_text(json.dumps(config, indent=2), encoding="utf-8")
