"""Finding a model's files without loading them, and holding one loaded model at a time."""

import fnmatch
import gc
import importlib.util
import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

from autometrics.audio.sound import file_hash
from autometrics.cache import Cache
from autometrics.recipes import fingerprint

_Model = TypeVar("_Model")
_MODEL_SUFFIXES = frozenset({".bin", ".json", ".safetensors", ".txt"})
_WEIGHT_FILES = (
    "model.safetensors",
    "model-*.safetensors",
    "pytorch_model.bin",
    "pytorch_model-*.bin",
    "model.pt",
)
_FUNASR_FILES = ("am.mvn", "config.yaml")
_held: dict[object, object] = {}


class ModelError(Exception):
    """A model cannot be used, so its metrics fail for every output. Other metrics go on."""


@dataclass(frozen=True)
class Weights:
    """A hub repository at one commit, or a folder with a hash of its files as the revision."""

    name: str
    revision: str
    config: dict[str, Any]
    folder: Path
    is_on_hub: bool = False

    def load(self, read: Callable[[Path], _Model]) -> _Model:
        """Call `read` on a folder of the model's files, going online only if those here are not enough."""
        try:
            return read(self.folder)
        except (OSError, ValueError):
            if not self.is_on_hub:
                raise
        config_file = "config.json" if (self.folder / "config.json").exists() else "config.yaml"
        _download(self.name, self.revision, config_file)
        return read(self.folder)


def require_extra(*packages: str) -> None:
    if absent := [package for package in packages if importlib.util.find_spec(package) is None]:
        raise ModelError(
            f"Automatic metrics need the 'metrics' extra, which is not installed (no {absent[0]}). "
            'To add it, run pip install ".[metrics]" in a clone of Earwitness.'
        )


def torch_device() -> str:
    """The one that EARWITNESS_DEVICE names, or else CUDA if there is one. Raises ModelError."""
    import torch

    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    device = os.environ.get("EARWITNESS_DEVICE", "").strip().lower() or ("cuda" if found["cuda"] else "cpu")
    if not found.get(device):
        choices = " or ".join(name for name in found if found[name])
        raise ModelError(f"EARWITNESS_DEVICE is '{device}', which PyTorch lacks here. Set it to {choices}.")
    return device


def first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def find_weights(name: str, cache: Cache, configs: Sequence[str] = ("config.json",)) -> Weights:
    """Pin down a hub name or a folder that holds one of `configs`. Raises OSError or ValueError."""
    wanted = " or ".join(configs)
    path = Path(name).expanduser()
    if path.is_dir():
        folder = path.resolve()
        for config in configs:
            if (folder / config).is_file():
                return Weights(folder.name, _hash_folder(folder, cache), read_config(folder / config), folder)
        raise OSError(f"the folder has no {wanted}")
    if path.exists():
        raise OSError(f"it is a file; name the folder that holds {wanted} and the weights")
    if name.startswith(("/", ".", "~")):
        raise OSError("there is no such folder")
    found = _hub_config(name, configs)
    return Weights(name, found.parent.name, read_config(found), found.parent, is_on_hub=True)


def hash_weights(file: Path, cache: Cache) -> str:
    """Gigabytes of weights are read again only when they change."""
    status = file.stat()
    key = fingerprint("file", str(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    if cache.get(key) is None:
        cache.put(key, file_hash(file))
    return str(cache.get(key))


def hold_model(key: object, load: Callable[[], _Model]) -> _Model:
    """Keep the model for the next call, first letting go of any other."""
    if key not in _held:
        _held.clear()
        gc.collect()
        _held[key] = load()
    return cast(_Model, _held[key])


def read_config(path: Path) -> dict[str, Any]:
    """A model's settings, from JSON or YAML. Raises OSError or ValueError."""
    if path.suffix == ".json":
        config = json.loads(path.read_bytes())
    else:
        import yaml

        try:
            config = yaml.safe_load(path.read_bytes())
        except yaml.YAMLError as error:
            raise ValueError(f"{path.name} is not plain YAML ({first_line(error)})") from error
    if not isinstance(config, dict):
        raise ValueError(f"{path.name} holds no settings")
    return config


def _hub_config(name: str, configs: Sequence[str]) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    # The copy on this machine wins, so a new commit on the hub cannot change a recipe midway.
    for config in configs:
        if isinstance(cached := try_to_load_from_cache(name, config), str):
            return Path(cached)
    absent = OSError("it is not a folder here, and it did not download from the Hugging Face hub")
    for config in configs:
        try:
            _check_hub(name, config)
            return Path(hf_hub_download(name, config))
        except EntryNotFoundError:
            continue
        except Exception as error:  # the hub client also lets its HTTP library's errors through
            raise absent from error
    raise absent


def _check_hub(name: str, file: str) -> None:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    # One request, because a download retries for half a minute or more when there is no network.
    get_hf_file_metadata(hf_hub_url(name, file), timeout=10)


def _download(name: str, revision: str, config_file: str) -> None:
    from huggingface_hub import hf_hub_download, list_repo_files

    _check_hub(name, config_file)
    files = [file for file in list_repo_files(name, revision=revision) if "/" not in file]
    # A repository often holds the same weights in several formats; one is enough.
    weights = next(filter(None, (fnmatch.filter(files, pattern) for pattern in _WEIGHT_FILES)), [])
    # The weights come last, so an interrupted download never passes for a whole model.
    for file in [*(file for file in files if file.endswith((".json", ".txt", *_FUNASR_FILES))), *weights]:
        hf_hub_download(name, file, revision=revision)


def _hash_folder(folder: Path, cache: Cache) -> str:
    hashes = {}
    for file in folder.iterdir():
        if (
            file.suffix in _MODEL_SUFFIXES or file.name in (*_FUNASR_FILES, *_WEIGHT_FILES)
        ) and file.is_file():
            hashes[file.name] = hash_weights(file, cache)
    return fingerprint(hashes)
