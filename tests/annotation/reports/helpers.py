import csv
import io
import json

from django.utils.html import strip_tags

from annotation.models import Output, Recipe, Score, StudyMetric

# Each system's answers to (naturalness, prosody), before a rater's lean and an item's quirk.
BASE = {"alpha": (4, 3), "beta": (2, 1)}


def opinion(lean):
    """Over an even number of items, a lean of 1 adds 0.5 to each of beta's means and 1 to alpha's."""

    def score(output, question):
        base = BASE.get(output.system.name, (3, 3))[question == "prosody"]
        return base + lean * (output.system.name == "alpha" or int(output.item.key[3:]) % 2)

    return score


def store_error_rates(study, metric, rates):
    """`rates` gives each system's percentages, item by item; None is a failure, and the rest are untried."""
    recipe = Recipe.objects.create(
        fingerprint=metric, metric=metric, language="en", settings={}, description="whisper-test, float32"
    )
    StudyMetric.objects.create(study=study, metric=metric, language="en", recipe=recipe)
    for system, values in rates.items():
        outputs = Output.objects.filter(system__study=study, system__name=system).order_by("item__key")
        for output, value in zip(outputs, values, strict=False):
            details = {
                "reference_length": 10,
                "substitutions": (value or 0) // 10,
                "deletions": 0,
                "insertions": 0,
            }
            error = "Undecodable." if value is None else ""
            Score.objects.create(output=output, recipe=recipe, value=value, details=details, error=error)


def download(client, study, name, **query):
    response = client.get(f"/studies/{study.slug}/report/{name}", query)
    assert response.status_code == 200
    return response.getvalue()


def download_csv(client, study, name, **query):
    return list(csv.DictReader(io.StringIO(download(client, study, name, **query).decode("utf-8-sig"))))


def download_json(client, study, name, **query):
    return json.loads(download(client, study, name, **query))


def html_of(client, study, **query):
    response = client.get(f"/studies/{study.slug}/report/", query)
    assert response.status_code == 200
    return response.content.decode()


def text_of(client, study, **query):
    return " ".join(strip_tags(html_of(client, study, **query).replace("</t", " </t")).split())
