from annotation.listening.checks.attention import Attention
from annotation.listening.checks.base import Draw
from annotation.listening.setup.lifecycle import create_test, open_test
from annotation.listening.simulation import simulate_rater, simulated_answers
from annotation.listening.sitting.joining import add_raters, declare_language, give_consent
from annotation.listening.sitting.sittings import start_sitting
from annotation.models import ListeningTest, Trial


def make_open_test(study, name="First test", **fields):
    plain = dict.fromkeys(["volume_step", "training", "gold_checks", "repeats"], False)
    test = create_test(study=study, name=name, **plain | fields)
    open_test(test, wait=True)
    return test


def rate(test, score=lambda output, question: 3, *, careless=False, language=None):
    return simulate_rater(test, score, careless=careless, language=language)


def seat_rater(test, language=None):
    """A new rater's first sitting, with nothing answered."""
    rater = add_raters(test, [""])[0]
    give_consent(rater)
    declare_language(rater, language or test.study.language)
    return start_sitting(rater)


def first_trial(client, rater):
    """The trial that the rater's page hands to its script."""
    return client.get(rater.get_absolute_url()).context["trial"]


def stored_trial(payload):
    return Trial.objects.get(token=payload["url"].split("/")[-2])


def honest_answers(trial, value=3):
    """What an attentive rater would send: `value`, or what a check asks for."""
    return simulated_answers(trial, lambda output, question: value)


def listen(client, clock, payload):
    spoken = (each["audio"] for each in (*payload["turns"], *payload.get("voices", ())))
    context = [payload["reference"], payload.get("x"), *spoken]
    responses = [client.get(url) for url in [*payload["clips"], *filter(None, context)]]
    clock.advance(stored_trial(payload).seconds + 1)
    return responses


def send(client, payload, answers=None):
    answers = honest_answers(stored_trial(payload)) if answers is None else answers
    return client.post(payload["url"], answers, content_type="application/json")


def with_attention_checks(scored, *, cut_clips, pool, rng):
    draw = Draw(ListeningTest(), pool, {"attention": cut_clips}, scored, [], rng, True, False, set())
    planned = list(scored)
    Attention().place(planned, draw)
    return planned
