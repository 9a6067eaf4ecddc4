"""What clients do, written once for the sync and the async one.

A flow is a generator. It talks to Redis itself but never sleeps: it yields a `Pause` instead,
and whoever drives it does the waiting. Everything else that it yields is a result.
"""
