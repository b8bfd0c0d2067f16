"""Whisper through transformers: greedy, with the language and task forced."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from autometrics.asr.base import RATE, WINDOW, LocalRecogniser, unusable
from autometrics.audio.sound import Samples, Sound
from autometrics.recipes import Recipe
from autometrics.text.languages import language_name
from autometrics.weights import torch_device

_WHISPER_CODES = {"fil": "tl", "jv": "jw", "nb": "no"}
_CPU_BATCH_BYTES = 1 << 30


class Whisper(LocalRecogniser):
    def recipe(self, language: str) -> Recipe:
        return self._recipe(language, long_audio="sequential")

    def batch_size(self) -> int:
        _, model = self._hold(_read_folder)
        if model.device.type == "cuda":
            return 16
        # A CPU gains too, as each step reads the decoder's weights once for the whole batch. But it is
        # killed, not warned, when memory runs out, so the cached keys and values must stay small.
        config = model.config
        values = 2 * config.decoder_layers * config.max_source_positions * config.d_model
        return max(1, min(8, int(_CPU_BATCH_BYTES // (values * model.dtype.itemsize))))

    def transcribe_batch(self, sounds: Sequence[Sound], language: str) -> list[str]:
        clips = [sound.resampled(RATE).samples for sound in sounds]
        if any(len(clip) > WINDOW for clip in clips):
            return [self._generate([clip], language)[0] for clip in clips]
        return self._generate(clips, language)

    def _generate(self, clips: list[Samples], language: str) -> list[str]:
        import torch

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
        with torch.inference_mode():
            tokens = model.generate(
                **features, **forced, return_timestamps=is_long, do_sample=False, num_beams=1
            )
        return [text.strip() for text in processor.batch_decode(tokens, skip_special_tokens=True)]

    def _forced_prompt(self, config: Any, language: str) -> dict[str, str]:
        code = _WHISPER_CODES.get(language, language)
        if f"<|{code}|>" in (getattr(config, "lang_to_id", None) or {}):
            return {"language": code, "task": "transcribe"}
        if code == "en" and not getattr(config, "is_multilingual", True):
            return {}
        raise unusable(self._weights.name, f"it does not transcribe {language_name(language)}")


def _read_folder(folder: Path, precision: str) -> tuple[Any, Any]:
    import torch
    from transformers import WhisperForConditionalGeneration, WhisperProcessor
    from transformers.utils import logging

    logging.set_verbosity_error()
    if not sys.stderr.isatty():
        logging.disable_progress_bar()
    model, loading = WhisperForConditionalGeneration.from_pretrained(
        folder, dtype=getattr(torch, precision), local_files_only=True, output_loading_info=True
    )
    if loading["missing_keys"]:  # transformers would carry on with random numbers in their place
        raise ValueError(f"its weights lack {min(loading['missing_keys'])}")
    processor = WhisperProcessor.from_pretrained(folder, local_files_only=True)
    if len(processor.tokenizer) < model.config.eos_token_id:  # an empty one would decode everything to ""
        raise ValueError("its tokenizer files are missing")
    return processor, model.to(torch_device())
