"""The REST API, a method for each route."""

import io
import logging
import os
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Literal, cast
from urllib.parse import quote

from autometrics.options import BatchOptions, GateOptions, SampleOptions, TableOptions, declared
from autometrics.storing import whole_folder, write_whole
from earwitness._connection import ApiError, Connection, Json

AnyPath = str | os.PathLike[str]
_log = logging.getLogger("earwitness")


class Client:
    """A server, by default that of EARWITNESS_URL and EARWITNESS_TOKEN.

    `timeout` is the most seconds to wait for a batch, for scoring or for a test's audio.
    """

    def __init__(self, url: str | None = None, token: str | None = None, *, timeout: float | None = None):
        url = os.environ.get("EARWITNESS_URL", "") if url is None else url
        token = os.environ.get("EARWITNESS_TOKEN", "") if token is None else token
        self._api = Connection(url, token, timeout)

    def __repr__(self) -> str:
        return f"Client({self._api.url!r})"

    def studies(self) -> list[Json]:
        return self._api.every("studies/")

    def study(self, slug: str) -> "Study":
        """`slug` is the study's name in its address."""
        return Study(self._api, self._api.get(f"studies/{quote(slug, safe='')}/"))

    def create_study(self, name: str, language: str, **fields: Any) -> "Study":
        made = self._api.one("POST", "studies/", json={"name": name, "language": language, **fields})
        return Study(self._api, made)


