from support.schedules import run_schedules


def test_after_any_schedule_the_alias_is_the_newest_intent_or_a_reported_drift_and_nothing_live_is_deleted(tmp_path):
    seen = run_schedules(tmp_path, [*range(50), 71, 141, 2887, 5918])
    assert len(+seen) == 13, f"some kinds of event never happened: {seen}"
