"""Whisper through transformers: greedy, with the language and task forced."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from autometrics.asr.base import RATE, WINDOW, LocalRecogniser, unusable
from autometrics.audio.sound import Samples, Sound
from autometrics.devices import inference, torch_device, tune_for_cpu, working_precision
from autometrics.recipes import Recipe
from autometrics.text.edits import is_unspaced
from autometrics.text.languages import language_name

_WHISPER_CODES = {"fil": "tl", "jv": "jw", "nb": "no"}


class _Batching(NamedTuple):
    clips: int
    cache_bytes: int
    """For the decoder's keys and values. A CPU that runs out of memory is killed, and not warned."""
    width: int
    """How many tokens of each clip go through one pass of the decoder."""


_ON_CPU, _ON_GPU = _Batching(4, 1 << 30, 6), _Batching(32, 8 << 30, 8)


class Whisper(LocalRecogniser):
    def recipe(self, language: str) -> Recipe:
        return self._recipe(language, long_audio="sequential")

    def batch_size(self) -> int:
        _, model = self._hold(_read_folder)
        config, most = model.config, _batching(model)
        values = 2 * config.decoder_layers * config.max_source_positions * config.d_model
        return max(1, min(most.clips, int(most.cache_bytes // (values * model.dtype.itemsize))))

    def transcribe_batch(
        self, sounds: Sequence[Sound], language: str, texts: Sequence[str] = ()
    ) -> list[str]:
        clips, texts = [sound.resampled(RATE).samples for sound in sounds], texts or [""] * len(sounds)
        if any(len(clip) > WINDOW for clip in clips):
            return [
                self._generate([clip], language, [text])[0] for clip, text in zip(clips, texts, strict=True)
            ]
        return self._generate(clips, language, texts)

    def _generate(self, clips: list[Samples], language: str, texts: Sequence[str]) -> list[str]:
        from autometrics.asr.drafts import decode_with_drafts

        processor, model = self._hold(_read_folder)
        forced = self._forced_prompt(model.generation_config, language)
        # Past one window Whisper needs its own timestamps, to know where the next window starts.
        is_long = len(clips[0]) > WINDOW
        features = processor(
            clips,
            sampling_rate=RATE,
            return_tensors="pt",
            return_attention_mask=True,
            truncation=False,
            padding="longest" if is_long else "max_length",
        ).to(model.device, model.dtype)
        drafts = [_draft(text, language, processor.tokenizer) for text in texts]
        with inference():
            tokens = model.generate(
                **features,
                **forced,
                return_timestamps=is_long,
                do_sample=False,
                num_beams=1,
                custom_generate=partial(decode_with_drafts, drafts, _batching(model).width),
            )
        return [text.strip() for text in processor.batch_decode(tokens, skip_special_tokens=True)]

    def _forced_prompt(self, config: Any, language: str) -> dict[str, str]:
        code = _WHISPER_CODES.get(language, language)
        if f"<|{code}|>" in (getattr(config, "lang_to_id", None) or {}):
            return {"language": code, "task": "transcribe"}
        if code == "en" and not getattr(config, "is_multilingual", True):
            return {}
        raise unusable(self._weights.name, f"it does not transcribe {language_name(language)}")


def _batching(model: Any) -> _Batching:
    return _ON_GPU if model.device.type == "cuda" else _ON_CPU


def _draft(text: str, language: str, tokenizer: Any) -> list[int]:
    """The tokens that Whisper would write for the text. No text may fail its clip, however odd."""
    written = text if is_unspaced(language) or not text else f" {text}"
    tokens = tokenizer.encode(written.encode(errors="replace").decode(), add_special_tokens=False)
    return [token for token in tokens if token < tokenizer.eos_token_id]


def _read_folder(folder: Path, precision: str) -> tuple[Any, Any]:
    import torch
    from transformers import WhisperForConditionalGeneration, WhisperProcessor
    from transformers.utils import logging

    logging.set_verbosity_error()
    if not sys.stderr.isatty():
        logging.disable_progress_bar()
    device = torch_device()
    dtype = getattr(torch, working_precision(precision, device))
    model, loading = WhisperForConditionalGeneration.from_pretrained(
        folder, dtype=dtype, local_files_only=True, output_loading_info=True
    )
    if loading["missing_keys"]:  # transformers would carry on with random numbers in their place
        raise ValueError(f"its weights lack {min(loading['missing_keys'])}")
    processor = WhisperProcessor.from_pretrained(folder, local_files_only=True)
    if len(processor.tokenizer) < model.config.eos_token_id:  # an empty one would decode everything to ""
        raise ValueError("its tokenizer files are missing")
    tune_for_cpu(model.to(device))
    if device == "cpu":
        _encode_singly(model.get_encoder())
    return processor, model


def _encode_singly(encoder: Any) -> None:
    """One clip already fills a CPU, and a batch's working memory would not fit in its cache."""
    import torch
    from transformers.modeling_outputs import BaseModelOutput

    encode = encoder.forward

    def forward(input_features: Any, **_: Any) -> Any:
        return BaseModelOutput(torch.cat([encode(clip[None]).last_hidden_state for clip in input_features]))

    encoder.forward = forward
