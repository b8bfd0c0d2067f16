"""An audio model that hears only pitch, behind the mock endpoint."""

import base64
import json

import numpy as np

from autometrics.audio.sound import decode

VARIABLES = [f"EARWITNESS_AUDIO_JUDGE_{name}" for name in ("MODEL", "URL", "DIALECT", "FUNCTION", "KEY")]


def point_at(mock, monkeypatch):
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("EARWITNESS_AUDIO_JUDGE_URL", mock.url)
    monkeypatch.setenv("EARWITNESS_AUDIO_JUDGE_MODEL", "ears")
    monkeypatch.setattr("autometrics.calling._FIRST_WAIT_SECONDS", 0.001)


def text_in(request):
    return request.body["messages"][-1]["content"][1]["text"]


def guide_in(request):
    return json.JSONDecoder().raw_decode(text_in(request))[0]


def pitches_in(request):
    """In hertz, by the name of the part that the request says sounds then."""
    data = request.body["messages"][-1]["content"][0]["input_audio"]["data"]
    sound = decode(base64.b64decode(data.rpartition(",")[2]))
    pitches = {}
    for part in guide_in(request)["recording"]:
        piece = sound.samples[
            round(part["from_seconds"] * sound.rate) : round(part["to_seconds"] * sound.rate)
        ]
        pitches[part["part"]] = round(np.abs(np.fft.rfft(piece, sound.rate)).argmax())
    return pitches
