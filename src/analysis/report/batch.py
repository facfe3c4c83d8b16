"""Reports on many sessions, on any `concurrent.futures` executor."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing import get_context, parent_process
from pathlib import Path
from threading import Lock, Thread, get_ident
from typing import Any, TypeVar

from analysis.errors import InputError
from analysis.progress import Advance
from analysis.report import Request, build_report, notebooks, shelf
from analysis.report.batch_stamp import Summary, inputs_of, summary_of
from analysis.report.folder import DRAFT, check_replaceable
from analysis.report.ledger import Ledger
from analysis.sections.assessment import assess
from analysis.session import read_session
from analysis.session.folder_names import distinct_names, session_name
from analysis.store.atomic import check_writable
from analysis.store.derived import tables_are_current
from analysis.store.place import DERIVED

_CONNECT_S = 10
_ONE_AT_A_TIME = Lock()
"""In each process: a Dask worker may have several threads, and matplotlib's style is global."""
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Entry:
    """What became of one session. Without a `summary` it has no report, and `failures` says why."""

    name: str
    summary: Summary | None
    failures: tuple[str, ...] = ()
    skipped: bool = False
    bad_input: bool = False
    notices: tuple[str, ...] = ()
    session: str = ""
    """Its path from the reports' folder."""


def requests_for(sessions: Sequence[Path], like: Request) -> list[Request]:
    """A request for each distinct folder, under a name of its own. Paths are absolute, for workers elsewhere."""
    names = distinct_names(sessions, reserved=("index.html", shelf.INDEX_FOLDER))
    like = replace(
        like,
        out=like.out.absolute(),
        manifest_file=like.manifest_file and like.manifest_file.absolute(),
        notebooks=tuple(path.absolute() for path in like.notebooks),
    )
    taken = shelf.labels_in(like.out)

    def name(path: Path) -> str:
        wished = [names[path], f"{session_name(path.parent)}-{session_name(path)}"]
        return shelf.name_for(shelf.label_for(like.out, [path]), wished, taken)

    return [replace(like, session=path, name=name(path)) for path in dict.fromkeys(map(Path.resolve, sessions))]


def refresh(request: Request, *, force: bool = False, advance: Advance | None = None) -> Entry:
    """Build one report, unless a whole one from the same inputs is there. Bad input raises InputError."""
    name = request.name or session_name(request.session)
    folder = request.out / name
    # The user's own notebook may read any file, so nothing shows that its report would be the same.
    if not (force or request.notebooks) and (made_from := Ledger(folder).made_from(editable=[DRAFT])):
        check_replaceable(folder)
        assessment = assess(read_session(request.session, request.manifest_file, request.settings))
        if made_from == inputs_of(assessment, notebooks.choose(request.notebooks)):
            if not tables_are_current(DERIVED / name, assessment.session.digest):
                from analysis.workbook import opening, pointing

                opening.read(pointing.Address(request.session, request.manifest_file, request.settings), name)
            return Entry(name, summary_of(assessment), skipped=True)
    check_writable(request.out)
    outcome = build_report(request, advance)
    return Entry(name, outcome.summary, outcome.failures, notices=outcome.notices)


def run_batch(requests: Sequence[Request], executor: Executor, *, force: bool = False) -> Iterator[Entry]:
    """Each session's entry, as it is finished. No failure of one stops another."""
    futures = {executor.submit(_attempt, request, force): request for request in requests}
    try:
        for future in as_completed(futures):
            request = futures[future]
            try:
                entry = future.result()
            except Exception as error:
                lost = f"Its worker was lost ({type(error).__name__}), perhaps for want of memory. Try it alone."
                entry = Entry(request.name or "", None, (lost,))
            yield replace(entry, session=shelf.label_for(request.out, [request.session]).sessions[0])
    finally:
        for future in futures:
            future.cancel()


def _attempt(request: Request, force: bool) -> Entry:
    try:
        with _ONE_AT_A_TIME:
            return refresh(request, force=force)
    except InputError as error:
        return Entry(request.name or "", None, (str(error),), bad_input=True)
    except Exception as error:
        failure = f"Loadbook failed on it ({type(error).__name__}: {error}). Report on it alone to see where."
        return Entry(request.name or "", None, (failure,))


class ProcessPool(ThreadPoolExecutor):
    """A pool in which a process that dies costs only its own task. ProcessPoolExecutor would fail all the rest.

    Each thread drives one process, which keeps its imports from one session to the next.
    """

    def __init__(self, jobs: int) -> None:
        super().__init__(jobs)
        self._processes: dict[int, Executor] = {}

    def submit(self, task: Callable[..., _Result], /, *arguments: Any, **options: Any) -> Future[_Result]:
        return super().submit(self._in_own_process, partial(task, *arguments, **options))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        super().shutdown(wait, cancel_futures=cancel_futures)
        for process in self._processes.values():
            process.shutdown(wait)

    def _in_own_process(self, task: Callable[[], _Result]) -> _Result:
        thread = get_ident()
        if thread not in self._processes:
            self._processes[thread] = ProcessPoolExecutor(1, get_context("spawn"), _end_with_parent)
        try:
            return self._processes[thread].submit(task).result()
        except BrokenExecutor:
            self._processes.pop(thread).shutdown()
            raise


def _end_with_parent() -> None:
    """A pool's process would otherwise wait for ever once the command is killed."""

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    Thread(target=watch, daemon=True).start()


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    """Dask's executor, which repeats the work of a worker that dies. Workers must see the same paths."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it with `pip install 'loadbook[cluster]'`.") from None
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({type(error).__name__}). Check the address, such as "
            "tcp://HOST:8786, or leave out --scheduler to work on this machine."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * _CONNECT_S)
        except TimeoutError:
            raise InputError(f"The scheduler at {address} has no worker. Start one with `dask worker`.") from None
        yield client.get_executor(pure=False)
