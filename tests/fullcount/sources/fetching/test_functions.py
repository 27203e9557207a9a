import json
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.projects import days

DAYS = days(20)
COLUMNS = {"id": "text", "amount": "integer"}
PAGED = """\
import json, urllib.request

def payments(partition_date):
    url = f"{address}/{partition_date}/0"
    while url:
        page = json.load(urllib.request.urlopen(url))
        yield page["rows"]
        url = page["next"] and address + page["next"]
    return page["total"]
"""


@pytest.fixture
def api(project):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            _, day, page = self.path.split("/")
            server.calls[day] += page == "0"
            if (day, page) in server.lost_replies:
                server.lost_replies.remove((day, page))
                return
            rows = [{"id": f"{day}-{page}-{n}", "amount": n + server.rise, "note": "x"} for n in range(20)]
            is_last = page == "2" or day in server.stops_early
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps({"rows": rows, "total": 60, "next": not is_last and f"/{day}/{int(page) + 1}"}).encode()
            )

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.lost_replies, server.stops_early, server.rise = Counter(), set(), set(), 0
        threading.Thread(target=server.serve_forever, daemon=True).start()
        project.write("sources.py", f"{PAGED}address = 'http://127.0.0.1:{server.server_port}'\n")
        yield server
        server.shutdown()


def declare(project, **settings):
    feed = {"python": "sources.py:payments", "every": "day", "start": DAYS[0], "end": DAYS[-1], "columns": COLUMNS}
    project.declare(feeds={"payments": feed | {"retry": {"backoff": "0s"}} | settings})


def test_each_day_is_fetched_once_whatever_is_edited_that_stored_rows_can_follow(project, api):
    declare(project)
    assert project.build() == {"payments": {"built": 20}}
    project.write("sources.py", (project.root / "sources.py").read_text() + "# tidied\n")
    declare(project, columns={"id": "text", "total": {"type": "integer", "aliases": ["amount"], "min": 0}})
    project.build()
    assert (set(api.calls.values()), project.query("SELECT sum(total) FROM payments")) == ({1}, [(11400,)])

    declare(project, columns=COLUMNS | {"note": "text"})
    project.build()

    assert (set(api.calls.values()), project.query("SELECT count(note) FROM payments")) == ({2}, [(1200,)])


def test_a_lost_reply_is_tried_again_and_a_day_short_of_its_total_is_held_until_it_is_whole(project, api):
    declare(project, end=DAYS[2])
    api.lost_replies.add((DAYS[1], "1"))
    api.stops_early.add(DAYS[0])

    assert project.build() == {"payments": {"built": 2, "held": 1}}
    assert "gave 20 rows, and returned a total of 60" in project.reasons("payments", DAYS[0])

    api.stops_early.clear()
    project.build()
    assert (project.served("payments"), api.calls) == (
        dict.fromkeys(DAYS[:3], 60),
        dict(zip(DAYS, [2, 2, 1], strict=False)),
    )


def test_without_a_total_history_holds_a_short_day_and_what_is_accepted_is_not_fetched_again(project, api):
    project.write("sources.py", (project.root / "sources.py").read_text().replace('page["total"]', ""))
    declare(project)
    api.stops_early.add(DAYS[-1])
    assert project.build() == {"payments": {"built": 19, "held": 1}}

    project.call("accept", "payments", DAYS[-1], "--reason", "a quiet day")
    project.build()

    assert (project.served("payments")[DAYS[-1]], api.calls[DAYS[-1]]) == (20, 1)


def test_recent_days_are_compared_on_request_and_a_retracted_one_stays_out(project, api):
    declare(project, end=DAYS[3], recheck=2)
    project.build()
    project.call("retract", "payments", DAYS[3], "--reason", "test data")
    api.rise = 1

    assert [finding["subject"] for finding in project.json("reconcile")] == [DAYS[2]]
    assert "if it has changed at the source" in project.call("run", "--dry-run").out
    project.build()
    assert project.query("SELECT min(amount) FROM payments GROUP BY _partition ORDER BY _partition") == [
        (0,),
        (0,),
        (1,),
    ]
    project.call("restore", "payments", DAYS[3], "--reason", "it was real")
    project.build()
    assert len(project.served("payments")) == 4


@pytest.mark.parametrize(
    "body",
    [
        "return pd.DataFrame({'ID': ['a', 'b'], 'shop.n': [1, None]})",
        "yield pa.table({'id': ['a'], 'shop.n': [1]}); yield pd.DataFrame({'id': ['b']})",
        "yield {'id': 'a', 'shop': {'n': '1'}}; yield []; yield [{'id': 'b', 'shop': None}]",
        "return [{'id': 'a', 'shop': {'n': 1.0}}, {'id': 'b'}]",
    ],
)
def test_frames_tables_and_dicts_give_the_same_rows(project, body):
    project.write("sources.py", f"import pandas as pd, pyarrow as pa\ndef shops():\n    {body}\n")
    columns = {"id": "text", "n": {"type": "integer", "aliases": ["shop.n"]}}
    project.declare(feeds={"shops": {"python": "sources.py:shops", "columns": columns}})

    assert [project.build(), project.build()] == [{"shops": {"built": 1}}, {"shops": {"reused": 1}}]
    assert project.query("SELECT id, n FROM shops") == [("a", 1), ("b", None)]


@pytest.mark.parametrize(
    ("body", "state", "why"),
    [
        ("yield [{'id': 'a', 'amount': 1.5}]", "held", "'1.5' is not an integer"),
        ("yield [{'id': 'a'}]", "failed", "the source lacks amount"),
        ("yield [('a', 1)]", "failed", "must yield frames, Arrow tables or lists of dicts"),
        ("yield [{'id': 'a', 'amount': 1}]; raise KeyError('next')", "failed", "sources.py line 2: KeyError"),
    ],
)
def test_what_is_wrong_is_said_and_nothing_is_published(project, body, state, why):
    project.write("sources.py", f"def payments():\n    {body}\n")
    declare(project, end=DAYS[0])

    assert project.build() == {"payments": {state: 1}}
    assert why in project.reasons("payments", DAYS[0])


@pytest.mark.cluster
def test_a_dlt_resource_works_as_a_function(project, monkeypatch):
    monkeypatch.setenv("RUNTIME__DLTHUB_TELEMETRY", "false")
    rows = "[{'id': f'{partition} {n}', 'amount': n} for n in range(3)]"
    project.write("sources.py", f"import dlt\n@dlt.resource\ndef payments(partition):\n    yield {rows}\n")
    declare(project)

    project.build()

    assert project.served("payments") == dict.fromkeys(DAYS, 3), project.reasons("payments", DAYS[0])


def test_a_short_day_is_held_when_it_is_asked_for_first_and_no_day_is_fetched_twice(project, api):
    project.write("sources.py", (project.root / "sources.py").read_text().replace('return page["total"]', ""))
    declare(project, recheck=0)
    api.stops_early.add(DAYS[15])

    assert project.build(first=DAYS[15], last=DAYS[15]) == {"payments": {"built": 15, "held": 1}}
    project.build()

    assert {day for day in DAYS if api.calls[day] != 1} == {DAYS[15]}


def test_without_history_only_the_days_that_are_asked_for_are_fetched(project, api):
    declare(project, history=False)

    assert project.build(first=DAYS[15], last=DAYS[15]) == {"payments": {"built": 1}}
    assert set(api.calls) == {DAYS[15]}
