"""Finding a model's files without loading them, and holding one loaded model at a time."""

import filecmp
import fnmatch
import gc
import importlib.util
import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, cast

from autometrics.audio.sound import file_hash
from autometrics.cache import Cache
from autometrics.devices import warn_of_unused_gpu
from autometrics.errors import ModelError, first_line
from autometrics.recipes import fingerprint
from autometrics.storing import home_folder, whole_file, write_whole
from autometrics.weights.published import PUBLISHED, SEACO, Published, ask_hugging_face, fetch_published

CHECKPOINT_SUFFIXES = (".ckpt", ".pt", ".pth")

_Model = TypeVar("_Model")
_MODEL_SUFFIXES = frozenset({".bin", ".json", ".safetensors", ".txt"})
_WEIGHT_FILES = (
    "model.safetensors",
    "model-*.safetensors",
    "pytorch_model.bin",
    "pytorch_model-*.bin",
    "model.pt",
)
# With the weights, these decide what a model gives.
_FUNASR_FILES = ("am.mvn", "config.yaml", "tokens.json")
_CONFIG_FILES = ("config.json", "generation_config.json", "preprocessor_config.json")
_STAGED_COMMIT = "commit"

_held: dict[object, object] = {}


@dataclass(kw_only=True)
class Weights:
    """A model's file or folder, which may not have been downloaded yet."""

    name: str
    revision: str
    """A hub's commit, or a hash of the file or of the whole folder."""
    sha256: str
    """The same for every copy of the model. Empty if its weights are absent and the hub does not answer."""
    published_as: str
    """The name of the model from papers that these weights are, if they are one."""
    path: Path
    config: Mapping[str, Any] = field(default_factory=dict)
    prepare: Callable[[], None] | None = None
    """Fetches what is absent, and checks it."""
    repair: Callable[[], object] | None = None
    """Fetches what a hub's cache may lack, if the model does not load from what it has."""
    _load_error: ModelError | None = None

    @property
    def label(self) -> str:
        # Its hub's name is too long for a table.
        return f"{'SeACo-Paraformer' if self.name == SEACO else self.name} ({self.revision[:7]})"

    def settings(self, protocols: str) -> dict[str, Any]:
        """Its part of a recipe. `protocols` names the model that papers use for the job."""
        settings: dict[str, Any] = {"model": self.name, "revision": self.revision}
        if self.sha256:
            settings["weights_sha256"] = self.sha256
            settings["comparable_with_papers"] = self.published_as == protocols
        return settings

    def load(self, read: Callable[[Path], _Model]) -> _Model:
        """Call `read` on the model's file or folder, going online only if what is here is not enough."""
        if self.prepare:
            self.prepare()
        try:
            return read(self.path)
        except (OSError, ValueError):
            if not self.repair:
                raise
        self.repair()
        return read(self.path)

    def held(
        self, read: Callable[[Path], _Model], form: str, unusable: Callable[[str], ModelError]
    ) -> _Model:
        """The model in this form, such as a precision, loaded once. One that fails is not tried again."""
        if self._load_error:
            raise self._load_error.with_traceback(None)
        warn_of_unused_gpu()
        try:
            return hold_model((self.name, self.revision, form), lambda: self.load(read))
        except ModelError:
            raise
        except Exception as error:  # damaged weights raise each file format's own errors
            self._load_error = unusable(first_line(error))
        raise self._load_error


def require_extra(*packages: str) -> None:
    if absent := [package for package in packages if importlib.util.find_spec(package) is None]:
        raise ModelError(
            f"Automatic metrics need the 'metrics' extra, which is not installed (no {absent[0]}). "
            'To add it, run pip install ".[metrics]" in a clone of Earwitness.'
        )


def hold_model(key: object, load: Callable[[], _Model]) -> _Model:
    """Keep the model for the next call, first letting go of any other."""
    if key not in _held:
        _held.clear()
        gc.collect()
        _held[key] = load()
    return cast(_Model, _held[key])


def choose_model(choices: Iterable[str], default: str) -> str:
    """The first choice that is not blank. A user's own file is told from the default of the same name."""
    chosen = next(filter(None, map(str.strip, choices)), "")
    return f"./{chosen}" if chosen == default and Path(chosen).exists() else chosen or default


def models_folder() -> Path:
    """Where published models are downloaded to, and where `earwitness models fetch` stages any."""
    named = os.environ.get("EARWITNESS_MODELS", "").strip()
    return Path(named).expanduser().resolve() if named else home_folder() / "models"


def is_local_path(name: str) -> bool:
    is_path = name.startswith(("/", ".", "~")) or name.endswith(CHECKPOINT_SUFFIXES)
    return not _with_sources(name) and (is_path or os.path.exists(name))  # noqa: PTH110 - it never raises


