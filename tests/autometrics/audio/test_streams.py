import io
import random
import struct
from contextlib import suppress
from functools import partial

import av
import numpy as np
import pytest
import soundfile

from autometrics.audio.decoders import read_header
from autometrics.audio.sound import AudioError, TooLongError, decode, decoding_warning
from tests.streamed_audio import RATE, counting, encoded, joined, saved, speech_like

SAMPLES = speech_like()
WAV = saved(SAMPLES)
LIST = b"LIST\x96\0\0\0INFOICMT\x8a\0\0\0" + "评论".encode() * 23
ID3_V1 = b"TAG" + b"\xe9" * 125
FORMATS = {
    "wav": ("wav", "pcm_s16le"),
    "float wav": ("wav", "pcm_f32le"),
    "24-bit wav": ("wav", "pcm_s24le"),
    "aiff": ("aiff", "pcm_s16be"),
    "caf": ("caf", "pcm_s16le"),
    "flac": ("flac", "flac"),
    "flac in ogg": ("ogg", "flac"),
    "mp3": ("mp3", "libmp3lame"),
    "opus": ("ogg", "libopus"),
    "webm": ("webm", "libopus"),
    "aac": ("adts", "aac"),
    "m4a": ("ipod", "aac"),
}


def check_whole(data, *, parts=1):
    """An encoder may pad each part. The quiet tone at the end must be there."""
    sound = decode(data)
    assert 3 - 0.01 <= sound.seconds <= 3 + 0.1 * parts
    ending = sound.samples[-round(0.4 * sound.rate) : -round(0.1 * sound.rate)]
    assert ending.std() == pytest.approx(0.1 / np.sqrt(2), rel=0.1)
    return sound


@pytest.mark.parametrize("piped", [False, True], ids=["saved", "piped"])
@pytest.mark.parametrize("name", FORMATS)
def test_a_file_is_read_to_its_end_alone_or_joined_to_others(name, piped):
    options = {"movflags": "frag_keyframe+empty_moov"} if name == "m4a" and piped else {}
    write = partial(encoded, container=FORMATS[name][0], codec=FORMATS[name][1], piped=piped, **options)
    alone = check_whole(write(SAMPLES))
    assert piped or not alone.was_misread()
    check_whole(joined(write, SAMPLES), parts=3)


@pytest.mark.parametrize(
    "kind", [("OGG", "VORBIS"), ("OGG", "OPUS"), ("MP3",), ("RF64",), ("W64",), ("FLAC",)]
)
def test_libsndfiles_own_files_join_too_and_were_cut_short_before(kind):
    assert not check_whole(saved(SAMPLES, *kind)).was_misread()
    assert check_whole(joined(lambda part: saved(part, *kind), SAMPLES), parts=3).was_misread()


@pytest.mark.parametrize(
    ("data", "was_misread"),
    [
        (counting(WAV, 0), True),
        (counting(WAV, 4800), True),
        (counting(WAV, 0xFFFFFFFF), False),
        (counting(WAV, 0x7FFFFFFF), False),
        (joined(saved, SAMPLES), True),
        (joined(lambda part: counting(saved(part), 0), SAMPLES), True),
        (joined(lambda part: counting(saved(part), 0xFFFFFFFF), SAMPLES), True),
        (joined(lambda part: saved(part) + LIST, SAMPLES), True),
        (counting(WAV, 0)[:44] + joined(saved, SAMPLES) + WAV[:44], True),
        (saved(SAMPLES[:2400]) + LIST + WAV[4844:], True),
        *((WAV + tail, False) for tail in (LIST, LIST[:-9], ID3_V1, bytes(4000), b"\r\n--boundary--" * 20)),
    ],
    ids=lambda value: None if isinstance(value, bool) else "",
)
def test_a_wav_gives_exactly_its_samples_whatever_its_header_counts(data, was_misread):
    sound = decode(data)
    assert np.array_equal(sound.samples, decode(WAV).samples)
    assert sound.was_misread() == was_misread


def test_an_rf64_header_may_count_nothing_or_only_the_first_chunk():
    check_whole(encoded(SAMPLES, "wav", "pcm_s16le", piped=True, rf64="always"))
    assert check_whole(saved(SAMPLES[:2400], "RF64", "PCM_16") + WAV[4844:]).was_misread()


@pytest.mark.parametrize("container", ["WAV", "FLAC"])
def test_an_id3_tag_before_another_container_is_passed_over(container):
    tag = b"ID3\4\0\0\0\0\1\2" + bytes(130)
    check_whole(tag + saved(SAMPLES, container))
    assert check_whole(tag + joined(lambda part: saved(part, container), SAMPLES)).was_misread()


