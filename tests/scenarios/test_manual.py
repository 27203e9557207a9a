"""Each page's commands, run as they are written. `make test-manual` runs these."""

import pytest
from support.pages import PAGES, ROOT, follow, is_as_shown, steps

pytestmark = pytest.mark.manual


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(steps(page.read_text()))], ids=lambda page: str(page.relative_to(ROOT))
)
def test_a_pages_commands_exit_and_print_as_it_shows(page, tmp_path):
    for step, printed in follow(page.read_text(), tmp_path):
        assert not step.shown or is_as_shown(step.shown, printed), f"`{step.command}` printed:\n{printed}"
