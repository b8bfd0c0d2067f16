"""A small real speech-in, speech-out model, served on this machine in OpenAI's dialect."""

import base64
import hashlib
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

import numpy as np

from autometrics.audio.sound import Sound, decode

VOICE = "en_US-ljspeech-medium"

_EARS = "openai/whisper-tiny"
_BRAIN = "HuggingFaceTB/SmolLM2-360M-Instruct"
_REPLY_TOKENS = 10


class SpeechModel:
    """Whisper hears, SmolLM2 answers and Piper speaks. `heard` has the hash of each request's audio."""

    name = "whisper-smollm2-piper"

    def __init__(self) -> None:
        from huggingface_hub import hf_hub_download
        from piper import PiperVoice
        from transformers import pipeline

        self.heard: list[str] = []
        self._listen = pipeline("automatic-speech-recognition", _EARS, device="cpu", dtype="float32")
        self._think = pipeline("text-generation", _BRAIN, device="cpu", dtype="float32")
        path = f"en/en_US/ljspeech/medium/{VOICE}.onnx"
        weights, config = (hf_hub_download("rhasspy/piper-voices", path + end) for end in ["", ".json"])
        self._voice = PiperVoice.load(weights, config)

    def complete(self, body: dict[str, Any]) -> dict[str, Any]:
        *system, user = body["messages"]
        wav = base64.b64decode(user["content"][0]["input_audio"]["data"])
        self.heard.append(hashlib.sha256(wav).hexdigest())
        samples = decode(wav).resampled(16_000).samples
        words = self._listen(samples, generate_kwargs={"language": "en", "num_beams": 1})["text"]
        chat = self._think(
            [*system, {"role": "user", "content": words}], max_new_tokens=_REPLY_TOKENS, do_sample=False
        )
        reply = chat[0]["generated_text"][-1]["content"]
        speech = np.concatenate([sentence.audio_float_array for sentence in self._voice.synthesize(reply)])
        data = base64.b64encode(Sound(speech, self._voice.config.sample_rate).to_wav()).decode()
        message = {"role": "assistant", "content": None, "audio": {"data": data, "transcript": reply}}
        return {"model": self.name, "choices": [{"message": message, "finish_reason": "stop"}]}


@contextmanager
def serving(model: SpeechModel) -> Iterator[str]:
    """Gives the URL. It answers one request at a time."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            data = json.dumps(model.complete(request)).encode()
            with suppress(ConnectionError):  # the client may have been killed
                self.send_response(200)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

        def log_message(self, format: str, *arguments: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
