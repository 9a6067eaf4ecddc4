"""The command line, the local stack and the HTTP gateway: thin shells over `sudokuq`."""

__all__: list[str] = []
