"""What each kind of model is sent, and how its reply is read and timed."""

import base64
import io
import json
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile

import earwitness
from autometrics.audio.sound import decode
from autometrics.calling.chunks import Chunk, Pcm, join_chunks
from autometrics.storing import read_log
from benchmarks.synthesis import RATE, STYLES, Reply, event, pcm, streamed, timing_errors, wav_header
from tests.batch_files import write_files
from tests.factories import tone

SOUND = pcm(0.5)
EVENTS = {"Content-Type": "text/event-stream"}
DELTA = event(type="speech.audio.delta", audio=base64.b64encode(SOUND).decode())
RICH_LIST = {
    "rich/list.jsonl": "\n".join(
        json.dumps(row)
        for row in (
            {
                "id": "one",
                "text": "你好，世界。",
                "ref_audio": "p1.wav",
                "ref_text": "早上好",
                "instruct": "小声说",
            },
            {"id": "two", "text": "[S1]你好吗？[S2]我很好，谢谢。"}
            | {f"prompt_audio_speaker{n}": f"p{n}.wav" for n in (1, 2)}
            | {f"prompt_text_speaker{n}": f"第{n}位" for n in (1, 2)},
        )
    ),
    "rich/p1.wav": tone(200).to_wav(),
    "rich/p2.wav": tone(300).to_wav(),
}


def synth(listed="list.jsonl", **options):
    return earwitness.synth(listed, "out", model="m", **options).to_dict()


def encoded(data, kind="MP3"):
    buffer = io.BytesIO()
    soundfile.write(buffer, np.frombuffer(data, "<i2"), RATE, format=kind)
    return buffer.getvalue()


@pytest.mark.parametrize("style", STYLES)
def test_each_servers_stream_gives_the_same_samples(server, style):
    server.answer = lambda body: streamed(style, [(0, SOUND[:5000]), (0.01, SOUND[5000:])])
    synth(url=server.url, limit=1)
    assert Path("out/m/a.wav").read_bytes() == wav_header(len(SOUND)) + SOUND


@pytest.mark.parametrize("style", STYLES)
def test_a_minute_of_audio_may_come_as_one_chunk(server, style):
    server.answer = lambda body: streamed(style, [(0, pcm(60))])
    synth(url=server.url, limit=1)
    assert decode(Path("out/m/a.wav")).seconds == 60


def test_wav_chunks_of_unlike_rates_are_joined_at_the_first():
    chunks = [Chunk(wav_header(len(SOUND), rate) + SOUND, 0.1) for rate in (24_000, 12_000)]
    assert join_chunks(chunks).sound.seconds == 1.5


@pytest.mark.parametrize("channels", [1, 2])
def test_whole_wav_chunks_give_the_samples_that_the_general_decoder_gives(channels):
    buffer = io.BytesIO()
    soundfile.write(buffer, np.frombuffer(SOUND, "<i2").reshape(-1, channels), RATE, format="WAV")
    joined = join_chunks([Chunk(buffer.getvalue())] * 2).sound
    assert np.array_equal(joined.samples, np.tile(decode(buffer.getvalue()).samples, 2))


