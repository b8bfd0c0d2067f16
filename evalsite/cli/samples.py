"""`earwitness samples`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from autometrics.storing import whole_folder
from evalsite.startup import start_django

_Texts = list[str] | None


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


def samples(
    study: Annotated[str, typer.Argument(help="The study's name.")],
    out: Annotated[Path, _option("DIR", "A new or empty folder for the page and its audio.")],
    items: Annotated[int, _option("N", "How many items to draw at random from each test set.")] = 10,
    seed: Annotated[int, _option("N", "The seed of the draw. The page states it.")] = 1,
    item: Annotated[_Texts, _option("ID", "Show this item instead of a draw. Repeat it.")] = None,
    systems: Annotated[str, _option("NAMES", "The systems, in order, with commas. By default, all.")] = "",
    sets: Annotated[_Texts, _option("NAME", "Only this test set. Repeat it.", "--set")] = None,
    rename: Annotated[
        _Texts, _option("OLD=NEW", "The name to show for a system or a set. Repeat it.")
    ] = None,
    title: Annotated[str, _option("TEXT", "The page's title. By default, the study's name.")] = "",
    table: Annotated[bool, typer.Option("--table", help="Add the table of results.")] = False,
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="For blind review: leave out every name that you do not give.")
    ] = False,
) -> None:
    """Write a web page of audio samples for a paper: a row for each item, and a player for each system."""
    start_django()
    from annotation.pages.samples import SampleOptions, SamplePage
    from annotation.results.paper_layout import renames_from
    from annotation.studies.lifecycle import get_study

    options = SampleOptions(
        items=items,
        seed=seed,
        item=item or (),
        systems=[name.strip() for name in systems.split(",") if name.strip()],
        sets=sets or (),
        rename=renames_from(rename or ()),
        title=title,
        table=table,
        anonymous=anonymous,
    )
    page = SamplePage(get_study(study), options)
    with whole_folder(out) as folder:
        (folder / "audio").mkdir()
        for path, content in page.files():
            (folder / path).write_bytes(content)
    typer.echo(f"Wrote {out / 'index.html'}. Items: {len(page.items):,}. Systems: {len(page.systems):,}.")
    if anonymous:
        for name, shown in page.names.items():
            typer.echo(f"  {name} is shown as {shown}")
        typer.echo("Use --rename OLD=NEW to show other names. Check that no text or voice gives you away.")
