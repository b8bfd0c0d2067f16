"""What benchmarks/scoring.py times, each in a process of its own. The plain loops share no code with
Earwitness but the names of weights. Usage: python -m benchmarks.scoring_runs FUNCTION RESULT_FILE ARGS..."""

import contextlib
import io
import json
import os
import string
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any


def earwitness_score(*arguments: str) -> dict[str, Any]:
    """The real command, watched for the clips that it hands to a model and for importing torch."""
    from autometrics.samples import AudioFile
    from evalsite.cli import main

    loaded, load = [], AudioFile.load

    def counting_load(audio: AudioFile) -> Any:
        loaded.append(audio.path)
        return load(audio)

    AudioFile.load = counting_load  # type: ignore[method-assign, assignment]
    sys.argv = ["earwitness", "score", *arguments, "--json"]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            main()
        except SystemExit as stop:
            if stop.code:
                raise
    scores = json.loads(printed.getvalue())
    return {
        "items": {f"{row['system']}/{row['item']}": row for row in scores["items"]},
        "recipes": scores["recipes"],
        "clips_loaded": len(set(loaded)),
        "imported_torch": "torch" in sys.modules,
    }


def loop_error_rates(batch: str, name: str) -> dict[str, Any]:
    """Seed-TTS-Eval's way: one clip at a time in float32, on the GPU if there is one."""
    import torch
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    processor = WhisperProcessor.from_pretrained(name, local_files_only=True)
    model = WhisperForConditionalGeneration.from_pretrained(name, dtype="float32", local_files_only=True)
    model.to("cuda" if torch.cuda.is_available() else "cpu")

    def transcribe(samples: Any) -> str:
        features = processor(samples, sampling_rate=16000, return_tensors="pt").input_features.to(
            model.device
        )
        tokens = model.generate(features, language="en", task="transcribe", do_sample=False, num_beams=1)
        return str(processor.batch_decode(tokens, skip_special_tokens=True)[0])

    return _error_rates(batch, transcribe)


def loop_faster_whisper(batch: str, folder: str, precision: str) -> dict[str, Any]:
    """With the same greedy decoding, which is faster than its default beam search."""
    # CTranslate2 imports these for its converters if they are there, which its own users do not wait for.
    sys.modules.update(dict.fromkeys(("torch", "transformers")))  # type: ignore[arg-type]
    from faster_whisper import WhisperModel  # type: ignore[import-not-found]

    model = WhisperModel(folder, compute_type=precision, cpu_threads=os.cpu_count())

    def transcribe(samples: Any) -> str:
        segments, _ = model.transcribe(samples, "en", beam_size=1, temperature=0, without_timestamps=True)
        return "".join(segment.text for segment in segments)

    return _error_rates(batch, transcribe)


def make_faster_whisper(source: str, folder: str) -> dict[str, Any]:
    from ctranslate2.converters import TransformersConverter  # type: ignore[import-not-found]

    TransformersConverter(source, copy_files=["tokenizer.json", "preprocessor_config.json"]).convert(folder)
    return {}


def _error_rates(batch: str, transcribe: Callable[[Any], str]) -> dict[str, Any]:
    import jiwer

    unpunctuated = str.maketrans("", "", string.punctuation.replace("'", ""))
    items = {}
    for key, text, audio, _ in _outputs(Path(batch)):
        transcript = transcribe(_read(audio)).strip()
        said, heard = (side.translate(unpunctuated).lower() for side in (text, transcript))
        items[key] = {"transcript": transcript, "wer": jiwer.wer(said, heard), "cer": jiwer.cer(said, heard)}
    return {"items": items}


def loop_similarity(batch: str, folder: str) -> dict[str, Any]:
    import torch
    from transformers import AutoFeatureExtractor, WavLMForXVector

    extractor, model = AutoFeatureExtractor.from_pretrained(folder), WavLMForXVector.from_pretrained(folder)
    items = {}
    with torch.inference_mode():
        for key, _, *pair in _outputs(Path(batch)):
            inputs = [extractor(_read(path), sampling_rate=16000, return_tensors="pt") for path in pair]
            items[key] = {"ss": torch.cosine_similarity(*(model(**one).embeddings for one in inputs)).item()}
    return {"items": items}