@pytest.mark.parametrize(
    ("headers", "data", "options", "seconds"),
    [
        ({"Content-Type": "audio/mpeg"}, encoded(SOUND), {}, 0.5),
        ({"Content-Type": "audio/pcm"}, wav_header(len(SOUND), 12_000) + SOUND, {}, 1),
        (EVENTS, event(audio=base64.b64encode(encoded(SOUND)).decode(), finish_reason="stop"), {}, 0.5),
        ({"Content-Type": "audio/ogg"}, encoded(SOUND, "OGG"), {}, 0.5),
        ({"Content-Type": "audio/pcm"}, b"\xff\xff" + SOUND, {}, 0.5),
        ({"Content-Type": "application/octet-stream", "x-audio-sample-rate": "12000"}, SOUND, {}, 1),
        ({"Content-Type": "audio/pcm"}, SOUND, {"rate": 12_000}, 1),
        ({"Content-Type": "audio/pcm", "x-audio-sample-rate": "6000"}, SOUND, {"rate": 12_000}, 2),
        ({"Content-Type": "audio/pcm", "x-audio-channels": "2"}, SOUND, {}, 0.25),
        ({"Content-Type": "audio/L16; rate=12000"}, SOUND, {}, 1),
        ({"Content-Type": "application/octet-stream"}, SOUND, {"param": {"response_format": "pcm"}}, 0.5),
        ({"Content-Type": "audio/wav"}, wav_header(0) + SOUND, {}, 0.5),
        ({"Content-Type": "audio/wav"}, wav_header(1000) + SOUND, {}, 0.5),
        ({"Content-Type": "audio/wav"}, (wav_header(len(SOUND)) + SOUND) * 2, {}, 1),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_reply_is_read_as_what_it_is(server, headers, data, options, seconds):
    server.answer = lambda body: Reply([(0, data[:999]), (0.01, data[999:])], headers)
    assert synth(url=server.url, limit=1, **options)["failures"] == {}
    assert decode(Path("out/m/a.wav")).seconds == pytest.approx(seconds, abs=0.08)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply([]), "no audio"),
        (Reply([(0, wav_header())]), "no audio"),
        (Reply([(0, wav_header(len(SOUND)) + SOUND[:9000])]), "cut off after 9,000 of 24,000 bytes"),
        (Reply([(0, ((wav_header(len(SOUND)) + SOUND) * 2)[:-2])]), "cut off after 23,998 of 24,000 bytes"),
        (Reply([(0, wav_header() + SOUND)], ends=False), "connection failed"),
        (Reply([(0, SOUND)], {"Content-Type": "audio/pcm", "x-audio-truncated": "true"}), "cut off"),
        (Reply([(0, SOUND[:-1])], {"Content-Type": "audio/pcm"}), "cut off"),
        (Reply([(0, SOUND)], {"Content-Type": "audio/pcm", "x-audio-sample-rate": "0"}), "sample rate"),
        (Reply([(0, DELTA)], EVENTS), "ended early"),
        (
            Reply([(0, DELTA + event(type="speech.audio.error", error="Out of memory"))], EVENTS),
            "Out of memory",
        ),
        (Reply([(0, DELTA + b'data: {"audio": 5}\n\n')], EVENTS), "stream is broken"),
        (Reply([(0, b'{"detail": "Busy"}')], {"Content-Type": "application/json"}), "not audio.*Busy"),
        (Reply([(0, b"Too long")], status=400), "HTTP 400: Too long"),
        (Reply([(0, b"Oops")], status=500), "HTTP 500"),
    ],
)
def test_a_bad_reply_is_a_failed_output_and_only_it_is_asked_again(server, reply, cause):
    good = server.answer
    server.answer = lambda body: reply if body["input"].startswith("Good") else good(body)
    assert list(synth(url=server.url, tries=2)["failures"]) == ["a"]
    scores = earwitness.score("out", "duration")
    summary = scores.to_dict()["systems"]["m"]["duration"]
    assert (summary["n"], summary["failed"], summary["missing"], scores.complete) == (2, 1, 0, False)
    assert scores.to_pandas()["error"].str.contains(cause, na=False).sum() == 1
    server.answer, server.requests = good, []
    assert synth(url=server.url)["kept"] == 2
    assert {body["input"] for body in server.requests} == {"Good morning to you all."}


@pytest.mark.parametrize(("fields", "requests"), [({"param": "voice"}, 1), ({}, 10)])
def test_a_wrong_voice_stops_the_run_at_once_if_a_field_says_so_and_else_soon(server, fields, requests):
    refusal = json.dumps({"error": {"message": "No such voice.", **fields}}).encode()
    server.answer = lambda body: Reply([(0, refusal)], status=400)
    [problem] = synth(url=server.url, takes=9)["problems"]
    assert ("No such voice" in problem, "--voice" in problem, len(server.requests)) == (True, True, requests)