def needs_download(name: str) -> bool:
    """Found out with no network."""
    if published := _with_sources(name):
        return bool(published.lacking_in(_folder_of(published)))
    if is_local_path(name):
        return False
    with suppress(ValueError):  # no hub could have this name
        config = _config_here(name, ("config.json", "config.yaml"))
        return not (config and _weight_files(file.name for file in config.parent.iterdir()))
    return False


def find_checkpoint(name: str, cache: Cache) -> Weights:
    """Pin down a model that is one file. Raises OSError."""
    if published := _with_sources(name):
        return _published(published, cache)
    path = Path(os.path.expanduser(name)).resolve()  # noqa: PTH111 - it never raises
    if not path.is_file():
        raise OSError("it is a folder" if path.is_dir() else "there is no such file")
    sha256 = _hash_file(path, cache)
    published_as = next((model.name for model in PUBLISHED.values() if model.sha256 == sha256), "")
    return Weights(name=path.name, revision=sha256, sha256=sha256, published_as=published_as, path=path)


def find_weights(name: str, cache: Cache, configs: Sequence[str] = ("config.json",)) -> Weights:
    """Pin down a hub name or a folder that holds one of `configs`. Raises OSError or ValueError."""
    if published := _with_sources(name):
        return _published(published, cache)
    if not is_local_path(name):
        return _on_hub(name, _config_here(name, configs) or _download_config(name, configs), cache)
    folder, wanted = Path(os.path.expanduser(name)).resolve(), " or ".join(configs)  # noqa: PTH111
    if folder.is_file():
        raise OSError(f"it is a file; name the folder that holds {wanted} and the weights")
    if not (config := next((folder / each for each in configs if (folder / each).is_file()), None)):
        raise OSError(f"the folder has no {wanted}" if folder.is_dir() else "there is no such folder")
    known = (*_FUNASR_FILES, *_WEIGHT_FILES)
    files = [file for file in folder.iterdir() if file.suffix in _MODEL_SUFFIXES or file.name in known]
    hashes = {file.name: _hash_file(file, cache) for file in files if file.is_file()}
    sha256, published_as = _identify(folder, {file: hashes[file] for file in _weight_files(hashes)})
    return Weights(
        name=folder.name,
        revision=fingerprint(hashes),
        sha256=sha256,
        published_as=published_as,
        path=folder,
        config=read_config(config),
    )


def fetch_model(name: str, cache: Cache, into: Path | None) -> Path:
    """Have all of a model's files here, or in a folder to stage. Raises OSError or ValueError."""
    if published := _with_sources(name):
        here = _folder_of(published)
        if into and not published.lacking_in(here):
            _check_published(published, here, cache)
            for file, target in published.lacking_in(into).items():
                _copy(published.files_in(here)[file], target)
        _check_published(published, into or here, cache)
        return published.path_in(into or here)
    weights = find_weights(name, cache, ("config.json", "config.yaml"))
    if weights.repair:
        try:
            weights.repair()
        except OSError:
            if needs_download(name):
                raise
    if not into or weights.path == into / name:
        return weights.path
    (into / name / _STAGED_COMMIT).unlink(missing_ok=True)
    for file in _needed(file.name for file in weights.path.iterdir() if file.is_file()):
        _copy(weights.path / file, into / name / file)
    write_whole(into / name / _STAGED_COMMIT, [weights.revision])
    return into / name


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


def _with_sources(name: str) -> Published | None:
    return PUBLISHED[name] if name in PUBLISHED and PUBLISHED[name].sources else None


def _folder_of(model: Published) -> Path:
    """A model that was fetched before EARWITNESS_MODELS was set still serves."""
    folders = (models_folder(), home_folder() / "models")
    return next((folder for folder in folders if not model.lacking_in(folder)), folders[0])


def _published(model: Published, cache: Cache) -> Weights:
    if not model.lacking_in(folder := _folder_of(model)):  # or `doctor` would vouch for any file of that name
        _check_published(model, folder, cache)
    return Weights(
        name=model.name,
        revision=model.sha256,
        sha256=model.sha256,
        published_as=model.name,
        path=model.path_in(folder),
        prepare=lambda: _check_published(model, folder, cache),
    )


def _check_published(model: Published, folder: Path, cache: Cache) -> None:
    if model.lacking_in(folder):
        fetch_published(model, folder)
    for file, path in model.files_in(folder).items():
        if model.files[file] and _hash_file(path, cache) != model.files[file]:
            raise ValueError(f"{path} does not have the published SHA-256. Delete it to fetch it again")


