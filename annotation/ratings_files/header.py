"""Which of a file's columns holds what."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from annotation.results.result import listed
from autometrics.errors import InputError
from autometrics.options import RatingsOptions
from autometrics.ordering import group_values
from autometrics.reading.patterns import Pattern
from autometrics.reading.tables.header import Columns, Header, column_key, first_cells

# Where a file has several of one column's names, the earliest wins.
_USUAL = {
    "rater": "rater listener session_uuid participant subject worker annotator judge evaluator assessor "
    "respondent user prolific_pid email 评分人 评测人 标注员 听音人",
    "system": "system rating_stimulus model condition method algorithm sys engine voice stimuli 系统 模型",
    "item": "item trial_id utterance utt sentence sample stimulus clip file filename audio wav trial "
    "text prompt 句子 样本 音频",
    "score": "score rating_score stimuli_rating rating mos opinion_score mos_score grade vote value response "
    "answer 分数 评分 得分",
    "question": "question dimension attribute aspect criterion",
    "path": "path file_path audio_path wav_path audio_url url file filename audio wav clip stimulus",
}
_RATERS_OF_SURVEYS = "email_address name response_id 姓名"

SCORES = "scores of "
"""Starts the name of each column of scores, where a row holds several ratings."""
NUMBERED = " #"
"""Parts a column's name from its number, where a row holds several clips and an answer for each."""
_NUMBER = re.compile(r"((?:input|answer)_[^\d]*?)_?(\d{1,3})(\D*)")
_OF_CLIPS = re.compile("audio|wav|url|clip|file|path|stimul|sample|system|model|^input_q$")
# Qualtrics' timers, orders of display and measures of fraud, whose names can fit a pattern.
_OF_QUALTRICS = re.compile(r"_(\w+ Click|Page Submit|Click Count|DO(_.+)?)$|^Q_(Recaptcha|RelevantID|TotalD)")
# As the score of a BS.1116 export, this asks for difference grades.
_DIFFERENCE = "difference"


def with_endings(words: str) -> tuple[str, ...]:
    return tuple(f"{word}{end}" for word in words.split() for end in ("", "_id", "_name"))


# Columns that can tell listening tests apart: surely, probably, and perhaps.
TEST_NAMES = with_endings("test listening_test")
_STUDY_NAMES = with_endings("experiment exp study survey 实验")
GROUP_NAMES = with_endings("task round phase wave batch session group cohort panel 任务 批次")
POOLING_NAMES = (*TEST_NAMES, *_STUDY_NAMES, *GROUP_NAMES)
SUMMARY_WORDS = frozenset(
    "total totals sum mean means average avg median sd std stdev 合计 平均 平均分 平均值".split()  # noqa: SIM905
)
# Beside a column for each system, these can hold numbers that are no ratings.
_NO_SYSTEMS = frozenset(
    [
        *POOLING_NAMES,
        *SUMMARY_WORDS,
        *with_endings(f"{_USUAL['rater']} {_RATERS_OF_SURVEYS} item utterance sentence trial page"),
        *with_endings(
            "id no index row order position age gender sex date time timestamp start_time end_time "
            "completion_time duration duration_(in_seconds) seconds progress finished status native "
            "headphones comment comments note notes remark remarks feedback unnamed:_0 序号 年龄 性别 备注 "
            # Qualtrics' own.
            "start_date end_date recorded_date response_type distribution_channel ipaddress ip_address "
            "user_language recipient_first_name recipient_last_name recipient_email external_reference "
            "external_data_reference location_latitude location_longitude"
        ),
    ]
)


@dataclass(frozen=True)
class Layout:
    """A header that has two of the columns in `marks`, or the only one, is in this layout."""

    name: str
    marks: tuple[str, ...] = ()
    rater: str = ""
    system: str = ""
    score: str = ""
    path: str = ""
    """These four add to the usual names."""
    prefixes: tuple[str, ...] = ("",)