def test_a_flac_whose_header_counts_only_its_first_chunk_is_whole():
    flac = saved(SAMPLES, "FLAC")
    assert check_whole(flac[:22] + (4096).to_bytes(4) + flac[26:]).was_misread()


def test_an_mp3_from_a_pipe_was_cut_short_and_tags_between_or_after_frames_are_passed_over():
    write = partial(encoded, container="mp3", codec="libmp3lame", piped=True)
    assert check_whole(write(SAMPLES)).was_misread()
    check_whole(joined(lambda part: write(part) + ID3_V1, SAMPLES) + b"\r\n--boundary--", parts=3)


def test_a_span_is_found_past_what_the_header_counts():
    for data in (counting(WAV, 4800), joined(saved, SAMPLES)):
        assert np.array_equal(decode(data, span=(2, 2.5)).samples, decode(WAV).samples[2 * RATE : 60_000])
        assert decode(data, span=(0.05, float("inf"))).seconds == 2.95


def test_what_cannot_be_read_whole_fails():
    for container, codec in (FORMATS["wav"], FORMATS["mp3"]):
        with pytest.raises(AudioError, match="differ in their sample rate"):
            decode(b"".join(encoded(SAMPLES, container, codec, rate=rate) for rate in (24_000, 16_000)))
    for data in (WAV + WAV[:20] + bytes(100), encoded(SAMPLES, "w64", "pcm_s16le", piped=True)):
        with pytest.raises(AudioError, match="is damaged"):
            decode(data)
    with pytest.raises(AudioError, match="several streams"):
        decode(WAV + WAV[36:])
    with pytest.raises(AudioError, match="holds no audio"):
        decode(counting(WAV, 0)[:44])
    with pytest.raises(TooLongError, match="limit of 2 seconds"):
        decode(joined(saved, SAMPLES), max_seconds=2)
    with pytest.raises(TooLongError, match="10,000 streams"):
        decode(saved(SAMPLES[:1]) * 10_001)


@pytest.mark.parametrize("first", [name for name in FORMATS if name not in ("mp3", "aac")])
def test_a_file_of_another_format_after_the_first_is_neither_dropped_nor_played_as_noise(first):
    written = {name: encoded(SAMPLES[:24_000], *how) for name, how in FORMATS.items()}
    written["untagged mp3"] = encoded(SAMPLES, *FORMATS["mp3"], piped=True, id3v2_version="0")
    for other in (data for data in written.values() if data[:4] != written[first][:4]):
        with pytest.raises(AudioError, match=r"different formats|is damaged"):
            decode(written[first] + other)


