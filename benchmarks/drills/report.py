class Report:
    """Prints each finding as it is made."""

    def __init__(self) -> None:
        self.failed: list[str] = []

    def heading(self, text: str) -> None:
        print(f"\n{text}", flush=True)

    def check(self, what: str, holds: bool, detail: str = "") -> None:
        print(f"  {'ok' if holds else 'FAILED':<8}{what}{detail and f': {detail}'}", flush=True)
        if not holds:
            self.failed.append(what)