def _on_hub(name: str, config: Path, cache: Cache) -> Weights:
    folder = config.parent
    is_staged = (folder / _STAGED_COMMIT).is_file()
    commit = (folder / _STAGED_COMMIT).read_text().strip() if is_staged else folder.name
    key = fingerprint("hub weights", name, commit)
    if files := _weight_files(file.name for file in folder.iterdir()):
        identity = _identify(folder, {file: _hash_file(folder / file, cache) for file in files})
    elif not (identity := cache.get(key)):
        # The hub tells the hashes, so a recipe that never runs its model costs no gigabytes.
        try:
            cache.put(key, identity := _identify(folder, _download(name, commit, config.name, weights=False)))
        except OSError:
            identity = "", ""
    return Weights(
        name=name,
        revision=commit,
        sha256=identity[0],
        published_as=identity[1],
        path=folder,
        config=read_config(config),
        repair=None if is_staged else lambda: _download(name, commit, config.name, weights=True),
    )


def _config_here(name: str, configs: Sequence[str]) -> Path | None:
    """The copy on this machine wins, so a new commit on the hub cannot change a recipe midway."""
    from huggingface_hub import try_to_load_from_cache

    staged = models_folder() / name
    for config in configs:
        if (staged / _STAGED_COMMIT).is_file() and (staged / config).is_file():
            return staged / config
        if isinstance(cached := try_to_load_from_cache(name, config), str):
            return Path(cached)
    return None


def _download_config(name: str, configs: Sequence[str]) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    with suppress(Exception):  # the hub client also lets its HTTP library's errors through
        for config in configs:
            with suppress(EntryNotFoundError):
                ask_hugging_face(name, config)
                return Path(hf_hub_download(name, config))
    raise OSError(
        "it is not a folder here, and it did not download from the Hugging Face hub. For a machine with no "
        "network, run `earwitness models fetch --to DIR` on another, and set EARWITNESS_MODELS to DIR"
    )


def _download(name: str, commit: str, config: str, *, weights: bool) -> dict[str, str]:
    """Fetch a hub model's small files, and its weights if asked. Gives the SHA-256 of the weights' files."""
    from huggingface_hub import hf_hub_download, list_repo_files
    from tqdm import tqdm

    try:
        ask_hugging_face(name, config)
        files = _needed(file for file in list_repo_files(name, revision=commit) if "/" not in file)
        hashes = {file: ask_hugging_face(name, file, commit) for file in _weight_files(files)}
        for file in files:
            # Only a large file's ETag is its SHA-256.
            if weights or not _is_sha256(hashes.get(file, "")):
                bars = tqdm if file in hashes else None  # transformers turns the client's own off
                path = Path(hf_hub_download(name, file, revision=commit, tqdm_class=bars))
                if file in hashes and not _is_sha256(hashes[file]):
                    hashes[file] = file_hash(path)
    except Exception as error:  # the hub client also lets its HTTP library's errors through
        raise OSError(f"it did not download from the Hugging Face hub ({first_line(error)})") from error
    return hashes


def _needed(files: Iterable[str]) -> list[str]:
    """The weights come last, so that an interrupted download never passes for a whole model."""
    files = list(files)
    small = [file for file in files if file.endswith((".json", ".txt", *_FUNASR_FILES))]
    return small + _weight_files(files)


def _weight_files(files: Iterable[str]) -> list[str]:
    """A model often has the same weights in several formats; one is enough, if all its shards are there."""
    files = sorted(files)
    for pattern in _WEIGHT_FILES:
        if found := fnmatch.filter(files, pattern):
            shards = re.search(r"-of-(\d+)\.", found[0])
            if not shards or int(shards[1]) == len(found):
                return found
    return []


def _identify(folder: Path, weight_hashes: dict[str, str]) -> tuple[str, str]:
    """A hash that is the same for every copy of a model, and its name if it is a published one."""
    hashes = {file: file_hash(folder / file) for file in _FUNASR_FILES if (folder / file).is_file()}
    published = next((each for each in PUBLISHED.values() if each.is_among(hashes | weight_hashes)), None)
    if published and published.sources:
        return published.sha256, published.name
    configs = [read_config(folder / file) for file in _CONFIG_FILES if (folder / file).is_file()]
    # Saving a model again stamps it with a path and a version.
    stamps = ("_name_or_path", "transformers_version")
    settings = [{name: value for name, value in each.items() if name not in stamps} for each in configs]
    return fingerprint(hashes | weight_hashes, settings), published.name if published else ""


def _hash_file(file: Path, cache: Cache) -> str:
    """Gigabytes of weights are read again only when they change."""
    stored = file.resolve()
    if stored.parent.name == "blobs" and _is_sha256(stored.name):  # so the hub's cache names a large file
        return stored.name
    status = file.stat()
    key = fingerprint("file", str(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return cache.kept(key, lambda: file_hash(file))


def _is_sha256(text: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{64}", text))


def _copy(source: Path, target: Path) -> None:
    """A plain file, where the hub's cache has a link, so that the folder can be moved."""
    if not (target.is_file() and filecmp.cmp(source, target)):
        with whole_file(target) as draft:
            shutil.copyfile(source, draft)
            os.utime(draft, ns=(source.stat().st_atime_ns, source.stat().st_mtime_ns))