def loop_audiobox(batch: str, folder: str) -> dict[str, Any]:
    """Production quality alone, as its makers compute it: padded windows of 10 s, and a mask."""
    import torch
    from safetensors.torch import load_file
    from torch import nn
    from transformers import WavLMConfig, WavLMModel

    from autometrics.clip_models.networks import encoder_tensors

    tensors = load_file(Path(folder, "model.safetensors"))
    scale = json.loads(Path(folder, "config.json").read_text())["target_transform"]["PQ"]
    with torch.device("meta"):
        wavlm = WavLMModel(WavLMConfig()).eval()
    wavlm.load_state_dict(encoder_tensors(tensors, "wavlm_model."), assign=True)
    blocks = [layer for _ in range(4) for layer in (nn.Linear(768, 768), nn.LayerNorm(768), nn.GELU())]
    head = nn.Sequential(*blocks, nn.Linear(768, 1))
    head.load_state_dict({name: tensors[f"proj_layer.PQ.{name}"] for name in head.state_dict()})
    states: list[torch.Tensor] = []
    for layer in wavlm.encoder.layers:
        layer.register_forward_pre_hook(lambda _, given: states.append(given[0]))
    items = {}
    with torch.inference_mode():
        for key, _, audio, _ in _outputs(Path(batch)):
            clip, total = torch.tensor(_read(audio)), 0.0
            for window in clip.split(160_000):
                frames = wavlm.feature_extractor(
                    nn.functional.pad(window, (0, 160_000 - len(window)))[None]
                ).mT
                real = torch.arange(frames.shape[1]) * (160_000 // frames.shape[1]) < len(window)
                states.clear()
                states.append(
                    wavlm.encoder(wavlm.feature_projection(frames)[0], real[None]).last_hidden_state
                )
                mix = tensors["layer_weights.PQ"].softmax(0) @ torch.cat(states)[:, real].mean(dim=1)
                total += head(mix / mix.norm()).item() * len(window)
            items[key] = {"audiobox_pq": total / len(clip) * scale["std"] + scale["mean"]}
    return {"items": items}


def make_wavlm(folder: str) -> dict[str, Any]:
    """Random weights at WavLM-base's size, which cost as much to run as trained ones."""
    import torch
    from transformers import Wav2Vec2FeatureExtractor, WavLMConfig, WavLMForXVector

    torch.manual_seed(0)
    model = WavLMForXVector(WavLMConfig(use_weighted_layer_sum=True))
    model.save_pretrained(folder)
    Wav2Vec2FeatureExtractor(do_normalize=False).save_pretrained(folder)
    return {"parameters": model.num_parameters()}


def make_small_whisper(folder: str) -> dict[str, Any]:
    """Random weights, so small that any growth in memory stands out."""
    from transformers import (
        GenerationConfig,
        WhisperConfig,
        WhisperForConditionalGeneration,
        WhisperProcessor,
    )

    source = "openai/whisper-tiny"
    sizes = {"layers": 1, "attention_heads": 1, "ffn_dim": 16}
    config = WhisperConfig.from_pretrained(source, d_model=16)
    config.update({f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()})
    model = WhisperForConditionalGeneration(config)
    model.generation_config = GenerationConfig.from_pretrained(source, max_length=8)
    model.generation_config.suppress_tokens = list(range(config.eos_token_id + 1, config.vocab_size))
    model.save_pretrained(folder)
    WhisperProcessor.from_pretrained(source).save_pretrained(folder)
    return {"parameters": model.num_parameters()}


def make_wide_whisper(
    folder: str, width: str = "1280", layers: str = "32", source: str = "openai/whisper-tiny"
) -> dict[str, Any]:
    """whisper-tiny inside random weights of whisper-large's size, for a machine that cannot download that.

    It costs as much to run and still hears words, where random weights alone would never stop writing.
    Tiny's states are repeated to fill the width, and nothing that the random part computes is read."""
    import torch
    from transformers import WhisperConfig, WhisperForConditionalGeneration, WhisperProcessor

    tiny = WhisperForConditionalGeneration.from_pretrained(source, dtype="float32")
    config = WhisperConfig.from_pretrained(source, d_model=int(width))
    sizes = {"layers": int(layers), "attention_heads": int(width) // 64, "ffn_dim": 4 * int(width)}
    config.update({f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()})
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        model = WhisperForConditionalGeneration(config)
    copies, rest = divmod(int(width), tiny.config.d_model)
    trained = tiny.model.state_dict()
    for name, tensor in model.model.state_dict().items():
        writes_states = any(part in name for part in ("conv2", "embed_", "out_proj", "fc2"))
        if writes_states or "layer_norm" in name:
            tensor.zero_()
        if (part := trained.get(name)) is None:
            continue
        if writes_states:  # what is left of the width holds the mean, so that layer norms see the same one
            axis = int("embed_" in name)
            part = torch.cat([*[part] * copies, *[part.mean(axis, keepdim=True)] * rest], axis)
        elif name.endswith("layer_norm.weight"):
            part = part * (1 - rest / int(width)) ** 0.5
        tensor[tuple(map(slice, part.shape))] = part
    model.generation_config = tiny.generation_config
    model.save_pretrained(folder)
    WhisperProcessor.from_pretrained(source).save_pretrained(folder)
    return {"parameters": model.num_parameters()}


def _outputs(batch: Path) -> Iterator[tuple[str, str, Path, Path]]:
    for line in (batch / "meta.lst").read_text().splitlines():
        item, _, prompt, text = line.split("|")
        for audio in sorted(batch.glob(f"*/{item}.*")):
            if audio.parent.name != "prompts":
                yield f"{audio.parent.name}/{item}", text, audio, batch / prompt


def _read(path: Path) -> Any:
    import soundfile
    import soxr

    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return samples.mean(axis=1) if rate == 16000 else soxr.resample(samples.mean(axis=1), rate, 16000)


if __name__ == "__main__":
    function, result_file, *given = sys.argv[1:]
    Path(result_file).write_text(json.dumps(globals()[function](*given)))