TABLE = Layout("a table with one rating in each row")
MTURK = Layout("MTurk's results", ("assignment_status",), prefixes=("", "input_", "answer_"))
# The names are those of the P.808 toolkit, whose pages shuffle the clips and send back each one's URL.
MTURK_PAGES = Layout(
    "MTurk's results with several clips in each row",
    score="answer_q answer_q_ovrl",
    path="answer_q_url audio_file wav_url clip_url input_q input_sample",
    prefixes=MTURK.prefixes,
)
QUALTRICS = Layout("Qualtrics' export", ("start_date", "response_id", "finished"), "response_id")
# Only webMUSHRA's MUSHRA export has a session's id. Otherwise the closing questionnaire names the rater.
_ASKED = "name nickname id"
BS1116 = Layout(
    "webMUSHRA's BS.1116 export",
    ("rating_reference_score", "rating_non_reference_score"),
    _ASKED,
    "rating_non_reference",
    "rating_non_reference_score",
)
LIKERT_SCALES = Layout("webMUSHRA's Likert export", ("session_test_id", "stimuli_rating1"), _ASKED)
_LAYOUTS = (
    MTURK,
    QUALTRICS,
    BS1116,
    LIKERT_SCALES,
    Layout(LIKERT_SCALES.name, ("session_test_id", "stimuli_rating"), _ASKED),
    Layout("webMUSHRA's export", ("session_test_id",), _ASKED),
    TABLE,
)
_MARKS = Columns({mark: () for layout in _LAYOUTS for mark in (*layout.marks, "worker_id")}, ())


class Roles(Columns):
    """The columns of one layout, given what the user said of them."""

    def __init__(self, layout: Layout, options: RatingsOptions) -> None:
        self.layout, self.options, self.is_mturk = layout, options, layout in (MTURK, MTURK_PAGES)
        self.wide = _pattern(options.wide)
        self.pattern = _pattern(options.pattern)
        self.wants_differences = layout is BS1116 and column_key(options.score) == _DIFFERENCE
        self._has_scales = layout is LIKERT_SCALES and not options.score
        self.chosen = {
            role: _unnumbered(named)[0] if layout is MTURK_PAGES else column_key(named)
            for role in (*_USUAL, "test_column")
            if (named := getattr(options, role)) and not (role == "score" and self.wants_differences)
        }
        self.names_of = self._names_of_roles()
        needed = {"rater", "system", "item", "score", "path"}
        if self.wide:
            needed.remove("rater" if "item" in self.wide.fields else "item")
        required = [names[0] for role, names in self.names_of.items() if role in {*needed, *self.chosen}]
        aliases = {names[0]: names[1:] for names in self.names_of.values()}
        marks = MTURK.marks if self.is_mturk else ["start_date"] * (layout is QUALTRICS)
        super().__init__(aliases | {mark: [] for mark in marks}, required)

    def _names_of_roles(self) -> dict[str, list[str]]:
        if len(set(self.chosen.values())) < len(self.chosen):
            raise InputError(
                "The rater, system, item, score, question, test and path each need a column of their own."
            )
        given = [field for pattern in (self.wide, self.pattern) if pattern for field in pattern.fields]
        given += ["score"] * bool(self.wide or self._has_scales)
        if twice := [role for role in given if role in self.chosen or given.count(role) > 1]:
            raise InputError(
                f"The {twice[0]} is given twice. Leave it out of the pattern, or leave out --{twice[0]}."
            )
        absent = {*given, *self.chosen, *([] if self.pattern else ["path"])}
        found = {role: [key] for role, key in self.chosen.items()}
        taken = set(self.chosen.values())
        # The path comes first, since a column called `file` is otherwise the item.
        for role in sorted(_USUAL, key=lambda role: role != "path"):
            if role not in absent:
                more = _RATERS_OF_SURVEYS if self.wide and role == "rater" else ""
                usual = with_endings(f"{_USUAL[role]} {getattr(self.layout, role, '')} {more}")
                spelt = [prefix + name for prefix in self.layout.prefixes for name in usual]
                found[role] = [name for name in spelt if name not in taken]
        return found

    def names(self, cells: Iterable[str]) -> list[str]:
        cells = [cell.strip().strip("\ufeff") for cell in cells]
        names = super().names(cells)
        if self.is_mturk and "score" in self.required and "score" not in names:
            answers = [name for name in names if name.startswith("answer_")]
            answers = [name for name in answers if name.removeprefix("answer_") not in _NO_SYSTEMS]
            if len(answers) == 1 and "score" not in self.chosen:
                names[names.index(answers[0])] = "score"
        return [
            SCORES + cell if self._holds_scores(name, cell) else name
            for name, cell in zip(names, cells, strict=True)
        ]

    def _holds_scores(self, name: str, cell: str) -> bool:
        if not name or name in self.spellings:
            return False
        if self.wide:
            return not (name in _NO_SYSTEMS or _OF_QUALTRICS.search(cell) or self.wide.match(cell) is None)
        return self._has_scales and name.removeprefix("stimuli_rating").isdecimal()

    def header(self, cells: Sequence[str]) -> Header:
        header = super().header(cells)
        scores = sum(name.startswith(SCORES) for name in header.names) if self.wide else 0
        if fault := header.fault:
            fault = f"{fault.replace(SCORES, '')} {self._cure(header.names)}".strip()
        elif self.wide and not scores:
            fault = f"no column of scores fits the pattern given with --wide (found: {first_cells(cells)})."
        if any(cell.startswith('{"ImportId') for cell in cells):  # Qualtrics' third row can fit a pattern too
            return header._replace(recognised=(0, 0), fault=fault)
        required, known = header.recognised
        return header._replace(recognised=(required, known + scores), fault=fault)

    def _cure(self, names: Sequence[str]) -> str:
        lacking = set(self.required).difference(names)
        missing = [role for role, [key, *_] in self.names_of.items() if key in lacking]
        if not missing:
            return ""
        flags = listed([f"--{role.replace('_', '-')}" for role in missing])
        cure = f"Or name {'them' if missing[1:] else 'it'} with {flags}."
        if self.wide or self.pattern:
            return cure
        if {"system", "item"}.intersection(missing) and ("score" not in missing or self.is_mturk):
            cure += (
                " If a file's name holds the system and the item, name its column with --path and describe "
                "it with --pattern, such as '{system}/{item}.wav'."
            )
        if "score" in missing and self.layout is not MTURK_PAGES:
            cure += (
                " If each system has a column of its own, describe their names with --wide, such as "
                "'{system}' or '{system}_{item}'."
            )
        return cure


