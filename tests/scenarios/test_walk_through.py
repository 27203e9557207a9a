import pytest
from support.pages import follow
from support.processes import free_port


@pytest.mark.cluster
def test_the_lost_reply_page_runs_as_it_is_written_and_prints_what_it_shows(server_port, tmp_path):
    own = {"5050": str(server_port), "5051": str(free_port()), "/tmp/lost_reply": str(tmp_path / "project")}
    follow("lost-reply.md", own)
