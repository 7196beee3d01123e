"""Counts, lengths of time and sizes, as a person would say them."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    """As `4.2 s`, `3 min 20 s` or `5 h 31 min`."""
    if round(seconds, 1) < 60:
        return f"{round(seconds, 1):g} s"
    if round(seconds) < 3600:
        return "{} min {} s".format(*divmod(round(seconds), 60))
    return "{:,} h {} min".format(*divmod(round(seconds / 60), 60))


def size(count: int) -> str:
    """Bytes as `12.3 MB`."""
    unit, scale = ("GB", 1e9) if count >= 1e9 else ("MB", 1e6) if count >= 1e6 else ("kB", 1e3)
    return f"{count / scale:.1f} {unit}"