class _PageRoles(Roles):
    """`Input.audio1` and `Input.audio2` have the role that `Input.audio` would have."""

    def header(self, cells: Sequence[str]) -> Header:
        split = [_unnumbered(cell) for cell in cells]
        plain = sorted(dict(split), key=lambda key: not key.startswith(("input_", "answer_")))
        header = super().header(plain)
        name_of = dict(zip(plain, header.names, strict=True))
        names = [name_of[key] + (f"{NUMBERED}{number}" if number else "") for key, number in split]
        return header._replace(cells=cells, names=names)


def _unnumbered(cell: str) -> tuple[str, str]:
    """`Answer.Q1_URL` gives `answer_q_url` and `1`."""
    found = _NUMBER.fullmatch(key := column_key(cell))
    return (found[1].rstrip("_") + found[3], str(int(found[2]))) if found else (key, "")


def _has_numbered_pairs(cells: Sequence[str]) -> bool:
    numbers = group_values(map(_unnumbered, cells))
    clips = [key for key in numbers if _OF_CLIPS.search(key)]
    answers = [key for key in numbers if key.startswith("answer_")]
    pairs = ((clip, answer) for clip in clips for answer in answers if clip != answer)
    return any(len({*numbers[clip]} & {*numbers[answer]}) > 1 for clip, answer in pairs)


class AnyLayout(Columns):
    """Reads a header by the `Roles` of the layout that it shows."""

    def __init__(self, options: RatingsOptions) -> None:
        if options.path and not options.pattern:
            raise InputError("Describe the file names with --pattern, such as '{system}/{item}.wav'.")
        self._options, self._roles = options, {TABLE: Roles(TABLE, options)}
        self.required = self._roles[TABLE].required

    def header(self, cells: Sequence[str]) -> Header:
        keys = set(_MARKS.names(cells))
        layout = next(one for one in _LAYOUTS if len(keys.intersection(one.marks)) >= len(one.marks[:2]))
        if "worker_id" in keys and not self._options.wide and _has_numbered_pairs(cells):
            layout = MTURK_PAGES
        if layout not in self._roles:
            self._roles[layout] = (_PageRoles if layout is MTURK_PAGES else Roles)(layout, self._options)
        return self._roles[layout].header(cells)


def _pattern(written: str) -> Pattern | None:
    if not written:
        return None
    pattern = Pattern(written, allowed=("system", "item"))
    if not pattern.fields:
        raise InputError(f"The pattern '{written}' needs {{system}}, {{item}} or both.")
    return pattern
