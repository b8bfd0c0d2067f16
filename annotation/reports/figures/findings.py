"""What ratings show: each measure, with and without the raters who do not count. Needs no database."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from annotation.reports.figures.description import Asked, Description, Scale
from annotation.reports.figures.looks import as_ruled
from annotation.stats.analysis import Analysis, analyze
from annotation.stats.answers import Answers
from annotation.stats.baseline import only_against
from annotation.stats.flags import Agreement, flag_raters
from annotation.stats.pairs import analyze_pairs, pairs_as_systems
from annotation.stats.ranking import Ranking, rank_jointly
from annotation.stats.reliability import Icc, intraclass_correlation, split_half
from annotation.stats.table import RatingTable

if TYPE_CHECKING:
    from annotation.listening.coverage import Coverage
    from annotation.models import ListeningTest


@dataclass(frozen=True)
class Reliability:
    icc: Icc | None
    split_half: float | None


@dataclass(frozen=True)
class Measure:
    """A question, or the mean of several. `everyone` adds excluded and pending raters to `kept`."""

    key: str
    name: str
    description: str
    kept: Analysis
    everyone: Analysis
    kept_ratings: RatingTable
    everyones_ratings: RatingTable

    @cached_property
    def kept_reliability(self) -> Reliability:
        return _reliability(self.kept_ratings)

    @cached_property
    def everyones_reliability(self) -> Reliability:
        same = self.everyone.ratings == self.kept.ratings
        return self.kept_reliability if same else _reliability(self.everyones_ratings)


@dataclass(frozen=True)
class Findings:
    """The first measure is the headline. Only a study's own ratings have a `test` and its `coverage`."""

    about: Description
    measures: list[Measure]
    test: "ListeningTest | None" = None
    coverage: "Coverage | None" = None
    on_shared_items: bool = True

    @property
    def headline(self) -> Measure:
        return self.measures[0]

    @property
    def scale(self) -> Scale:
        return self.about.scale

    @property
    def systems(self) -> list[str]:
        """Those with a mean, best first, and then the rest."""
        rated = self.headline.everyones_ratings.system_names
        return list(dict.fromkeys([*self.headline.kept.systems, *self.about.systems, *rated]))

    @cached_property
    def rankings(self) -> dict[str, Ranking]:
        """By measure, where the answers are about several pairs and there is no baseline."""
        # Its intervals would be a running verdict by another name.
        is_between_looks = self.about.decision and not self.about.decision.stop
        if not self.scale.compares or self.about.baseline or is_between_looks:
            return {}
        return {
            measure.key: rank_jointly(measure.kept_ratings, as_share=self.scale.is_share)
            for measure in self.measures
            if len(measure.kept.differences) > 1
        }

    @cached_property
    def rater_agreement(self) -> dict[str, Agreement]:
        """By name, for the kept raters who share enough clips with others to be judged."""
        ratings = self.headline.kept_ratings
        judged = flag_raters(pairs_as_systems(ratings) if self.scale.compares else ratings)
        names = ratings.rater_names
        return dict(sorted((names[code] if names else str(code), each) for code, each in judged.items()))


def build_findings(answers: Answers, about: Description, *, on_shared_items: bool = True) -> Findings:
    def analysis(ratings: RatingTable) -> Analysis:
        of_all_pairs = analyze_on(about.scale, ratings, on_shared_items=on_shared_items)
        return only_against(about.baseline, of_all_pairs) if about.baseline else of_all_pairs

    def measure(asked: Asked, keys: list[str]) -> Measure:
        kept_ratings = all_ratings = answers.scores(keys, kept_only=True)
        kept = everyone = analysis(kept_ratings)
        if not answers.kept.all():
            all_ratings = answers.scores(keys, kept_only=False)
            everyone = analysis(all_ratings)
        return Measure(asked.key, asked.name, asked.text, kept, everyone, kept_ratings, all_ratings)

    main = [question for question in about.questions if question.key in about.headline]
    rest = [question for question in about.questions if question.key not in about.headline]
    measures = [measure(question, [question.key]) for question in [*main, *rest]]
    if len(main) > 1:
        names = " and ".join(question.name.lower() for question in main)
        mean = Asked(
            about.scale.kind, about.scale.name, f"The mean of {names}, one value for each rater and clip."
        )
        measures.insert(0, measure(mean, [question.key for question in main]))
    if about.decision:
        measures = [
            replace(
                each,
                kept=as_ruled(each.kept, None if place else about.decision),
                everyone=as_ruled(each.everyone, None),
            )
            for place, each in enumerate(measures)
        ]
    return Findings(about, measures, on_shared_items=on_shared_items)


def analyze_on(scale: Scale, ratings: RatingTable, *, on_shared_items: bool = True) -> Analysis:
    """The analysis that suits this scale."""
    if scale.compares:
        return analyze_pairs(ratings, as_share=scale.is_share)
    return analyze(ratings, on_shared_items=on_shared_items)


def _reliability(ratings: RatingTable) -> Reliability:
    if ratings.versus is not None:
        return Reliability(intraclass_correlation(pairs_as_systems(ratings)), None)
    return Reliability(intraclass_correlation(ratings), split_half(ratings))
