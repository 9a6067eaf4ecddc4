"""The Celery worker. `celery -A sudokuq_worker worker` finds its app here."""

__all__: list[str] = []


def __getattr__(name: str) -> object:
    # On demand, so that the health check need not import Celery.
    if name == "app":
        from sudokuq_worker.celery_app import app

        return app
    raise AttributeError(f"module 'sudokuq_worker' has no attribute {name!r}")
