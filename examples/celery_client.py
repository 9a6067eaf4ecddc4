"""One board through a stock Celery client, with nothing of sudokuq installed."""

import os

from celery import Celery

url = os.environ.get("SUDOKUQ_REDIS_URL", "redis://localhost:6379/0")
queue = os.environ.get("SUDOKUQ_NAMESPACE", "sudokuq")

with Celery(broker=url, backend=url) as app:
    print(app.send_task("sudokuq.validate", ["44" + "." * 79], queue=queue).get(timeout=30))
