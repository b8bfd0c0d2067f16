"""The models that papers use, and fetching those that no hub serves under a name of their own."""

import logging
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autometrics.audio.sound import file_hash
from autometrics.errors import first_line

WHISPER = "openai/whisper-large-v3"
SEACO = "iic/speech_seaco_paraformer_large_asr_nat-zh-cn-16k-common-vocab8404-pytorch"
WAVLM = "wavlm_large_finetune.pth"
UTMOS = "utmos22_strong_step7459_v1.pt"
AUDIOBOX = "facebook/audiobox-aesthetics"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HuggingFace:
    repository: str
    folder: str = ""

    def __str__(self) -> str:
        return f"https://huggingface.co/{self.repository}" + (self.folder and f"/tree/main/{self.folder}")

    def download(self, file: str, into: Path) -> Path:
        from huggingface_hub import hf_hub_download
        from tqdm import tqdm

        path = f"{self.folder}/{file}".lstrip("/")
        ask_hugging_face(self.repository, path)
        # Its own bars may be off, because transformers' switch for bars turns them off too.
        return Path(hf_hub_download(self.repository, path, local_dir=into, tqdm_class=tqdm))


@dataclass(frozen=True)
class ModelScope:
    repository: str

    def __str__(self) -> str:
        return f"https://modelscope.cn/models/{self.repository}"

    def download(self, file: str, into: Path) -> Path:
        import httpx2
        from modelscope_hub import HubApi, HubConfig

        # Or the client asks a cloud's metadata service which region this machine is in.
        os.environ.setdefault("MODELSCOPE_DOWNLOAD_INTRA_CLOUD", "false")
        config = HubConfig()
        httpx2.head(str(config.endpoint), timeout=10)  # with no network, the client retries for minutes
        return HubApi(config).download_file(self.repository, "model", file, local_dir=into)


@dataclass(frozen=True)
class WebFile:
    address: str

    def __str__(self) -> str:
        return self.address

    def download(self, file: str, into: Path) -> Path:
        import httpx2
        from tqdm import tqdm

        with httpx2.stream("GET", self.address, follow_redirects=True, timeout=30) as reply:
            if not reply.is_success:
                raise OSError(f"HTTP {reply.status_code}")
            size = int(reply.headers.get("Content-Length", 0))
            with (into / file).open("wb") as out, tqdm.wrapattr(out, "write", size, desc=file) as counted:
                for block in reply.iter_bytes():
                    counted.write(block)
        return into / file


@dataclass(frozen=True)
class Published:
    """A model that is known by the SHA-256 of its files, whoever serves them."""

    name: str
    files: Mapping[str, str]
    """Each with its SHA-256, or with none if it differs between copies. The weights are last."""
    size: str = ""
    sources: tuple[HuggingFace | ModelScope | WebFile, ...] = ()
    """In the order to try them. With none, it is fetched as any other model on the Hugging Face hub."""

    @property
    def sha256(self) -> str:
        return [*self.files.values()][-1]

    def is_among(self, hashes: Mapping[str, str]) -> bool:
        return all(hashes.get(file) == sha256 for file, sha256 in self.files.items() if sha256)

    def path_in(self, folder: Path) -> Path:
        """Of the model's one file, or of the folder of its files."""
        return folder / self.name.rpartition("/")[2]

    def files_in(self, folder: Path) -> dict[str, Path]:
        path = self.path_in(folder)
        return {file: path if file == self.name else path / file for file in self.files}

    def lacking_in(self, folder: Path) -> dict[str, Path]:
        return {file: path for file, path in self.files_in(folder).items() if not path.is_file()}


