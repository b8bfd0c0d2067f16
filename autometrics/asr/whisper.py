"""Whisper through transformers: greedy, with the language and task forced."""

import itertools
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from autometrics.asr.base import RATE, WINDOW, Recogniser, unusable
from autometrics.audio.sound import Sound
from autometrics.devices import inference, torch_device, tune_for_cpu
from autometrics.recipes import Recipe
from autometrics.samples import TimedWord
from autometrics.text.edits import is_unspaced
from autometrics.text.languages import language_name

_WHISPER_CODES = {"fil": "tl", "jv": "jw", "nb": "no"}
# The encoder gives a frame for every two of the spectrogram.
_FRAME_SECONDS = 0.02
_SMOOTHED_FRAMES = 7


class _Batching(NamedTuple):
    clips: int
    cache_bytes: int
    """For the decoder's keys and values. A CPU that runs out of memory is killed, and not warned."""
    width: int
    """How many tokens of each clip go through one pass of the decoder."""


_ON_CPU, _ON_GPU = _Batching(4, 1 << 30, 6), _Batching(32, 8 << 30, 8)


class Whisper(Recogniser):
    def recipe(self, language: str) -> Recipe:
        return self._recipe(language, long_audio="sequential")

    def batch_size(self) -> int:
        _, model = self._hold(_read_folder)
        config, most = model.config, _batching(model)
        values = 2 * config.decoder_layers * config.max_source_positions * config.d_model
        return max(1, min(most.clips, int(most.cache_bytes // (values * model.dtype.itemsize))))

    def transcribe_timed(self, sound: Sound, language: str, text: str) -> tuple[str, list[TimedWord]]:
        clock = _WordClock(sound.seconds, language)
        [transcript] = self.transcribe_batch([sound], language, [text], clock)
        return transcript, clock.words

    def transcribe_batch(
        self, sounds: Sequence[Sound], language: str, texts: Sequence[str], clock: "_WordClock | None" = None
    ) -> list[str]:
        from autometrics.asr.drafts import decode_with_drafts

        processor, model = self._hold(_read_folder)
        forced = self._forced_prompt(model.generation_config, language)
        clips = [sound.resampled(RATE).samples for sound in sounds]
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
        decode = partial(decode_with_drafts, drafts, _batching(model).width)
        with inference():
            tokens = model.generate(
                **features,
                **forced,
                return_timestamps=is_long,
                do_sample=False,
                num_beams=1,
                custom_generate=partial(clock.decode, decode) if clock else decode,
                monitor_progress=clock.move_to if clock else None,
            )
        if clock:
            clock.keep(tokens[0].tolist(), processor.tokenizer)
        return [text.strip() for text in processor.batch_decode(tokens, skip_special_tokens=True)]

    def _forced_prompt(self, config: Any, language: str) -> dict[str, str]:
        code = _WHISPER_CODES.get(language, language)
        if f"<|{code}|>" in (getattr(config, "lang_to_id", None) or {}):
            return {"language": code, "task": "transcribe"}
        if code == "en" and not getattr(config, "is_multilingual", True):
            return {}
        raise unusable(self._weights.name, f"it does not transcribe {language_name(language)}")


class _WordClock:
    """Times one clip's words by where the decoder attends as it writes each token.

    transformers' own word times need another kind of attention, and so could change the transcript."""

    def __init__(self, seconds: float, language: str) -> None:
        self.words: list[TimedWord] = []
        self._seconds, self._language, self._offset = seconds, language, 0.0
        self._windows: list[tuple[list[int], list[float]]] = []
        """Each window's tokens, and the times between those of them that are text."""

    def move_to(self, progress: Any) -> None:
        self._offset = float(progress[0, 0]) * _FRAME_SECONDS / 2

    def decode(self, decode: Callable[..., Any], model: Any, input_ids: Any, **prepared: Any) -> Any:
        """Wraps a `custom_generate`, for the encoder's output of the window."""
        written = decode(model, input_ids, **prepared)
        config, prompt = model.generation_config, input_ids[0].tolist()
        tokens = written[0, len(prompt) :].tolist()
        text = [token for token in tokens if token < model.config.eos_token_id]
        # The heads learnt to follow the audio in transcripts with no timestamps.
        plain = list(dict.fromkeys([*prompt, getattr(config, "no_timestamps_token_id", prompt[-1])]))
        frames = max(round(min(self._seconds - self._offset, WINDOW / RATE) / _FRAME_SECONDS), 1)
        states = prepared["encoder_outputs"].last_hidden_state
        row = [*plain, *text][: model.config.max_target_positions]
        attention = _attention(model, input_ids.new_tensor([row]), states, frames)[len(plain) - 1 :]
        times = [round(self._offset + frame * _FRAME_SECONDS, 2) for frame in _first_frames(attention)]
        self._windows.append((tokens, times + times[-1:] * (len(text) + 1 - len(times))))
        return written

    def keep(self, kept: list[int], tokenizer: Any) -> None:
        """Whisper keeps only the start of what it wrote for a window, if a sentence runs on into the next."""
        timed: list[tuple[int, float, float]] = []
        for tokens, times in self._windows:
            size = sum(itertools.takewhile(bool, map(int.__eq__, tokens, kept)))
            text = [token for token in tokens[:size] if token < tokenizer.eos_token_id]
            timed += zip(text, times, times[1:], strict=False)
            del kept[:size]
        for word in _whole_characters(timed, tokenizer):
            stands_alone = word.text[0].isspace() or (is_unspaced(self._language) and word.text[0].isalpha())
            if stands_alone or not self.words:
                self.words.append(word)
            else:
                last = self.words.pop()
                self.words.append(TimedWord(last.text + word.text, last.start, word.end))


def _attention(model: Any, tokens: Any, states: Any, frames: int) -> Any:
    """For each token and frame, how much more than other tokens it attends there."""
    from scipy.ndimage import median_filter

    config, layers = model.config, model.get_decoder().layers
    # A fine-tuned model may not list the heads that follow the audio. They lie in the upper layers.
    upper = itertools.product(range(len(layers) // 2, len(layers)), range(config.decoder_attention_heads))
    heads = getattr(model.generation_config, "alignment_heads", None) or list(upper)
    outputs: dict[Any, Any] = {}
    with ExitStack() as hooks:
        for attending in {layers[layer].encoder_attn for layer, _ in heads}:
            for part in (attending.q_proj, attending.k_proj):
                hooks.enter_context(
                    part.register_forward_hook(lambda part, _, out: outputs.update({part: out}))
                )
        model.get_decoder()(input_ids=tokens, encoder_hidden_states=states, use_cache=False)
    total = np.zeros((tokens.shape[1], frames))
    for layer, head in heads:
        attending = layers[layer].encoder_attn
        own = slice(head * attending.head_dim, (head + 1) * attending.head_dim)
        queries, keys = outputs[attending.q_proj][0, :, own], outputs[attending.k_proj][0, :frames, own]
        weights = (queries.float() @ keys.float().T * attending.scaling).softmax(dim=1).cpu().numpy()
        total += (weights - weights.mean(axis=0)) / (weights.std(axis=0) + 1e-12)
    return median_filter(total, (1, _SMOOTHED_FRAMES))


def _first_frames(attention: Any) -> list[int]:
    """Each row takes a run of frames, in order, so that the attention in them adds up to the most."""
    sums = np.pad(attention.cumsum(axis=1), ((0, 0), (1, 0)))
    best, gains = sums[0], []
    for row in sums[1:]:
        gains.append(best - row)  # of starting this row at each frame
        best = row + np.maximum.accumulate(gains[-1])
    starts = [attention.shape[1]]
    for gain in reversed(gains):
        starts.append(int(gain[: starts[-1] + 1].argmax()))
    return [0, *starts[:0:-1]]


def _whole_characters(timed: Sequence[tuple[int, float, float]], tokenizer: Any) -> Iterator[TimedWord]:
    """A character may take up to four tokens."""
    first = 0
    for last, (_, _, end) in enumerate(timed):
        text = tokenizer.decode([token for token, _, _ in timed[first : last + 1]])
        if text and (not text.endswith("\ufffd") or last - first >= 3):
            yield TimedWord(text, timed[first][1], end)
            first = last + 1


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
    dtype = torch.float32 if precision == "int8" else getattr(torch, precision)
    model, loading = WhisperForConditionalGeneration.from_pretrained(
        folder, dtype=dtype, local_files_only=True, output_loading_info=True
    )
    if loading["missing_keys"]:  # transformers would carry on with random numbers in their place
        raise ValueError(f"its weights lack {min(loading['missing_keys'])}")
    processor = WhisperProcessor.from_pretrained(folder, local_files_only=True)
    if len(processor.tokenizer) < model.config.eos_token_id:  # an empty one would decode everything to ""
        raise ValueError("its tokenizer files are missing")
    tune_for_cpu(model.to(device), in_int8=precision == "int8")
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
