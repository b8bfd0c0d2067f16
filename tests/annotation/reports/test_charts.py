import struct
from xml.etree import ElementTree

import pytest
from django.http import Http404
from django.test import RequestFactory

from annotation.pages import downloads
from annotation.reports.current import build_report
from autometrics.errors import InputError
from tests.annotation.listening.helpers import make_open_test, rate
from tests.annotation.reports.documents import chart_words, file_document
from tests.annotation.reports.helpers import download, html_of, store_error_rates
from tests.reports import exported


def test_the_means_chart_prints_each_mean_and_interval():
    assert {"A", "B", "3.58 [2.44, 4.73]", "2.55 [1.54, 3.55]"} <= set(chart_words(file_document(), "means"))


@pytest.mark.parametrize("name", ["means", "distributions", "matrix"])
def test_a_narrow_chart_fits_a_phone_with_its_text_at_full_size(name):
    document = file_document(["ground truth", "baseline-step-90000", "语音合成", "ours"], simulated=True)
    wide, narrow = (
        ElementTree.fromstring(exported(document, f"{name}.svg", narrow=n)) for n in (False, True)
    )
    assert float(narrow.get("width")) <= 320 < float(wide.get("width"))
    assert min(float(text.get("font-size")[:-2]) for text in narrow.iterfind(".//{*}text")) >= 10
    assert {"ground truth", "语音合成", "ours"} <= set(narrow.itertext())


def test_distributions_give_each_ratings_share():
    # A has two 2s, three 3s, five 4s and two 5s; B has seven 2s, two 3s and two 4s.
    assert "17 25 42 17 64 18 18" in " ".join(chart_words(file_document(), "distributions"))


def test_the_matrix_marks_a_reliable_pair_by_shape_as_well_as_colour():
    chart = file_document().charts["matrix"].specify()
    symbols = chart["layer"][1]
    assert [(cell["y"], cell["x"], cell["text"], cell["outcome"]) for cell in symbols["data"]["values"]] == [
        (0.5, 1.5, "1.04", "Row reliably better"),
        (1.5, 0.5, "−1.04", "Row reliably worse"),
    ]
    assert len(set(symbols["encoding"]["shape"]["scale"]["range"])) == 3


@pytest.mark.parametrize("name", ["means", "distributions", "matrix"])
def test_every_one_of_62_systems_is_named_and_the_chart_is_marked(name):
    names = [*(f"team{number}" for number in range(59)), "语音合成", '<script>"&', "constructor"]
    words = chart_words(file_document(names, simulated=True, provisional="Too few."), name)
    assert set(words) >= set(names)
    assert {"Simulated", "Provisional:"} <= {word.split()[0] for word in words}


def test_chinese_labels_are_drawn_in_png_and_pdf():
    first, second = (exported(file_document([name, "B"]), "means.png") for name in ("语音", "合成"))
    assert first != second, "boxes would look alike"
    assert struct.unpack(">I", first[16:20])[0] > 1500
    pdf = exported(file_document(["语音", "B"]), "means.pdf")
    assert pdf.startswith(b"%PDF")
    assert b"/FontFile" in pdf


def test_a_character_that_no_font_has_is_explained_instead_of_drawn_as_a_box():
    ancient_sign = "\U00012f90"
    document = file_document([ancient_sign, "B"])
    with pytest.raises(InputError, match=ancient_sign):
        exported(document, "means.pdf")
    response = downloads.download(RequestFactory().get("/"), document, "means.png", downloads.REPORT_FILES)
    assert (response.status_code, "fonts-noto-cjk" in response.text) == (409, True)
    assert ancient_sign in chart_words(document, "means")


@pytest.mark.parametrize("name", ["matrix.svg", "metrics.png", "means.gif", "nothing"])
def test_a_chart_with_nothing_to_show_does_not_exist(name):
    alone = file_document(["A"])
    with pytest.raises((InputError, KeyError)):
        exported(alone, name)
    with pytest.raises(Http404):
        downloads.download(RequestFactory().get("/"), alone, name, downloads.REPORT_FILES)


def test_a_pairs_distribution_is_the_same_whichever_side_was_played(study):
    test = make_open_test(study, kind="preference")
    for _ in range(2):
        rate(test, lambda output, question: 5 if output.system.name == "beta" else 1)
    document = build_report(study, test)
    bars = document.charts["distributions"].specify()["layer"][1]["data"]["values"]
    assert [(int(bar["left"]), bar["text"]) for bar in bars] == [(2, "100")]
    assert {"beta over alpha", "The first"} <= set(chart_words(document, "distributions"))
    assert {"1.00", "0.00"} <= set(chart_words(document, "matrix"))


def test_metrics_are_drawn_against_the_listeners_scores(study, rated_test):
    store_error_rates(study, "wer", {"alpha": [0, 10] * 3, "beta": [40, 60] * 3})
    words = set(chart_words(build_report(study, rated_test), "metrics"))
    assert {"alpha", "beta", "2 systems", "12 clips", "WER (%), lower is better"} <= words


def test_a_study_with_only_metrics_has_a_chart_of_their_means(researcher_client, study):
    assert not build_report(study, None).charts
    store_error_rates(study, "wer", {"alpha": [40, 60] * 3, "beta": [10]})
    store_error_rates(study, "cer", {"alpha": [20, 30] * 3})
    words = chart_words(build_report(study, None), "means")
    # t(5) = 2.571, and the standard error is 4.472.
    assert {"50.00 [38.50, 61.50]", "10.00 (no interval), 1 of 6 items", "no scores"} <= set(words)
    assert {"WER (%), lower is better", "CER (%), lower is better"} <= set(words)
    assert words.count("alpha") == words.count("beta") == 2
    assert 'files/means.svg?test=none" alt=' in html_of(researcher_client, study)
    assert download(researcher_client, study, "files/means.png").startswith(b"\x89PNG")
    assert b"<svg" in download(researcher_client, study, "chart.svg")
