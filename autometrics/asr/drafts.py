"""Greedy decoding that checks several guessed tokens in each pass of the decoder.

The guesses come from a draft: the text that was to be spoken. Every token that is kept is the model's own
choice, so a wrong draft costs time and nothing else. transformers' own assisted decoding takes one clip at
a time, which would leave a GPU idle.
"""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import EncoderDecoderCache

_LONGEST_MATCH = 3


def decode_with_drafts(
    drafts: Sequence[list[int]],
    width: int,
    model: Any,
    input_ids: torch.Tensor,
    logits_processor: Any,
    generation_config: Any,
    **prepared: Any,
) -> torch.Tensor:
    """With `drafts` and `width` bound, a `custom_generate` for transformers. A pass takes `width` tokens."""
    rows: list[list[int]] = input_ids.tolist()
    start, padding = len(rows[0]), [generation_config.pad_token_id]
    if len(drafts) != len(rows):  # Whisper is going on with only some of the clips
        drafts = [[]] * len(rows)
    # The prompt's last token marks the draft's beginning.
    sources = [[row[-1], *draft] for row, draft in zip(rows, drafts, strict=True)]
    cache_name, cache = next(each for each in prepared.items() if isinstance(each[1], EncoderDecoderCache))
    given = {"encoder_outputs": prepared["encoder_outputs"], cache_name: cache, "use_cache": True}
    stops = torch.tensor(generation_config.eos_token_id).flatten().tolist()

    def is_open(row: list[int]) -> bool:
        return len(row) < generation_config.max_length and (len(row) == start or row[-1] not in stops)

    while any(map(is_open, rows)):
        # The batch moves at the pace of its shortest row. The others go over their known tokens again.
        known = min(len(row) for row in rows if is_open(row))
        guessed = [
            row + (_guess(row, source) if is_open(row) else [])
            for row, source in zip(rows, sources, strict=True)
        ]
        cached = min(cache.get_seq_length(), known - 1)
        stop = min(max(known, cached + width), generation_config.max_length - 1)
        # In 16 bits the shape of a pass changes its rounding, so there it must not depend on the draft.
        if model.dtype == torch.float32:
            stop = min(stop, max(len(each) for each, row in zip(guessed, rows, strict=True) if is_open(row)))
        tokens = input_ids.new_tensor([(row + padding * stop)[:stop] for row in guessed])
        if stale := cache.get_seq_length() - cached:
            cache.crop(-stale)
        logits = model(decoder_input_ids=tokens[:, cached:], **given).logits
        for length in range(known, stop + 1):
            due = [
                index
                for index, row in enumerate(rows)
                if len(row) == length and is_open(row) and row == guessed[index][:length]
            ]
            if due:
                scores = logits_processor(tokens[due, :length], logits[due, length - stop - 1].float())
                for index, token in zip(due, scores.argmax(dim=-1).tolist(), strict=True):
                    rows[index].append(token)
    longest = max(map(len, rows))
    return input_ids.new_tensor([row + padding * (longest - len(row)) for row in rows])


def _guess(heard: list[int], draft: list[int]) -> list[int]:
    # Speech that loops is its own draft. A token found in neither most often replaces the draft's next one.
    return _after(heard, draft + heard) or _after(heard[:-1], draft)[1:]


def _after(heard: list[int], source: list[int]) -> list[int]:
    """What follows in `source` after the longest ending of `heard` that it holds."""
    for size in range(_LONGEST_MATCH, 0, -1):
        ending = heard[-size:]
        for place in range(size, len(source)):
            if source[place - size : place] == ending:
                return source[place:]
    return []
