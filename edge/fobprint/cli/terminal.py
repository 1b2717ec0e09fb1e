"""Output for people and for scripts. Users' text stays text."""

import sys


def plain(text: str) -> str:
    """`text` with control characters spelled out, so that it cannot drive the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def say(line: str) -> None:
    print(plain(line), flush=True)


def warn(message: str) -> None:
    print(f"fobprint: {plain(message)}", file=sys.stderr, flush=True)


def say_json(value: object) -> None:
    import msgspec  # `--help` does without it

    print(msgspec.json.encode(value).decode(), flush=True)