def test_an_endpoint_gets_the_prompts_the_instruction_and_only_its_own_key(server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-this-server")
    write_files(tmp_path, RICH_LIST)
    synth(
        "rich/list.jsonl", url=f"{server.url}/audio/speech", voice="v", param={"speed": 1.5, "stream": None}
    )
    first, second = (
        f"data:audio/wav;base64,{base64.b64encode(tone(n).to_wav()).decode()}" for n in (200, 300)
    )
    same = {
        "model": "m",
        "voice": "v",
        "response_format": "wav",
        "language": "Chinese",
        "seed": 0,
        "speed": 1.5,
    }
    assert server.requests[1:] == [
        same | {"input": "你好，世界。", "instructions": "小声说", "ref_audio": first, "ref_text": "早上好"},
        same
        | {"input": "[S1]你好吗？[S2]我很好，谢谢。", "ref_audio": first, "ref_text": "第1位"}
        | {"ref_audio_2": second, "ref_text_2": "第2位"},
    ]
    assert server.keys == {"Bearer none"}


def test_a_function_gets_what_it_declares_in_the_callers_thread(tmp_path):
    write_files(tmp_path, RICH_LIST)
    calls = []

    def speak(text, prompt_audio, instruction, language, prompt_text="none", *, seed, speed):
        calls.append((prompt_audio, prompt_text, instruction, language, seed, speed, threading.get_ident()))
        return np.ones(9) / 2, 8000

    synth("rich/list.jsonl", function=speak, param={"speed": 2})
    p1, p2, same = *(str(tmp_path / f"rich/p{n}.wav") for n in (1, 2)), ("zh", 0, 2, threading.get_ident())
    assert calls[1:] == [(p1, "早上好", "小声说", *same), ([p1, p2], ["第1位", "第2位"], None, *same)]


async def _async_chunks(text):
    for _ in range(2):
        yield np.full(2000, 0.5), 8000


@pytest.mark.parametrize(
    "speak",
    [
        lambda text: (np.full((1, 4000), 16384, np.int16), 8000),
        lambda text: (8000, np.full((4000, 2), 0.5)),
        lambda text: {"audio": [0.5] * 4000, "rate": 8000},
        lambda text: wav_header(8000, 8000) + b"\0\x40" * 4000,
        lambda text: Path("made.wav"),
        lambda text: "made.wav",
        lambda text: (np.full(size, 0.5) for size in (1, 0, 3999)),
        lambda text: iter([b"\0\x40" * 1000, b"\0\x40" * 3000]),
        _async_chunks,
    ],
)
def test_a_function_may_give_samples_bytes_a_path_or_chunks(speak):
    Path("made.wav").write_bytes(wanted := wav_header(8000, 8000) + b"\0\x40" * 4000)
    assert synth(function=speak, rate=8000, limit=1)["failures"] == {}
    assert Path("out/m/a.wav").read_bytes() == wanted


def test_raw_bytes_may_come_with_their_rate():
    synth(function=lambda text: ((b"\0\x40" * 2000, 8000) for _ in range(2)), limit=1)
    assert Path("out/m/a.wav").read_bytes() == wav_header(8000, 8000) + b"\0\x40" * 4000


@pytest.mark.parametrize(
    ("speak", "cause"),
    [
        (lambda text: None, "no audio"),
        (lambda text: ([], 8000), "no audio"),
        (lambda text: np.zeros(9), "no sample rate"),
        (lambda text: (np.full(9, np.nan), 8000), "from -1 to 1"),
        (lambda text: (np.full(9, 9000.0), 8000), "from -1 to 1"),
        (lambda text: "nowhere.wav", "cannot be read"),
        (lambda text: "cut.wav", "cut off"),
        (lambda text: SOUND, "needs --rate"),
        (lambda text: ((np.ones(9) * (1 // n), 8000) for n in (1, 0)), "ZeroDivisionError"),
    ],
)
def test_a_functions_bad_output_is_explained(speak, cause):
    Path("cut.wav").write_bytes(wav_header(len(SOUND)) + SOUND[:9000])
    assert cause in synth(function=speak, limit=1)["failures"]["a"]


PROGRAM = """
import json, sys, time, wave
text = sys.argv[2] if sys.argv[2:] else sys.stdin.read()
if "Good" in text:
    sys.exit("No such phoneme")
with wave.open(sys.stdout.buffer if sys.argv[1] == "-" else sys.argv[1], "wb") as file:
    file.setparams((1, 2, 8000, len(text.strip()), "NONE", ""))
    file.writeframes(b"@@" * len(text.strip()))
"""


@pytest.mark.parametrize("arguments", ["{out}", "{out} {text}", "- '{text}'"])
def test_a_command_gets_the_text_as_it_is_and_no_shell_sees_it(arguments):
    Path("say.py").write_text(PROGRAM)
    done = synth(command=f"{sys.executable} -IS say.py {arguments}")
    assert done["failures"] == {"a": "The command ended with status 1. No such phoneme"}
    assert len(decode(Path("out/m/c.wav")).samples) == len("-See you at {seed}; $(touch pwned).")
    assert not Path("pwned").exists()


def test_a_command_that_hangs_is_stopped():
    assert "stopped after 0.1 s" in synth(command="sleep 60", timeout=0.1, limit=1)["failures"]["a"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "in one way"),
        ({"command": "cat", "function": "a:b"}, "in one way"),
        ({"command": "cat {output}"}, "holds {output}"),
        ({"command": "cat > {out}"}, "no shell"),
        ({"command": "cat 'x"}, "cannot be split"),
        ({"command": "no-such-program"}, "not a program"),
        ({"function": lambda text, voice: None}, "missing a required argument: 'voice'"),
        ({"function": 5}, "must be text"),
        ({"command": "cat", "takes": 0}, "takes must be a whole number from 1 to 100"),
        ({"command": "cat", "limit": 0.5}, "limit must be a whole number"),
        ({"command": "cat", "run": "big"}, "needs a step"),
    ],
)
def test_a_model_that_cannot_be_called_is_refused_before_anything_is_written(options, cause):
    with pytest.raises(earwitness.Error, match=cause):
        synth(**options)
    assert not Path("out").exists()


def test_times_follow_their_definitions():
    chunks = [(0.3, pcm(1, silence=0.25)), (1.35, pcm(1)), (1.4, pcm(1)), (3.85, pcm(1))]
    timing = join_chunks([Chunk(data, at) for at, data in chunks], Pcm()).timing()
    assert timing == pytest.approx({"ttfa": 0.55, "rtf": 3.85 / 4, "stalls": 1, "longest_wait": 0.5})
    assert "ttfa" not in join_chunks([Chunk(bytes(9000), 0.1)], Pcm()).timing()


def test_the_header_of_a_later_wav_file_is_no_audio():
    header = wav_header(len(SOUND))
    chunks = [Chunk(header + SOUND + header[:9], 0.1), Chunk(header[9:], 0.2), Chunk(SOUND, 0.9)]
    assert join_chunks(chunks).arrivals == [(0.1, 0.5), (0.9, 0.5)]


def test_a_tag_that_comes_before_an_mp3s_audio_is_not_its_first_chunk():
    tag = b"ID3\4\0\0\0\0\0\x20" + bytes(32)
    assert join_chunks([Chunk(tag, 0.0), Chunk(encoded(SOUND), 0.4)]).timing()["ttfa"] >= 0.4


@pytest.mark.parametrize("style", STYLES)
def test_known_delays_are_measured_to_30_ms(style, tmp_path):
    # A busy machine can only add delay, so the best of a few tries shows what the measurement itself adds.
    errors = []
    for attempt in range(8):
        errors += timing_errors(style, tmp_path / str(attempt), items=1)
        if max(min(abs(each[name]) for each in errors) for name in errors[0]) < 0.03:
            return
    pytest.fail(str(errors))


def test_the_warm_up_and_the_wait_before_a_retry_are_not_timed(server):
    replies = [
        streamed("wav", [(1, SOUND)]),
        Reply([], {"Retry-After": "1"}, 429),
        streamed("wav", [(0, SOUND)]),
    ]
    server.answer = lambda body: replies.pop(0)
    started = time.monotonic()
    synth(url=server.url, limit=1)
    assert read_log(Path("out/m/synth.jsonl"))["a"]["timing"]["ttfa"] < time.monotonic() - started - 2