class Study:
    """A study on a server, from `Client.study`. Batches and listening tests go by their `id`."""

    def __init__(self, api: Connection, details: Json) -> None:
        self.details = details
        self.slug: str = details["slug"]
        self._api = api.under(f"studies/{quote(self.slug)}/")

    def __repr__(self) -> str:
        return f"Study({self.slug!r})"

    def systems(self) -> list[Json]:
        return self._api.every("systems/")

    def change_system(self, system: str, **fields: Any) -> Json:
        """Give the system with this label another `name`, `run`, `step` or `retired`."""
        ids = {each["label"]: each["id"] for each in self.systems()}
        if system not in ids:
            raise ApiError(f"'{self.slug}' has no system '{system}'. systems() lists their labels.")
        return self._api.one("PATCH", f"systems/{ids[system]}/", json=fields)

    def items(self) -> list[Json]:
        return self._api.every("items/")

    def import_batch(self, batch: AnyPath, **fields: Any) -> Json:
        """Upload a zip or a folder, and wait until it is imported. A refused one raises with its errors."""
        uploaded = self.upload_batch(batch, **fields)
        for warning in self._problem_texts(uploaded["id"], "warning"):
            _log.warning("Warning: %s", warning)
        return self.confirm_batch(uploaded["id"])

    def upload_batch(self, batch: AnyPath, **fields: Any) -> Json:
        """Wait until it is checked, and import nothing."""
        asked = _asked(BatchOptions, **fields)
        with _zipped(Path(batch).expanduser()) as file:
            uploaded = self._api.one("POST", "batches/", files={"file": file}, data=asked)
        return self._settled_batch(uploaded["id"])

    def confirm_batch(self, batch: int) -> Json:
        """Import an uploaded batch, and wait until it is in."""
        self._api.send("POST", f"batches/{batch}/import/")
        state = self._settled_batch(batch)
        if state["status"] != "imported":
            errors = list(self._problem_texts(batch, "error"))
            raise ApiError(f"Batch {batch} was not imported. {' '.join(errors[:5]) or 'Its worker failed.'}")
        return state

    def _settled_batch(self, batch: int) -> Json:
        return self._api.wait(f"batches/{batch}/", lambda now: not now["busy"], f"batch {batch}")

    def _problem_texts(self, batch: int, severity: str) -> Iterator[str]:
        for each in self.batch_problems(batch):
            if each["severity"] == severity:
                place = ", ".join(filter(None, [each["file"], each["line"] and f"line {each['line']}"]))
                yield ": ".join(filter(None, [place, each["message"]]))

    def batches(self) -> list[Json]:
        return self._api.every("batches/")

    def batch(self, batch: int) -> Json:
        return self._api.get(f"batches/{batch}/")

    def batch_problems(self, batch: int) -> list[Json]:
        return self._api.every(f"batches/{batch}/problems/")

    def discard_batch(self, batch: int) -> None:
        self._api.send("DELETE", f"batches/{batch}/")

    def undo_import(self, batch: int) -> None:
        """Delete what an imported batch added, unless a listening test that has opened uses it."""
        self._api.send("POST", f"batches/{batch}/undo/")

    def scores(self, system: str | None = None, *, wait: bool = True) -> list[Json]:
        """Each system's means with their intervals, once scoring has finished. Raises if it cannot."""
        if wait:
            state = self._api.wait(
                "scoring/",
                lambda now: not now["pending"] or now["problems"] or now["state"] != "on",
                "scoring",
            )
            if state["pending"]:
                why = " ".join(state["problems"]) or f"It is {state['state']}."
                raise ApiError(f"Scoring stopped with {state['pending']:,} scores to go. {why}")
        rows = self._api.every("scoring/results/", system=system)
        if failed := sum(row["failed"] for row in rows):
            _log.warning("Warning: the means leave out scores that failed: %s.", failed)
        return rows

    def scoring(self) -> Json:
        """How far it has come."""
        return self._api.get("scoring/")

    def scoring_settings(self, **changes: Any) -> Json:
        """Those in force, after any changes."""
        path = "scoring/settings/"
        return self._api.one("PATCH", path, json=changes) if changes else self._api.get(path)

    def steer_scoring(self, step: Literal["pause", "resume", "cancel", "retry", "here"]) -> Json:
        return self._api.one("POST", f"scoring/{step}/")

    def tests(self) -> list[Json]:
        return self._api.every("tests/")

    def test(self, test: int) -> Json:
        return self._api.get(f"tests/{test}/")

    def create_test(self, **fields: Any) -> Json:
        """A draft. Whatever is left out has the web form's default."""
        return self._api.one("POST", "tests/", json=fields)

    def delete_test(self, test: int) -> None:
        """Only a draft can be deleted."""
        self._api.send("DELETE", f"tests/{test}/")

    def open_test(self, test: int) -> Json:
        """Wait until its audio is ready and raters can join."""
        self._api.send("POST", f"tests/{test}/open/")
        state = self._api.wait(
            f"tests/{test}/",
            lambda now: now["status"] != "preparing" or now["problem"],
            f"the audio of test {test}",
        )
        if state["status"] != "open":
            raise ApiError(f"Test {test} did not open. {state['problem'] or 'Someone has changed it.'}")
        return state

    def close_test(self, test: int) -> Json:
        return self._api.one("POST", f"tests/{test}/close/")

    def go_on(self, test: int) -> Json:
        return self._api.one("POST", f"tests/{test}/go-on/")

    def return_to_draft(self, test: int) -> Json:
        """After its audio could not be prepared."""
        return self._api.one("POST", f"tests/{test}/draft/")

    def progress(self, test: int) -> Json:
        return self._api.get(f"tests/{test}/progress/")

    def recruiting(self, test: int, **changes: Any) -> Json:
        """The open link's cap and Prolific's codes, after any changes."""
        path = f"tests/{test}/recruiting/"
        return self._api.one("PATCH", path, json=changes) if changes else self._api.get(path)

    def raters(self, test: int) -> list[Json]:
        return self._api.every(f"tests/{test}/raters/")

    def make_links(self, test: int, raters: int | Sequence[str]) -> list[Json]:
        """Personal links, for a number of raters or for their names, in a list or between commas."""
        names = list(filter(None, map(str.strip, raters.split(",")))) if isinstance(raters, str) else raters
        given = {"count": names} if isinstance(names, int) else {"names": list(names)}
        return cast(list[Json], self._api.one("POST", f"tests/{test}/links/", json=given))

    def ratings(self, test: int) -> Json:
        """Every answer, under `ratings`."""
        return self._api.get(f"tests/{test}/ratings.json")

    def report(self, test: int | str | None = None, test_set: str | None = None) -> Json:
        return self._api.get("report/", test=test, set=test_set)

    def curves(self, run: str = "") -> Json:
        """Each metric against step, with the best checkpoint and those that cannot be told from it."""
        return self._api.get("curves.json", run=run)

    def draft_best(self, **fields: Any) -> Json:
        """Draft a listening test of the best checkpoints on the first curve that fits the fields."""
        return self._api.one("POST", "curves/draft/", json=fields)

    def outputs(self, test: int | str | None = None) -> list[Json]:
        """Each output's scores, transcript, tags and mean ratings: those of every test, or of one."""
        return list(self._api.get("report/files/outputs.json", test=test)["outputs"])

    def breakdowns(self, test: int | str | None = None) -> list[Json]:
        """The results by language, speaker and tag."""
        return list(self._api.get("report/files/breakdowns.json", test=test)["breakdowns"])

    def failures(self, system: str = "", baseline: str = "") -> list[Json]:
        """Every line of what goes wrong in the system with this label, or in all, beside a baseline."""
        return list(self._api.get("report/files/failures.json", system=system, baseline=baseline)["lines"])

    def compare(
        self, *, new: str, against: str, margin: Mapping[str, float] | str | Sequence[str], **fields: Any
    ) -> Json:
        """The gate, on the scores so far. `also` names other studies, whose results join this one's."""
        asked = _asked(GateOptions, new=new, against=against, margin=margin, **fields)
        return self._api.get("compare/", **asked)

    def table(self, out: AnyPath | None = None, **fields: Any) -> Json:
        """The paper's table, which is also saved as `out`, in the format of its suffix."""
        asked = _asked(TableOptions, **fields)
        if out is not None:
            file = Path(out).expanduser()
            write_whole(file, [self._api.content(f"table{quote(file.suffix.lower(), safe='')}", **asked)])
        return self._api.get("table.json", **asked)

    def samples(self, out: AnyPath, **fields: Any) -> Path:
        """Write the page of `earwitness samples` into the new folder `out`, and return the page's path."""
        site = Path(out).expanduser()
        with whole_folder(site) as folder:
            content = self._api.content("samples.zip", **_asked(SampleOptions, **fields))
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                archive.extractall(folder)
        return site / "index.html"

    def download(
        self, name: str, out: AnyPath = ".", *, test: int | str | None = None, test_set: str | None = None
    ) -> Path:
        """Save a report's file, the curves (curves.pdf) or a test's ratings.csv or .json, in or as `out`."""
        if name.startswith("curves."):
            content = self._api.content(quote(name, safe=""))
        elif name not in ("ratings.csv", "ratings.json"):
            content = self._api.content(f"report/files/{quote(name, safe='')}", test=test, set=test_set)
        elif isinstance(test, int):
            content = self._api.content(f"tests/{test}/{name}")
        else:
            raise ApiError(f"{name} is of one listening test. Give its id as `test`.")
        place = Path(out).expanduser()
        write_whole(file := place / name if place.is_dir() else place, [content])
        return file


def _asked(options: type, **fields: Any) -> Json:
    """Keywords as the API takes them. It refuses those that it does not know."""
    known = declared(options)
    return {
        "set" if name == "test_set" else name: known[name].checked(value) if name in known else value
        for name, value in fields.items()
        if value is not None
    }


@contextmanager
def _zipped(batch: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """A name and a zip. A folder is packed with its name on top, as a file manager would."""
    try:
        if not batch.is_dir():
            with batch.open("rb") as given:
                yield batch.name, given
            return
        name = batch.resolve().name
        with tempfile.TemporaryFile() as packed:
            with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
                for file in _files(batch, frozenset()):
                    archive.write(file, name / file.relative_to(batch))
            yield f"{name}.zip", packed
    except OSError as error:
        raise ApiError(f"Cannot read {error.filename or batch}: {error.strerror}.") from error


def _files(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Links are followed, except those that lead back up. Hidden files stay at home."""
    if (real := folder.resolve()) not in above:
        for path in sorted(folder.iterdir()):
            if not path.name.startswith("."):
                yield from _files(path, above | {real}) if path.is_dir() else [path]
