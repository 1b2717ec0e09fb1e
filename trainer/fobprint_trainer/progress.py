"""Progress on standard error: a bar on a terminal, and one line for each step in a log."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from fobprint.cli.terminal import plain

_T = TypeVar("_T")


@contextmanager
def bar(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function that takes how many steps are done."""
    if not sys.stderr.isatty():
        print(f"{plain(label)}...", file=sys.stderr, flush=True)
        yield lambda done: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(escape(plain(label)), total=total)
        yield lambda done: progress.update(task, completed=done)


def track(items: Sequence[_T], label: str) -> Iterator[_T]:
    with bar(label, len(items)) as show:
        for done, item in enumerate(items):
            show(done)
            yield item
