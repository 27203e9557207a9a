from support.projects import daily_feed, days

DAYS = days(2)


def test_executing_checks_applies_todays_rules_to_what_is_published_and_does_nothing_else(project, team):
    def declare(most):
        columns = {"id": "text", "n": {"type": "integer", "max": most}}
        checks = {"is_small": {"sql": f"FROM orders WHERE n > {most}", "severity": "warn"}}
        totals = {"sql": "SELECT count(*) AS n FROM orders", "inputs": ["orders"]}
        project.declare(
            feeds={"orders": daily_feed(end=DAYS[-1], columns=columns, checks=checks)}, datasets={"totals": totals}
        )

    declare(most=9)
    project.deliver(DAYS[0], 2)
    project.deliver(DAYS[1], 5)
    team.materialize()
    project.deliver(DAYS[0], 7)
    before = project.attempts("orders"), team.announced("orders")
    assert team.execute_checks("orders").success

    declare(most=3)
    result = team.execute_checks("orders")

    failed = {(one.check_name, one.partition) for one in result.get_asset_check_evaluations() if not one.passed}
    assert {partition for _, partition in failed} == {DAYS[1], None}
    assert not result.success
    assert "above the maximum of 3" in team.headline("orders", "schema").description
    assert (project.attempts("orders"), team.announced("orders")) == before


def test_executing_checks_finds_a_damaged_table(project, team):
    project.declare(feeds={"orders": daily_feed(end=DAYS[0])})
    project.deliver(DAYS[0], 2)
    project.build()
    (project.root / ".fullcount/store" / project.attempts("orders")[0].result.artifact.name).unlink()

    assert not team.execute_checks("orders").success
    assert "missing or damaged" in team.headline("orders", "schema").description
