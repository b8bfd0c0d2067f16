import pytest

from autometrics.text.markup import markup_note, spoken


@pytest.mark.parametrize(
    ("marked", "said"),
    [
        ("<|ko|><|SAD|><|BGM|><|withitn|>비가 온다", "비가 온다"),
        (
            "<|startoftranscript|><|0.00|> Good night.<|1.20|><|1.20|>Sleep well.<|endoftext|>",
            "Good night. Sleep well.",
        ),
        ("language German<asr_text>Guten Tag. language German<asr_text>Danke.", "Guten Tag. Danke."),
        ("Speak like a pirate.<|endofprompt|>Mind the step.", "Mind the step."),
        ("<think>\nIt sounds like rain.\n</think>\nrain again<｜end▁of▁sentence｜>", "rain again"),
        ("[00:01.000 --> 00:02.500] SO <QUESTIONMARK> <SPOKEN_NOISE> !SIL ++UM++ {COUGH} <sil>", "SO"),
        ("🎼外面下雨了。😔", "外面下雨了。"),
        ("[S1] Really? (laughs) [S2]: No. (clears throat) Never.", "Really? No. Never."),
        ("Speaker 1: Hello.\nSpeaker 2: Hi.", "Hello.\nHi."),
        ("(angry)(in a hurry tone) Get out *sighs* now", "Get out now"),
        ("[strong French accent] Well [laughs harder], fine [sarcastic].", "Well, fine."),
        ("[out of nowhere] Who is it? [BLANK_AUDIO] [door slams]", "Who is it?"),
        ("wait[uv_break]then<#0.5#>go<Laughter:2>home[lbreak]", "wait then go home"),
        ("好[breath]吧<laughter>真的</laughter>[笑声]（笑）【音乐】<噪音>[Question-ei]。", "好吧真的。"),
        ("<v Ann>so [pause 0.5s] it (pause) is <pause 300ms> [SEP]done</v>", "so it is done"),
        ("<sos/eos>[_BEG_] Stop.<strong>Now</strong>[_TT_90]", "Stop. Now"),
        ("今天#1天气#2很好#4。", "今天天气很好。"),
        ("Das war [Husten] gut <Räuspern> [Musik]", "Das war gut"),
        ("Ну [смех] ладно (аплодисменты)", "Ну ладно"),
        ("(only [noise] this)", "(only this)"),
        (
            '<?xml version="1.0"?><speak xml:lang="en"><s>One.</s><s>Tom &amp; Al</s><!-- x --></speak>',
            "One. Tom & Al",
        ),
        ("un<emphasis level='strong'>believ</emphasis>able<break time=1s />yes", "unbelievable yes"),
        ('<prosody rate="slow">up</prosody><prosody pitch="+5%">down</prosody>', "up down"),
        ('<sub alias="Doctor">Dr</sub> <mstts:express-as style="sad">No</mstts:express-as>', "Doctor No"),
        ("[Nice](/nˈis/) is [so](+2) warm", "Nice is so warm"),
        ("<speak>1 &lt; 2</speak>", "1 < 2"),
    ],
)
def test_markup_goes_and_the_speech_around_it_stays(marked, said):
    assert spoken(marked) == said


@pytest.mark.parametrize(
    "text",
    [
        "if 2 < 4 and 9 > 1, or 2<4 and 9>1, or a<b and c>d, or x < noise > y",
        "Write to <ada@example.org> or see <https://example.org>, I <3 it",
        "Press <Enter> and read <<Candide>> or 读<红楼梦>",
        "Her hobby (music) made her (mostly) happy (and loud).",
        "He said [the music teacher] told [him] and [Maria] to wait [sic].",
        "[Maria] left, and the range [0, 1] is in note [12], as list[index] and [T]he walk[ed] show.",
        "Under the [new] law, St Paul (MN) treats pain (throat) with art (Singing).",
        "[Please close the door]",
        "【通知】明天（周五）停课[请大家互相转告]",
        "他的歌排名#1，5 * 3 * 2 is *not* {name}",
        "  R&D; spaces   stay ",
    ],
)
def test_speech_that_looks_like_markup_is_unchanged(text):
    assert spoken(text) == text


@pytest.mark.parametrize(
    "piece", ["<think x", "<!--", "<a b=c ", "[", "(a", "<|", " ", "[a](/", "[1:", "<红>"]
)
def test_a_long_run_of_unclosed_markup_is_left_alone(piece):
    text = "x" + piece * 20_000
    assert spoken(text) == text


def test_the_note_counts_only_what_had_markup():
    assert markup_note({"text": 1, "transcript": 0}, kept=False) == "Markup was removed from 1 text."
    assert markup_note({"text": 0}, kept=True) == ""
