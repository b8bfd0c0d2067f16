"""`earwitness embed`: keep a voice as a vector, to stand in for prompt audio."""

import json
from pathlib import Path
from typing import Annotated

import typer

from autometrics.errors import InputError
from autometrics.options import Options
from autometrics.storing import write_whole
from evalsite.cli import flags


@flags.takes(*flags.of_parts("speaker"))
def embed(
    audio: Annotated[list[Path], typer.Argument(help="Clips of one speaker. Several are averaged.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .json file to write.")],
    options: Options,
) -> None:
    """Store one speaker's embedding, for a batch's prompt_embedding column."""
    from autometrics.audio.sound import AudioError
    from autometrics.cache import Cache
    from autometrics.reading.embeddings import Embedding, mean_direction
    from autometrics.samples import AudioFile
    from autometrics.speaker.models import find_speaker_model
    from autometrics.weights import ModelError

    if out.suffix.lower() != ".json":
        raise InputError(f"{out}: a batch can hold an embedding only as a .json file. Give it that suffix.")
    vectors = []
    try:
        with Cache() as cache:
            model = find_speaker_model(options.speaker, cache)
            for path in audio:
                try:
                    vectors.append(model.embed_prompt(AudioFile(path), cache))
                except AudioError as error:
                    raise InputError(f"{path}: {error}. Give another clip.") from error
    except ModelError as error:
        raise InputError(str(error)) from error
    embedding = Embedding(model=model.name, revision=model.revision, vector=mean_direction(vectors))
    write_whole(out, [json.dumps(embedding), "\n"])
    print(f"Wrote {out}: {len(audio)} {'clip' if len(audio) == 1 else 'clips'}, embedded by {model.label}.")
