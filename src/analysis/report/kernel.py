"""Running notebooks through papermill on a kernel of the running interpreter."""

import logging
import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import zmq
from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.client import KernelClient
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync

from analysis.report.imports import import_papermill
from analysis.store.place import scratch_folder

if TYPE_CHECKING:
    from nbformat import NotebookNode

_START_S = 120
_CLEAN_EXITS = (("SystemExit", ""), ("SystemExit", "0"))
_WARM_UP = (
    # What is imported stays, so the collector need not look through it as each notebook's namespace is emptied.
    "import gc; gc.set_threshold(100_000); "
    "from analysis.report.imports import import_jsonschema; import_jsonschema(); "
    "import analysis.workbook, analysis.drawing.interactive; analysis.drawing.interactive.show_offline(); gc.freeze()"
)


class Executed(NamedTuple):
    """A notebook as far as it ran, and why it stopped if it did not finish."""

    notebook: "NotebookNode"
    error: str | None


def with_parameters(notebook: "NotebookNode", parameters: Mapping[str, object]) -> "NotebookNode":
    """The notebook as papermill would run it."""
    papermill = import_papermill()
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    names = {"kernel_name": "python3", "language": "python"}
    prepared: NotebookNode = papermill.execute_notebook(notebook, None, dict(parameters), prepare_only=True, **names)
    return prepared


class _Client(AsyncKernelClient):
    async def wait_for_ready(self, timeout: float | None = None) -> None:
        """Until the kernel's output is heard. Jupyter's own client then waits for silence, 0.2 s for each notebook."""
        while not await self.iopub_channel.msg_ready():
            await self.kernel_info(reply=True, timeout=timeout)


class _Manager(AsyncKernelManager):
    """Starts this interpreter, whatever kernels are registered, and remembers papermill's clients."""

    def __init__(self, **options: Any) -> None:
        super().__init__(client_factory=_Client, **options)
        self.clients: list[KernelClient] = []

    @property
    def kernel_spec(self) -> KernelSpec:
        return KernelSpec(argv=[sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"])

    def client(self, **options: Any) -> Any:
        self.clients.append(super().client(**options))
        return self.clients[-1]


class Kernel:
    """A kernel that starts at once and imports the workbook while its caller does other things.

    Each notebook gets an empty namespace. A kernel that dies is replaced for the next notebook.
    """

    def __init__(self, cwd: Path | None = None) -> None:
        with ExitStack() as stack:
            self._scratch = stack.enter_context(scratch_folder())
            self._cwd = cwd or self._scratch
            self._manager = self._start()
            self._cleanup = stack.pop_all()

    def __enter__(self) -> "Kernel":
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._cleanup.close()

    def run(self, notebook: "NotebookNode", parameters: Mapping[str, object], prelude: str = "") -> Executed:
        """Run `prelude` unseen, then the notebook. A failure is returned, not raised."""
        prepared = with_parameters(notebook, parameters)
        papermill = import_papermill()
        try:
            if not run_sync(self._manager.is_alive)():
                self._stop()
                self._manager = self._start()
            self.run_unseen(f"get_ipython().reset()\n{prelude}")
            # The engine, unlike `execute_notebook`, hands back a notebook that failed part of the way.
            executed = papermill.engines.papermill_engines.execute_notebook_with_engine(
                None, prepared, "python3", km=self._manager, progress_bar=False, start_timeout=_START_S
            )
        except (RuntimeError, OSError) as error:
            return Executed(prepared, f"The kernel stopped ({error}).")
        finally:
            self._hang_up()
        errors = (
            f"{output.ename}: {output.evalue}"
            for cell in executed.cells
            if cell.metadata.papermill.get("exception")
            for output in cell.outputs
            if output.output_type == "error" and (output.ename, output.evalue) not in _CLEAN_EXITS
        )
        return Executed(executed, next(errors, None))

    def run_unseen(self, code: str) -> None:
        """Run code that is no cell of a notebook. A failure raises RuntimeError."""
        try:
            run_sync(self._silently)(code)
        finally:
            self._hang_up()

    def _hang_up(self) -> None:
        while self._manager.clients:
            self._manager.clients.pop().stop_channels()

    async def _silently(self, code: str) -> None:
        client = self._manager.client()
        client.start_channels(iopub=False, stdin=False, hb=False, control=False)
        client.execute(code, silent=True)
        while not await client.shell_channel.socket.poll(500):
            if not await self._manager.is_alive():
                raise RuntimeError("it did not start; check that `python -m ipykernel` works")
        reply = (await client.get_shell_msg())["content"]
        if reply["status"] != "ok":
            raise RuntimeError(f"{reply.get('ename')}: {reply.get('evalue')}")

    def _start(self) -> _Manager:
        scratch = self._scratch
        socket = scratch / "kernel"
        # A socket's path is limited to about a hundred bytes.
        local = os.name == "posix" and zmq.has("ipc") and len(bytes(socket)) < 90
        address = {"transport": "ipc", "ip": str(socket)} if local else {}
        manager = _Manager(connection_file=str(scratch / "kernel.json"), **address)
        run_sync(manager.start_kernel)(
            cwd=str(self._cwd),
            env=os.environ | {"IPYTHONDIR": str(scratch)},
            extra_arguments=["--HistoryManager.enabled=False", f"--IPKernelApp.code_to_run={_WARM_UP}"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        return manager

    def _stop(self) -> None:
        with suppress(RuntimeError, OSError):
            run_sync(self._manager.shutdown_kernel)(now=True)
