class SlowDownError(Exception):
    """The sender is over its rate or its share, and may try again after so many seconds."""

    # Exporters have about ten seconds for all their attempts, and drop a batch told to wait longer.
    def __init__(self, message: str, *, seconds: int = 1) -> None:
        super().__init__(message)
        self.seconds = seconds
