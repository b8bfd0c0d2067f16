"""The same data gives the same figures, verdicts and caveats by every path."""

import csv
import io
import itertools
import json
import random
import statistics
import sys
from html import unescape
from xml.etree import ElementTree

import pytest
from openpyxl import load_workbook
from scipy import stats

from annotation.api.tokens import make_token
from annotation.imports.importing import import_folder
from annotation.models import Output
from annotation.scoring.control import configure_scoring
from annotation.studies.lifecycle import create_study
from tests.annotation.listening.helpers import make_open_test, rate
from tests.annotation.results.files import run
from tests.batch_files import write_files
from tests.factories import make_study, tone
from tests.jobs import run_pending

pytestmark = pytest.mark.django_db
SEEDS = range(8)
SETS = {"test-en": "Sentence number {}.", "test-zh": "这是第{}句话。"}
SAMPLES = 1600
PATTERN = "{system}/{set}/seed{take}/{item}.wav"


@pytest.fixture(autouse=True)
def _commands_use_the_test_database(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EARWITNESS_HOME", str(tmp_path / "home"))
    for command in ("table", "report"):
        monkeypatch.setattr(sys.modules[f"evalsite.cli.{command}"], "start_django", lambda: None)


@pytest.fixture
def api(client, admin_user):
    token = {"Authorization": f"Bearer {make_token(admin_user, 'tests')}"}
    return lambda path, **query: client.get(f"/api/v1/studies/voices/{path}", query, headers=token).json()


def printed(words):
    return json.loads(run(f"{words} --json").stdout)


def rounded(value):
    """Two paths may add the same numbers in another order."""
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [rounded(each) for each in value]
    return round(value, 7) if isinstance(value, float) else value


def ends(figures, centre):
    return rounded([figures[centre], figures["low"], figures["high"]])


def doubts(figures):
    return sorted((each["kind"], each["text"]) for each in figures["caveats"])


def clipped(percent):
    sound = tone(seconds=SAMPLES / 16000)
    sound.samples[: round(SAMPLES * percent / 100)] = 1
    return sound.to_wav()


def scored_batch(dice, folder):
    """Returns each clip's clipping by set, system and item. Some clips are missing."""
    systems = ["a", "b", "c", "d"][: dice.randint(2, 4)]
    takes = {system: dice.choice([1, 1, 3]) for system in systems}
    files, truth = {}, {}
    for name, text in list(SETS.items())[: dice.randint(1, 2)]:
        items = [f"u{number}" for number in range(dice.choice([2, 3, 8, 22]))]
        files[f"{name}/meta.lst"] = "".join(f"{item}|{text.format(item[1:])}\n" for item in items)
        hardness = {item: dice.choice([1, 2, 40]) for item in items}
        for rank, system in enumerate(systems):
            own, gaps = truth.setdefault(name, {}).setdefault(system, {}), dice.choice([0, 0, 0.25])
            for item, take in itertools.product(items, range(takes[system])):
                path = f"{system}/{name}/seed{take}/{item}.wav"
                if item == "u0" or dice.random() >= gaps:
                    own.setdefault(item, []).append(hardness[item] + 2 * rank + dice.randint(0, 3))
                    files[path] = clipped(own[item][-1])
    write_files(folder, files)
    return {
        name: {system: {item: statistics.fmean(v) for item, v in own.items()} for system, own in by.items()}
        for name, by in truth.items()
    }


def check_table(table, reported):
    """`reported` gives, by set, the report's figures by system, its pairs and its caveats."""
    assert [column["set"] for column in table["columns"]] == list(reported)
    for column, (systems, pairs, _) in zip(table["columns"], reported.values(), strict=True):
        cells = {row["system"]: row["cells"][column["id"]] for row in table["rows"]}
        assert {name: ends(cell, "value") for name, cell in cells.items()} == systems
        beaten = {pair["b"] for pair in pairs if pair["reliable"]}
        assert {name for name, cell in cells.items() if cell["bold"]} == systems.keys() - beaten
    assert set(doubts(table)) == {each for _, _, caveats in reported.values() for each in caveats}


def check_exports(client, study, caveats, **query):
    def text_of(name):
        return client.get(f"/studies/{study.slug}/report/files/{name}", query).getvalue()

    book = load_workbook(io.BytesIO(text_of("summary.xlsx")))
    names = ("tables.md", "report.html", "methods.txt", "summary.csv")
    texts = [
        *(unescape(text_of(name).decode()).replace("\\", "") for name in names),
        " ".join(str(cell) for sheet in book for row in sheet.values for cell in row),
        unescape(client.get(f"/studies/{study.slug}/report/", query).text),
    ]
    squeezed = ["".join(filter(str.isalnum, each)) for each in (text_of("tables.tex").decode(), *texts)]
    chart = "".join(filter(str.isalnum, "".join(ElementTree.fromstring(text_of("means.svg")).itertext())))
    for _, sentence in caveats:
        assert all(sentence in text for text in texts), sentence
        words = "".join(filter(str.isalnum, sentence))
        assert words in chart and words in squeezed[0], sentence
    return list(csv.DictReader(io.StringIO(text_of("summary.csv").decode("utf-8-sig"))))


@pytest.mark.parametrize("seed", SEEDS)
def test_scores_agree_by_every_path(seed, tmp_path, admin_client, api):
    truth = scored_batch(random.Random(seed), tmp_path / "batch")
    scores = printed(f"score batch --metrics clipping --pattern {PATTERN}")
    (tmp_path / "s.json").write_text(json.dumps(scores))
    study = create_study(name="Voices", language="en")
    configure_scoring(study, metrics=["clipping"])
    import_folder(study=study, path=tmp_path / "batch", pattern=PATTERN)
    run_pending()
    for step, system in enumerate(study.systems.order_by("name")):
        study.systems.filter(pk=system.pk).update(run="big", step=step)

    report = printed("report voices")
    assert report == api("report/files/summary.json")
    by_set = {each.get("set", ""): each for each in report["metrics"]}
    reported = {}
    for (name, metric), values in zip(by_set.items(), truth.values(), strict=True):
        systems = {system: ends(each, "mean") for system, each in metric["systems"].items()}
        means = {system: statistics.fmean(own.values()) for system, own in values.items()}
        assert {system: each[0] for system, each in systems.items()} == pytest.approx(means, abs=0.07)
        in_file = (scores["sets"][name] if name else scores)["systems"]
        assert {system: ends(each["clipping"], "mean") for system, each in in_file.items()} == systems
        for pair in (each for each in metric["differences"] if each["items"] > 1 and each["se"]):
            shared = sorted(values[pair["a"]].keys() & values[pair["b"]].keys())
            paired = stats.ttest_rel(*([values[pair[side]][item] for item in shared] for side in "ab"))
            assert (pair["items"], pair["low"]) == pytest.approx(
                (len(shared), paired.confidence_interval().low), abs=0.5
            )
        reported[name] = systems, metric["differences"], doubts(metric)

    tables = [printed("table voices"), printed("table s.json"), api("table.json")]
    for table in tables:
        check_table(table, reported)

    for new, against in ("ab", "ba"):
        words = f"--new {new} --against {against} --margin clipping=1"
        gates = [printed(f"compare {source} {words}") for source in ("voices", "s.json")]
        gates.append(api("compare/", new=new, against=against, margin="clipping=1"))
        assert rounded(gates[0]) == rounded(gates[1]) == rounded(gates[2])
        for check in gates[0]["checks"]:
            [pair] = [each for each in reported[check["set"]][1] if {each["a"], each["b"]} == {"a", "b"}]
            centre, low, high = ends(pair, "estimate")
            mirrored = [-centre, high and -high, low and -low]
            assert ends(check, "estimate") == ([centre, low, high] if pair["a"] == new else mirrored)
            assert check["verdict"] != "pass" or not any(each["blocks"] for each in check["caveats"])

    curves = printed("report voices --curves")
    assert curves == api("curves.json")
    assert doubts(curves) == doubts(report) == doubts(tables[0])
    for curve, (systems, pairs, _) in zip(curves["curves"], reported.values(), strict=True):
        points = {point["system"]: point for point in curve["checkpoints"]}
        assert {name: ends(point, "mean") for name, point in points.items()} == systems
        ranked = {name for name, point in points.items() if point["standing"] != "unranked"}
        beaten = {pair["b"] for pair in pairs if pair["reliable"] and {pair["a"], pair["b"]} <= ranked}
        assert {name for name, point in points.items() if point["standing"] == "worse"} == beaten

    rows = check_exports(admin_client, study, doubts(report))
    assert {
        (row.get("set", ""), row["system"]): round(float(row["estimate"]), 7)
        for row in rows
        if row["row"] == "metric"
    } == {
        (name, system): each[0]
        for name, (systems, _, _) in reported.items()
        for system, each in systems.items()
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_ratings_agree_by_every_path(seed, tmp_path, admin_client):
    dice = random.Random(seed)
    study = make_study(systems="abc"[: dice.randint(2, 3)], items=dice.choice([4, 8]), seconds=0.1)
    study.simulated = seed % 3 == 0
    study.save()
    if seed % 2:
        for number, item in enumerate(study.items.all()):
            study.items.filter(pk=item.pk).update(test_set=list(SETS)[number % 2])
    if dice.random() < 0.5:
        Output.objects.filter(system__name="b", item__key="utt1").delete()
    test = make_open_test(study, kind="mos", target=dice.choice([4, 15]))
    for _ in range(4):
        rate(test, lambda output, question: dice.randint(1, 2) + {"a": 3, "b": 1}.get(output.system.name, 2))
    run("report voices --raw --out raw.csv")
    analyzed, report = printed("analyze raw.csv"), printed("report voices")
    (tmp_path / "a.json").write_text(json.dumps(analyzed))
    assert doubts(analyzed) == doubts(report)

    def headlines(summary):
        tests = {name: each["test"] for name, each in summary.get("sets", {"": summary}).items()}
        return rounded({name: each["measures"][each["headline"]] for name, each in tests.items()})

    assert headlines(analyzed) == headlines(report)
    reported = {
        name: (
            {system: ends(each, "mean") for system, each in measure["systems"].items()},
            measure["differences"],
            doubts(report),
        )
        for name, measure in headlines(report).items()
    }
    for source in ("voices", "a.json"):
        check_table(printed(f"table {source} --columns mos"), reported)
    for words in ("--new a --against b", "--new b --against a"):
        gates = [
            printed(f"compare {source} {words} --margin mos=0.5")["checks"] for source in ("voices", "a.json")
        ]
        ours, theirs = (
            [(ends(each, "estimate"), each["verdict"], doubts(each)) for each in gate] for gate in gates
        )
        assert ours == theirs
        for (figures, _, _), (_, pairs, _) in zip(ours, reported.values(), strict=True):
            [pair] = [each for each in pairs if {each["a"], each["b"]} == {"a", "b"}]
            assert abs(figures[0]) == pair["estimate"]
    for name in reported:
        shown = [each for each in report["caveats"] if any(m.startswith(name) for m in each["measures"])]
        check_exports(admin_client, study, doubts({"caveats": shown}), **({"set": name} if name else {}))