PUBLISHED = {
    model.name: model
    for model in (
        Published(
            WHISPER, {"model.safetensors": "a8e94b85976e5864ba3e9525c7e6c83b2a1eca42d4b797a0c7c24d778e40fd95"}
        ),
        Published(
            AUDIOBOX,
            {"model.safetensors": "a5a3c2412649cc2384ec525ffd5180ce6c4778f43bed6108e0a1303de04d014e"},
        ),
        Published(
            SEACO,
            {
                "config.yaml": "",
                "tokens.json": "2b20c2b12572d682afff84ce1c8d560f67b8b32a4c1f21567411d141ed352127",
                "am.mvn": "29b3c740a2c0cfc6b308126d31d7f265fa2be74f3bb095cd2f143ea970896ae5",
                "model.pt": "3d491689244ec5dfbf9170ef3827c358aa10f1f20e42a7c59e15e688647946d1",
            },
            "990 MB",
            (ModelScope(SEACO), HuggingFace("Soul-AILab/SoulX-Singer-Preprocess", SEACO.partition("/")[2])),
        ),
        Published(
            WAVLM,
            {WAVLM: "51f07e3b94d9e0262a6a675ef5a087be3dd09e8c62e9d886827f44f82fe7f94b"},
            "1.3 GB",
            (
                HuggingFace("k2-fsa/TTS_eval_models", "speaker_similarity"),
                HuggingFace("bezzam/wavlm_large_finetune_seed_tts_eval"),
            ),
        ),
        Published(
            UTMOS,
            {UTMOS: "38aa51ab79e2a4e09a1449758a4b37e9cbb2e8235a49662a732d33a9ba1e9bff"},
            "411 MB",
            (WebFile(f"https://github.com/tarepan/SpeechMOS/releases/download/v1.0.0/{UTMOS}"),),
        ),
    )
}


def protocol_recogniser(language: str) -> str:
    return SEACO if language == "zh" else WHISPER


def protocol_model_not_used(settings: Mapping[str, Any]) -> str:
    """From a recipe's settings: the model that papers use for this metric, if the recipe has another."""
    family = str(settings.get("metric", "")).partition("_")[0]
    if "decoding" in settings:
        theirs = protocol_recogniser(settings.get("language", ""))
    else:
        theirs = {"ss": WAVLM, "speaker": WAVLM, "utmos": UTMOS, "audiobox": AUDIOBOX}.get(family, "")
    # Recipes from earlier versions may not say. A hub's name tells then, and a folder's does not.
    ours = str(settings.get("model", ""))
    return "" if settings.get("comparable_with_papers", ours == theirs or "/" not in ours) else theirs


def ask_hugging_face(repository: str, file: str, revision: str | None = None) -> str:
    """The file's ETag, from one request. With no network, a download would retry for half a minute."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    return get_hf_file_metadata(hf_hub_url(repository, file, revision=revision), timeout=10).etag or ""


def fetch_published(model: Published, folder: Path) -> None:
    """Download what the folder lacks, from the first source that works. Raises OSError with the cure."""
    from filelock import FileLock

    path = model.path_in(folder)
    draft = path.with_name(f".{path.name}.unfinished")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock")):  # many jobs may start at once
            faults = _try_sources(model, folder, draft)
            shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        faults = [f"{folder} cannot be written: {error.strerror or error}"]
    if lacking := model.lacking_in(folder):
        place = next(iter(lacking.values())).parent
        raise OSError(
            f"it did not download ({'; '.join(faults)}). Download {', '.join(lacking)} yourself, from "
            f"{' or '.join(map(str, model.sources))}, into the folder {place}"
        )


def _try_sources(model: Published, folder: Path, draft: Path) -> list[str]:
    """Why each source failed. A file takes its name only when it is whole and checked."""
    from huggingface_hub import constants

    if constants.HF_HUB_OFFLINE:
        return ["HF_HUB_OFFLINE is set"]
    faults = []
    for number, source in enumerate(model.sources, 1):
        if not (lacking := model.lacking_in(folder)):
            break
        _log.warning("Fetching %s (%s) from %s", model.name, model.size, source)
        (into := draft / str(number)).mkdir(parents=True, exist_ok=True)
        fetched = {}
        try:
            for file in lacking:
                fetched[file] = source.download(file, into)
                if model.files[file] and file_hash(fetched[file]) != model.files[file]:
                    raise ValueError(f"its {file} does not have the published SHA-256")
        except Exception as error:  # each client lets its HTTP library's errors through
            faults.append(f"source {number}: {first_line(error).rstrip('.')}")
            continue
        for file, path in lacking.items():
            path.parent.mkdir(exist_ok=True)
            fetched[file].replace(path)
    return faults
