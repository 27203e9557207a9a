import json
import re

import jsonschema
import pytest
import typer
import yaml
from support.pages import MANUAL, PAGES, ROOT, blocks, follow, is_as_shown

from fullcount.monitoring.alerts.condition import Trouble
from fullcount.project.json_schema import json_schema
from fullcount.project.reference import reference
from fullcount_cli.main import make_app

# What `make test-manual` cannot run: installing, the demo and the tests, which .ci/run does; and the benchmarks.
RUN_ELSEWHERE = r"pip install \..*|make (demo|test)|python benchmarks/.*"
COMMANDS = typer.main.get_command(make_app()).commands


def test_the_page_of_settings_is_what_the_models_give():
    assert (ROOT / "docs/settings.md").read_text() == reference(), "run `make settings`"


def test_every_setting_has_a_description_for_editors_and_a_place_in_the_manual():
    schema = json_schema()
    sections = {name: one for name, one in (schema["$defs"] | {"": schema}).items() if "properties" in one}
    page = reference()

    for name, section in sections.items():
        for setting, about in section["properties"].items():
            assert about.get("description", "").endswith("."), f"{name}.{setting} needs a sentence"
            assert about["description"] in page or setting == "equal"


def test_the_editors_schema_takes_every_example_and_marks_a_typo(project):
    validator = jsonschema.Draft202012Validator(json.loads(project.call("schema").out))
    examples = [
        block
        for page in PAGES
        for block in re.findall(
            r"```yaml\n(?:#[^\n]*\n)?((?:feeds|datasets|models|reports|exports|effects):.*?)```", page.read_text(), re.S
        )
    ]

    for text in [*examples, *(path.read_text() for path in ROOT.glob("examples/*/fullcount.yaml"))]:
        validator.validate(yaml.safe_load(text))
    assert not validator.is_valid({"feeds": {"orders": {"evry": "day"}}})
    assert not validator.is_valid({"feeds": {"orders": {"every": "daily"}}})


def test_every_kind_of_alert_is_listed_and_has_a_section_in_the_runbook():
    assert set(re.findall(r"^## (\w+)", (ROOT / "docs/runbook.md").read_text(), re.M)) == set(Trouble)
    assert set(re.findall(r"^\| `(\w+)`", (ROOT / "docs/alerts.md").read_text(), re.M)) == set(Trouble)


def test_following_a_page_notices_output_that_is_cut_off_and_a_wrong_exit_status(tmp_path):
    page = "```console\n$ echo It has 5 rows\nIt has\n$ false  # exits with 1\n$ false\n```"
    followed = follow(page, tmp_path)
    step, printed = next(followed)

    assert not is_as_shown(step.shown, printed) and is_as_shown("It has ...", printed)
    next(followed)
    with pytest.raises(AssertionError, match="`false` exited with 1"):
        next(followed)


def test_the_reference_names_every_command():
    listed = set(re.findall(r"`(\w+)", (ROOT / "docs/cli.md").read_text()))

    assert COMMANDS.keys() - listed == set()


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_a_page_has_no_block_of_commands_that_nothing_runs(page):
    for kind, body in blocks(page.read_text()):
        lines = [line.partition("#")[0].strip() for line in body.splitlines()]
        if kind == "sh":
            assert [line for line in lines if not re.fullmatch(RUN_ELSEWHERE, line)] == [], "use a `bash` block"
        elif kind not in ("bash", "console"):
            assert kind in ("yaml", "json", "python", "text", "mermaid", "nginx"), f"what runs this?\n{body}"
            assert not any(re.match(r"\$ |(fullcount|make|pip|python) \w", line) for line in lines), body


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: str(page.relative_to(ROOT)))
def test_each_command_option_and_link_on_a_page_exists(page):
    text = page.read_text()

    for name, rest in re.findall(
        r"(?:^|`|\$ )fullcount ([a-z]+)\b([^`\n]*)", "\n".join(re.findall("```.*?```|`[^`]+`", text, re.S)), re.M
    ):
        command = COMMANDS[name]
        known = {
            option
            for each in (command, *getattr(command, "commands", {}).values())
            for p in each.params
            for option in p.opts
        }
        assert set(re.findall(r"(?<= )--[a-z-]+", rest)) - {"--help"} <= known, f"fullcount {name}{rest}"
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings], f"{file}#{anchor}"
