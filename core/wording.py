def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 item`, `5,000 items`."""
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def percentage(share: float) -> str:
    """To three digits, and never rounded to all or none."""
    return f"{min(share * 100, 99.9) if share < 1 else share * 100:.3g}%"
