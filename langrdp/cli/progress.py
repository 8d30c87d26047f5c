"""A progress bar on a terminal, and nothing elsewhere."""

from collections.abc import Iterator
from contextlib import contextmanager

from langrdp.cli.console import err
from langrdp.core.progress import Progress, quietly


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not err.is_terminal:
        yield quietly
        return
    from rich import progress

    with progress.Progress(console=err, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total
        )
