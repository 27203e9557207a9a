"""The Celery application that `fullcount serve worker` runs: Dagster's own tasks, on the project's broker."""

import os

from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_execute_job_task

from orchestration_assets.runtime.home import BROKER_VARIABLE

app = make_app({"broker": os.environ[BROKER_VARIABLE], "backend": os.environ[BROKER_VARIABLE]})
app.conf.update(
    # A worker that dies must not take with it runs that it had only reserved.
    worker_disable_prefetch=True,
    worker_prefetch_multiplier=1,
    # A process keeps the definitions that it has loaded, so each run gets a new one.
    worker_max_tasks_per_child=1,
    broker_connection_retry_on_startup=True,
)
create_execute_job_task(app)
