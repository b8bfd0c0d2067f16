"""Sending stored audio to a browser, with ranges (Safari needs them) and no header that tells the file."""

import re

from django.http import HttpRequest, HttpResponse

from annotation.audio_store import open_audio

_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})")
_SIGNATURES = {
    b"RIFF": "wav",
    b"RF64": "wav",
    b"fLaC": "flac",
    b"OggS": "ogg",
    b"ftyp": "mp4",
    b"FORM": "aiff",
}


def audio_response(
    request: HttpRequest, sha256: str, size: int, content_type: str = "audio/wav"
) -> HttpResponse:
    wanted = _wanted_bytes(request, size)
    headers = {"Accept-Ranges": "bytes", "Cache-Control": "no-store"}
    if wanted is not None and not wanted:
        return HttpResponse(status=416, headers=headers | {"Content-Range": f"bytes */{size}"})
    with open_audio(sha256) as file:
        if wanted is None:
            return HttpResponse(file.read(), content_type=content_type, headers=headers)
        file.seek(wanted.start)
        headers["Content-Range"] = f"bytes {wanted.start}-{wanted.stop - 1}/{size}"
        return HttpResponse(file.read(len(wanted)), content_type=content_type, status=206, headers=headers)


def media_type(sha256: str) -> str:
    """Of an original upload, which is stored with no name."""
    with open_audio(sha256) as file:
        start = file.read(8)
    return f"audio/{_SIGNATURES.get(start[:4]) or _SIGNATURES.get(start[4:], 'mpeg')}"


def reaches_the_end(request: HttpRequest, size: int) -> bool:
    """False for the probes that players send before they fetch the audio."""
    wanted = _wanted_bytes(request, size)
    return request.method == "GET" and (wanted is None or size - 1 in wanted)


def _wanted_bytes(request: HttpRequest, size: int) -> range | None:
    """None for the whole file, which HTTP also allows as the answer to a range we do not understand."""
    match = _RANGE.fullmatch(request.headers.get("Range", ""))
    if not match or not any(match.groups()):
        return None
    first, last = match.groups()
    if not first:
        return range(max(0, size - int(last)), size)
    return range(int(first), min(size, int(last) + 1) if last else size)