@pytest.mark.parametrize("name", ["flac", "flac in ogg", "opus", "vorbis", "webm"])
def test_a_file_with_a_hole_in_it_fails(name):
    samples = np.tile(SAMPLES, 5)
    whole = saved(samples, "OGG", "VORBIS") if name == "vorbis" else encoded(samples, *FORMATS[name])
    assert decode(whole).seconds == pytest.approx(15, abs=0.05)
    size = 3000 if name == "webm" else 300  # WebM has no checksums, and a small hole costs only a packet
    for place in range(len(whole) // 8, len(whole) * 7 // 8, len(whole) // 16):
        with pytest.raises(AudioError, match="is damaged"):
            decode(whole[:place] + bytes(size) + whole[place + size :])


def test_a_flac_that_was_cut_from_another_without_decoding_is_no_damaged_one():
    whole = encoded(SAMPLES, *FORMATS["flac"])
    with av.open(io.BytesIO(whole)) as container:
        first, *_, late = [(packet.pos, packet.pts) for packet in container.demux()][:11]
    assert len(decode(whole[: first[0]] + whole[late[0] :]).samples) == len(SAMPLES) - late[1]


def test_a_tone_whose_bytes_repeat_as_mp3_frames_do_is_one_file():
    chance, times = random.Random(0), np.arange(9000) / RATE
    for _ in range(200):
        tone = np.float32(chance.random() * np.sin(2 * np.pi * chance.choice([250, 400, 1000]) * times))
        assert len(decode(encoded(tone, *FORMATS["flac in ogg"])).samples) == 9000


@pytest.mark.parametrize("name", ["opus", "flac in ogg", "webm"])
def test_times_that_jump_where_nothing_is_missing_are_no_damage(name):
    steady, written = io.BytesIO(encoded(SAMPLES, *FORMATS[name])), io.BytesIO()
    with av.open(steady) as source, av.open(written, "w", format=FORMATS[name][0]) as target:
        track = target.add_stream_from_template(source.streams.audio[0])
        for packet in (each for each in source.demux() if each.size):
            jump = int(2 / packet.time_base) if packet.pts * packet.time_base > 1 else 0
            packet.pts, packet.dts, packet.stream = packet.pts + jump, packet.dts + jump, track
            target.mux(packet)
    check_whole(written.getvalue())


def test_a_webm_from_a_pipe_may_state_a_guess_of_its_length():
    whole = encoded(SAMPLES, *FORMATS["webm"])
    at = whole.index(b"\x44\x89\x88") + 3
    check_whole(whole[:at] + struct.pack(">d", 30_000) + whole[at + 8 :])


def test_an_ogg_files_tags_may_fill_several_pages():
    with av.open(written := io.BytesIO(), "w", format="ogg") as target:
        target.metadata["comment"] = "a cover" * 30_000
        with av.open(io.BytesIO(encoded(SAMPLES, *FORMATS["opus"]))) as source:
            track = target.add_stream_from_template(source.streams.audio[0])
            for packet in (each for each in source.demux() if each.size):
                packet.stream = track
                target.mux(packet)
    assert len(written.getvalue()) > 210_000
    check_whole(written.getvalue())


def test_a_short_vorbis_clip_has_its_own_length_and_was_read_rightly():
    for length in range(5000, 30_000, 1111):
        sound = decode(saved(SAMPLES[:length], "OGG", "VORBIS"))
        assert (len(sound.samples), sound.was_misread()) == (length, False)


def test_an_ogg_file_fails_if_it_is_cut_off_or_lacks_a_page_but_not_for_a_tag_at_its_end():
    whole = encoded(np.tile(SAMPLES, 3), *FORMATS["opus"])
    pages = whole.split(b"OggS")
    for data in (whole[:-100], b"OggS".join(pages[:5] + pages[6:])):
        with pytest.raises(AudioError, match="is damaged"):
            decode(data)
    assert decode(whole + ID3_V1).seconds == decode(whole).seconds


@pytest.mark.parametrize("subtype", ["FLOAT", "DOUBLE"])
@pytest.mark.parametrize("bits", [16, 24, 32])
def test_floats_at_an_integers_scale_are_scaled_down_with_a_warning(tmp_path, bits, subtype):
    (path := tmp_path / "clip.wav").write_bytes(saved(SAMPLES * 2.0 ** (bits - 1), subtype=subtype))
    sound = decode(path)
    assert np.array_equal(sound.samples, SAMPLES)
    assert f"{bits}-bit" in decoding_warning(path, read_header(path))
    assert sound.was_misread()


def test_unscaled_floats_are_found_in_a_file_that_is_mostly_silent():
    samples = np.pad(SAMPLES[:1000], (0, 10 * RATE))
    assert np.array_equal(decode(saved(samples * 32768, subtype="FLOAT")).samples, samples)


def test_floats_that_are_merely_too_loud_or_have_one_spike_stay_as_they_are():
    for samples in (SAMPLES * 10, np.append(SAMPLES, np.float32(5000))):
        sound = decode(saved(samples, subtype="FLOAT"))
        assert (np.array_equal(sound.samples, samples), sound.warning) == (True, "")


@pytest.mark.parametrize("name", ["wav", "aiff", "flac", "mp3", "opus"])
def test_whatever_the_bytes_the_result_is_a_sound_or_a_reason(name):
    whole, chance = joined(lambda part: encoded(part, *FORMATS[name]), SAMPLES[:6000], 2), random.Random(0)
    for _ in range(40):
        data = bytearray(whole[: chance.choice([len(whole), chance.randrange(len(whole))])])
        for _ in range(3):
            place = chance.randrange(chance.choice([60, len(whole)]))
            data[place : place + 4] = chance.choice([bytes(4), b"\xff" * 4, chance.randbytes(4)])
        with suppress(AudioError):
            sound = decode(bytes(data))
            assert np.isfinite(sound.samples).all()
            assert sound.was_misread() in (True, False)


@pytest.mark.parametrize("counted", [0, 2000, 32000])
def test_an_au_file_is_read_whole_whatever_its_header_counts(counted):
    buffer = io.BytesIO()
    soundfile.write(buffer, np.full(16000, 0.25), 16000, format="AU", subtype="PCM_16")
    written = buffer.getvalue()
    sound = decode(written[:8] + counted.to_bytes(4, "big") + written[12:])
    assert sound.samples.tolist() == [0.25] * 16000
