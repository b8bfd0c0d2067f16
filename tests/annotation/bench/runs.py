"""A small set of spoken questions, and responses to it."""

import json
from types import SimpleNamespace

from annotation.imports.importing import apply_plan, open_plan
from annotation.models import Batch
from autometrics.options import BatchOptions, Options, RunFiles
from autometrics.suites import read_suite
from autometrics.suites.responses import read_responses
from autometrics.suites.scoring import ScoredRun
from evalsite.cli.bench.running import score_run
from tests.factories import tone
from tests.jobs import run_pending

CITIES = ["Paris", "Rome", "Oslo", "Bern", "Lima", "Kyiv"]


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def write_set(folder):
    items = [
        {
            "id": f"secret{n}",
            "audio": f"input{n}.wav",
            "question": f"Which is capital number {n}?",
            "reference": city,
            "language": "en",
            "category": "north" if n < 3 else "south",
        }
        for n, city in enumerate(CITIES)
    ]
    write_lines(folder / "items.jsonl", items)
    for n in range(len(CITIES)):
        (folder / f"input{n}.wav").write_bytes(tone(200 + n).to_wav())
    return folder


def write_answers(path, answers):
    return write_lines(path, [{"id": f"secret{n}", "response": text} for n, text in enumerate(answers)])


def write_speech(folder, hertz):
    folder.mkdir()
    for n in range(len(CITIES)):
        (folder / f"input{n}.wav").write_bytes(tone(hertz + n).to_wav())
    return folder


def add(study, system, *, language="", new_version=False, score=True, **files):
    """`study` may be a new study's name."""
    found, name = (None, study) if isinstance(study, str) else (study, "")
    options = BatchOptions(system=system, language=language, new_version=new_version)
    with open_plan(found, RunFiles(**files), options) as plan:
        record = Batch(
            study=found, name=plan.batch.name, options={"suite": plan.batch.suite, "system": system}
        )
        [model] = apply_plan(plan, record, new_study=name).systems
    if score:
        run_pending()
    stored = record.study.systems.get(name=model.name, version=model.version)
    return SimpleNamespace(study=record.study, system=stored, new_outputs=len(model.added))


def two_models(folder):
    """The second has two right, two wrong, one that the judge fails on and one missing."""
    good = write_answers(folder / "good.jsonl", CITIES)
    poor = write_answers(folder / "poor.jsonl", ["Paris", "Rome", "=Bonn", "Nice", "boom"])
    study = add("Capitals", "good", suite="qa", data=write_set(folder / "set"), responses=good).study
    add(study, "poor", responses=poor)
    return study


def scored_by_command(key, data, responses):
    """The figures of `bench score`."""
    suite, dataset = read_suite(key, data)
    report = score_run(ScoredRun(suite, dataset, "a"), read_responses(responses, dataset.items), Options())
    figures = report.runs["a"].as_dict(with_items=False)
    return {name: each for name, each in figures.items() if name not in ("system", "recipes", "problems")}
