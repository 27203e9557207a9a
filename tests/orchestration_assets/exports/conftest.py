import pytest
from support.projects import daily_feed, days


@pytest.fixture
def exported(project):
    """Deliver three days, and return a way to declare an export of them."""

    def declare(feed=None, **settings):
        export = {"input": "orders", "retry": {"backoff": "0"}} | settings
        project.declare(feeds={"orders": feed or daily_feed(history=False)}, exports={"out": export})

    for day in days(3):
        project.deliver(day, 5)
    return declare
