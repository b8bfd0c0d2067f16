"""From a model to its scores, with no server: `earwitness synth` and `earwitness score`."""

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from autometrics.errors import InputError
from autometrics.options import BatchOptions, ModelOptions, Options
from evalsite.cli import flags
from evalsite.cli.output import (
    Trouble,
    check_json_out,
    counted,
    exit_if_stopped,
    on_standard_error,
    print_failures,
    progress,
    show,
    warning,
    watching,
    write_whole,
)

if TYPE_CHECKING:
    from annotation.results.scored import ScoredResult
    from autometrics.scoring.batch import BatchScores
    from autometrics.scoring.tables import Table

_METRICS_HELP = (
    "Any of cer, wer, mer, pinyin, ss, ss_worst, speaker_accuracy, cpwer, judge, audio_judge, "
    "instruction_following, utmos, audiobox_ce, audiobox_cu, audiobox_pc, audiobox_pq, dnsmos, duration, "
    "speaking_rate, loudness, clipping, ttfa, rtf, stalls, with commas. By default cer and wer; "
    "also mer for Mandarin with English in it, the speaker metrics for dialogues, and the times that "
    "synth recorded."
)


@flags.takes(*flags.ALL, *flags.FOR_READING)
def score(
    batch: flags.BatchPath = None,
    metrics: Annotated[str | None, typer.Option(help=_METRICS_HELP)] = None,
    out: Annotated[
        Path | None, typer.Option(help="Also write the JSON here, for `earwitness import`.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every output's scores.")] = False,
    shard: Annotated[
        str,
        typer.Option(metavar="K/N", help="Score only the Kth of N even shares of the items, such as 2/8."),
    ] = "",
    all_gpus: Annotated[bool, typer.Option("--all-gpus", help="Use every GPU, not only the first.")] = False,
    options: Options = flags.DEFAULTS,
    reading: BatchOptions = flags.AS_LAID_OUT,
) -> None:
    """Compute automatic metrics for a batch. Exits 1 if any output is missing or could not be scored."""
    scores, results, written = run_scoring(
        batch, metrics, options, reading, out=out, as_json=as_json, shard=shard, all_gpus=all_gpus
    )
    if as_json:
        print(written)
    else:
        show(score_parts(results))
    on_standard_error(*closing_remarks(scores))
    if any(each.missing or each.failed for result in results for each in result.estimates.values()):
        raise typer.Exit(1)


def run_scoring(
    batch: Path | None,
    metrics: str | None,
    options: Options,
    reading: BatchOptions,
    *,
    out: Path | None,
    as_json: bool,
    shard: str = "",
    all_gpus: bool = False,
    tell: Callable[[str], None] = on_standard_error,
) -> tuple["BatchScores", list["ScoredResult"], str]:
    """All of the command but its printing, for `earwitness.score` too. Gives the JSON if it is wanted."""
    from annotation.results.figures import batch_as_dict
    from annotation.results.joining import results_of
    from annotation.results.sources import from_batch
    from autometrics.cache import Cache
    from autometrics.metrics import find_metrics
    from autometrics.reading.batches.reading import open_batch
    from autometrics.scoring.batch import check_choices, default_metrics, score_batch, warn_of_poor_audio
    from autometrics.scoring.shards import describe_shard, fill_cache_on_all_gpus, parse_shard, take_shard
    from autometrics.toolkit import Toolkit

    share = parse_shard(shard) if shard else None
    chosen = [] if metrics is None else find_metrics(metrics.replace(" ", ",").split(","))
    if out:
        check_json_out(out, batch, *(Path(table).expanduser() for table in reading.table))
    # Whoever runs a command owns the machine's files, so links and absolute paths are followed.
    with open_batch(batch, reading, may_leave=True) as opened:
        for line in opened.read_as:
            tell(line)
        if opened.errors or not opened.systems:
            raise InputError("\n".join(map(str, opened.errors or opened.problems)))
        chosen = chosen or default_metrics(opened)
        check_choices(opened, chosen, options)
        own = take_shard(opened, *share) if share else opened
        if share:
            tell(f"Shard {share[0]} of {share[1]} has {len(own.items):,} of the {len(opened.items):,} items.")
        warn_of_poor_audio(own)
        for problem in own.problems:
            tell(warning(problem))
        if all_gpus:
            with progress("Scoring on all GPUs") as advance:
                fill_cache_on_all_gpus(own, chosen, options, advance)
        with progress("Scoring") as advance:
            scores = score_batch(own, chosen, Toolkit(Cache(), options), advance)
        results, written = results_of(from_batch(scores)).scored, ""
        if out or as_json:
            of_shard = {"shard": describe_shard(opened, chosen, *share).model_dump()} if share else {}
            written = json.dumps(batch_as_dict(scores, results) | of_shard, indent=2, ensure_ascii=False)
    if out:
        write_whole(out, [written, "\n"], tell)
    return scores, results, written


def score_parts(results: list["ScoredResult"]) -> list["str | Table"]:
    from annotation.results.result import caveat_lines
    from annotation.results.wording.metric_tables import metric_table

    return [*map(metric_table, results), "\n".join(caveat_lines(results))]


def closing_remarks(scores: "BatchScores") -> Iterator[str]:
    from autometrics.text.markup import markup_note

    for by_language in scores.recipes.values():
        yield from (warning(recipe.warning) for recipe in by_language.values() if recipe.warning)
    if note := markup_note(scores.with_markup, kept=scores.keep_markup):
        yield note if scores.keep_markup else f"{note} --keep-markup leaves it in."
    for file, reason in scores.failures():
        if reason not in scores.problems:
            yield Trouble(f"Failed: {file}: {reason}")
    for problem in scores.problems:
        yield Trouble(f"Error: {problem}")


@flags.takes(*flags.FOR_SYNTH, *flags.FOR_A_LIST)
def synth(
    test_list: Annotated[Path, typer.Argument(metavar="LIST", help="The texts, as `import` reads them.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The batch to make or add to. It resumes.")],
    as_json: flags.AsJson = False,
    model: ModelOptions = flags.NO_MODEL,
    reading: BatchOptions = flags.AS_LAID_OUT,
) -> None:
    """Speak a test list with a model, and time it. Exits 1 if any output failed."""
    from autometrics.calling.synthesis import synthesise

    with watching("Speaking") as watcher:
        figures = synthesise(test_list, out, model, reading, watcher)
    print(json.dumps(figures, indent=2, ensure_ascii=False) if as_json else summary(figures))
    print_failures(figures["failures"], figures["problems"])
    exit_if_stopped(figures, or_failed=True)


def summary(figures: Mapping[str, Any]) -> str:
    counts = counted(figures, "collected", "kept", "failed", "not_sent")
    lines = [f"{figures['system']}: {counts}, in {figures['folder']}."]
    for key, name, unit in ("ttfa", "Time to first audio", " s"), ("rtf", "Real-time factor", ""):
        if (times := figures[key])["p50"] is not None:
            median, slow = (f"{times[each]:.3f}{unit}" for each in ("p50", "p95"))
            lines.append(f"{name}: median {median}, 95th percentile {slow}.")
    if figures["stalled"]:
        lines.append(f"A listener would hear a stall in {figures['stalled']:,} of the outputs.")
    return "\n".join(lines)
