import re
import shlex
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fullcount.errors import UsageError
from fullcount_cli.output import START, say

if TYPE_CHECKING:
    from fullcount.project.reading import Reading
    from fullcount.sources.inference.proposal import Proposal
    from fullcount.sources.readers.rows import Tally

PANEL = START
_MOST_PROBLEMS, _MOST_EXAMPLES = 10, 10


def command(
    project: Annotated[Path, typer.Argument(metavar="DIR", help="The project's folder. It is made if need be.")],
    source: Annotated[
        str, typer.Option("--from", metavar="FOLDER", help="Where the files arrive and stay; or a database's URL.")
    ],
    name: Annotated[str, typer.Option(metavar="FEED", help="The feed's name, which is also its table's.")],
    table: Annotated[str | None, typer.Option(help="Of a database, like sales.orders. Default: FEED.")] = None,
    files: Annotated[
        str | None, typer.Option(metavar="PATTERN", help="The files to take inside FOLDER. Default: worked out.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="Of text files. Default: detected.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="SETTING=VALUE", help="How the files are read, like header_line=0. Repeatable."),
    ] = None,
) -> None:
    """Write a project for a folder's files or a database's table. Cadence, columns and types are worked out."""
    from pydantic import ValidationError

    from fullcount.project.file_pattern import escaped
    from fullcount.project.loader import FILE_NAME
    from fullcount.project.settings import Settings
    from fullcount.sources.inference.project_file import project_text
    from fullcount.sources.inference.proposal import propose

    root, folder, now = project.expanduser().resolve(), Path(source).expanduser().resolve(), datetime.now(UTC)
    file = root / FILE_NAME
    if root.exists() and not root.is_dir():
        raise UsageError(f"{project} is a file. Name a folder for the project.")
    if file.exists() or file.is_symlink():
        raise UsageError(f"{project} already has a {FILE_NAME}, which init never replaces. Name another folder.")
    try:
        Settings.model_validate({"name": name, "feeds": {name: {"files": "*", "columns": {"any": "text"}}}})
        given = _given(settings or [], encoding)
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(str(first.get("ctx", {}).get("error") or f"`{first['loc'][0]}`: {first['msg']}.")) from None

    if "://" in source or source.startswith("${"):
        _from_a_table(project, root, source, table or name, name)
        return
    if table:
        raise UsageError("`--table` needs a database's URL after `--from`, like postgresql://user@host/shop.")
    proposal = propose(folder, name, now, files, given)
    # Files inside the project move with it.
    location = escaped(str(folder.relative_to(root) if folder.is_relative_to(root) else folder))
    location = "" if location == "." else re.sub("^~", "?", location.rstrip("/") + "/")
    _write(root, project_text(proposal, root.name or name, name, location, now))
    _report(proposal, name, project / FILE_NAME)
    say(f"\nNext: cd {shlex.quote(str(project))} && fullcount run")


def _from_a_table(project: Path, root: Path, source: str, table: str, name: str) -> None:
    from fullcount.outside.databases import SQLITE, family_of, url_of
    from fullcount.outside.remote import is_remote
    from fullcount.project.loader import FILE_NAME
    from fullcount.secrecy import without_secrets
    from fullcount.sources.inference.project_file import table_project_text
    from fullcount.sources.inference.table import feed_of_table
    from fullcount.wording import counted

    if is_remote(source) or source.startswith("s3://"):
        raise UsageError("init reads only folders of this machine. Copy some files here, and then edit `files`.")
    url, variable = url_of(source, Path.cwd()), f"{name.upper()}_DATABASE"
    settings = feed_of_table(url, table)
    may_be_secret = "${" not in source and (url.password or (url.query and without_secrets(source) != source))
    if family_of(url) == SQLITE and "${" not in source and (file := Path(url.database or "")).is_absolute():
        source = url.set(database=str(file.relative_to(root) if file.is_relative_to(root) else file)).render_as_string()
    database = f"${{{variable}}}" if may_be_secret else source
    _write(root, table_project_text(root.name or name, name, {"database": database} | settings))
    say(f"Wrote {project / FILE_NAME}, with {counted(len(settings['columns']), 'column')} for {name}.")
    if "every" in settings:
        say(
            f"It is read by the {settings['every']}, by its column {settings['date_column']}, from {settings['start']}."
        )
    else:
        say("No column says of each row when it was made, so the table is read whole. To divide it, set `date_column`.")
    if may_be_secret:
        say(f"The password is not in the file. Put the whole URL in the environment, as {variable}.")
    say(f"\nNext: cd {shlex.quote(str(project))} && fullcount run")


def _write(root: Path, text: str) -> None:
    from fullcount.project.loader import FILE_NAME

    root.mkdir(parents=True, exist_ok=True)
    with (root / FILE_NAME).open("x", encoding="utf-8") as stream:
        stream.write(text)


def _given(settings: list[str], encoding: str | None) -> "Reading":
    import yaml

    from fullcount.project.document import Document
    from fullcount.project.reading import Reading

    given: dict[str, object] = {"encoding": encoding} if encoding else {}
    for setting in settings:
        key, _, value = setting.partition("=")
        if not value:
            raise UsageError(f"`--set {setting}` has no value. Write it like `--set header_line=0`.")
        try:
            given[key] = Document(value).value if value[0] in "[{" and value != "{rows}" else value
        except yaml.YAMLError:
            given[key] = value
    return Reading.model_validate(given)


def _show_skipped(skipped: "Tally") -> None:
    from fullcount.wording import counted, quoted

    if skipped.examples:
        say("\nNot loaded:")
    for reason, examples in skipped.examples.items():
        say(f"  {reason}: {counted(skipped.skipped[reason], 'line')}" if skipped.skipped[reason] else f"  {reason}:")
        # Lines that differ only in their figures are shown once.
        distinct = [*{re.sub(r"[\d.,]+", "", text): (where, text) for where, text in examples[::-1]}.values()][::-1]
        for where, text in distinct[:_MOST_EXAMPLES]:
            say(f"    {where}: {quoted(text, 80)}")
        if len(distinct) > _MOST_EXAMPLES:
            say(f"    and {len(distinct) - _MOST_EXAMPLES:,} more with other words")


def _report(proposal: "Proposal", name: str, file: Path) -> None:
    from fullcount.wording import counted, listed

    delivery = proposal.delivery
    cut = counted(len(delivery.partitions), delivery.calendar.cadence) if delivery.calendar else "one table"
    say(f"Wrote {file}, with {counted(len(proposal.columns), 'column')} for {name}.")
    say(f"It takes {proposal.files}: {counted(len(delivery.paths), 'file')}, {cut}.")
    if proposal.left_out:
        say(f"Not part of it: {listed(proposal.left_out)}. To take other files, give `--files`.")
    for column, choice in proposal.columns.items():
        if choice.question:
            say(f"The column {column} {choice.question}")
    _show_skipped(proposal.skipped)
    if proposal.problems:
        say(f"\nSomething is wrong with {counted(len(proposal.problems), 'file')}:")
        for path in sorted(proposal.problems)[:_MOST_PROBLEMS]:
            problem = proposal.problems[path]
            say(f"  {problem}" if path in problem else f"  {path}: {problem}")
        if len(proposal.problems) > _MOST_PROBLEMS:
            say(f"  Also {listed(sorted(proposal.problems)[_MOST_PROBLEMS:], 20)}.")
