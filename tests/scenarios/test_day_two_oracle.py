from support.day_two import play


def test_after_any_ordinary_operations_what_is_served_equals_a_naive_recomputation():
    done, failures = play(range(6))

    assert not failures, failures[0]
    assert done["archive"] and done["edit"] and done["correct"]
