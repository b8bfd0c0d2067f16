"""Audio as streaming servers leave it."""

import io

import av
import numpy as np
import soundfile

RATE = 24_000


def speech_like(seconds=3.0):
    """Loud noise and then a quiet tone, which makes a variable-rate encoder's first frames its largest."""
    time = np.arange(round(seconds * RATE)) / RATE
    noise = np.random.default_rng(0).uniform(-0.3, 0.3, len(time)) * (time < 0.3)
    return (noise + 0.1 * np.sin(2 * np.pi * 300 * time)).astype(np.float32)


class _Pipe(io.BytesIO):
    def seekable(self):
        return False


def encoded(samples, container, codec, *, piped=False, rate=RATE, **options):
    """By ffmpeg, which cannot go back to finish the header of what it writes to a pipe."""
    file = _Pipe() if piped else io.BytesIO()
    with av.open(file, "w", format=container, options=options) as output:
        variable = {"flags": "+qscale", "global_quality": "472"} if codec == "libmp3lame" else {}
        stream = output.add_stream(codec, rate=rate, layout="mono", options=variable)
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        output.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


def saved(samples, container="WAV", subtype=None):
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, subtype, format=container)
    return file.getvalue()


def counting(wav, size):
    """A WAV file with a plain header, which counts this many bytes of samples."""
    sizes = [min(each, 0xFFFFFFFF).to_bytes(4, "little") for each in (size and size + 36, size)]
    return wav[:4] + sizes[0] + wav[8:40] + sizes[1] + wav[44:]


def joined(write, samples, parts=3):
    return b"".join(map(write, np.array_split(samples, parts)))
