"""`loadbook lab`, and the notebooks in real JupyterLab and under plain papermill."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import psutil
import pytest
from support import LAB_ORDERS, ONE_SPREADSHEET, ROOT

from analysis.report import notebooks
from analysis.resources import NOTEBOOKS

WORKBOOKS = Path("workbooks")
OWN_CHART = "import altair as alt\nalt.Chart(book.runs, title='Mine').mark_point().encode(x='hold_ms', y='dropped')"


def copy_for(session, *settings):
    return notebooks.editable_copy(WORKBOOKS, notebooks.parameters(session, None, settings))


def test_edits_are_kept_and_a_deleted_notebook_comes_back():
    folder = copy_for(LAB_ORDERS)
    (folder / "pool.ipynb").write_text("edited")
    (folder / "disk.ipynb").unlink()
    assert copy_for(LAB_ORDERS) == folder
    assert (folder / "pool.ipynb").read_text() == "edited" and (folder / "disk.ipynb").exists()


def test_notebooks_are_kept_without_outputs():
    cells = [cell for path in NOTEBOOKS.glob("*.ipynb") for cell in json.loads(path.read_bytes())["cells"]]
    assert cells and not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


@pytest.mark.parametrize("parameter", ["session", "sesion"])
@pytest.mark.slow
def test_plain_papermill_runs_a_notebook_alone_and_stops_at_a_misspelt_parameter(parameter):
    command = [
        sys.executable,
        "-m",
        "papermill",
        NOTEBOOKS / "disk.ipynb",
        "out.ipynb",
        "-p",
        parameter,
        ONE_SPREADSHEET,
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    if parameter == "session":
        assert done.returncode == 0 and "13,512 bytes" in Path("out.ipynb").read_text(encoding="utf-8")
    else:
        assert done.returncode and "no parameter 'sesion'. Did you mean 'session'?" in done.stderr


@pytest.fixture
def lab(tmp_path):
    """The address of the JupyterLab that `loadbook lab` starts, with the user's own cells in the pool chapter."""
    path = copy_for(ONE_SPREADSHEET) / "pool.ipynb"
    notebook = nbformat.read(path, 4)
    notebook.cells += map(nbformat.v4.new_code_cell, ["book.disk.what_if(runs=12)", "book.pool?", OWN_CHART])
    nbformat.write(notebook, path)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = {"ip": "127.0.0.1", "port_retries": 0}
    offline = {"expose_app_in_browser": True, "news_url": None, "extension_manager": "readonly"}
    offline["check_for_updates_class"] = "jupyterlab.NeverCheckForUpdate"
    (tmp_path / "jupyter_server_config.json").write_text(json.dumps({"ServerApp": server, "LabApp": offline}))
    private = dict.fromkeys(["JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"], str(tmp_path))
    with (tmp_path / "log").open("wb") as log:
        command = [
            sys.executable,
            "-m",
            "analysis",
            "lab",
            ONE_SPREADSHEET,
            f"--port={port}",
            "--no-browser",
            "--allow-root",
        ]
        process = psutil.Popen(command, env=os.environ | private | {"JUPYTER_TOKEN": "test"}, stderr=log)
    try:
        while not re.search("is running at", said := (tmp_path / "log").read_text(encoding="utf-8")):
            assert process.poll() is None, said
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.terminate()
        process.wait(60)


@pytest.mark.slow
def test_jupyterlab_draws_our_charts_and_the_users_with_no_network(lab, visit):
    page = visit(f"{lab}/lab/tree/pool.ipynb?token=test", allowed=lab, viewport={"width": 1300, "height": 4000})
    page.set_default_timeout(120_000)
    page.get_by_text(re.compile(r"\| Idle")).wait_for()
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    page.wait_for_function("document.querySelectorAll('.vega-embed canvas, .vega-embed > svg').length == 3")
    shown = page.inner_text(".jp-Notebook")
    assert "fell short when hold time exceeded 28.0 ms" in shown
    assert "a pool of 12 would meet demand in 7 of 7 runs" in shown
    assert "a session of 12 full runs needs 1.75 GiB" in shown
    assert re.search(r"pool_size +connections, over all replicas", shown)
    chart = page.locator(".vega-embed canvas, .vega-embed > svg").first
    before = chart.screenshot()
    page.get_by_label("Pool size").fill("14")
    assert chart.screenshot() != before
    assert page.blocked == []
    assert not [said for said in page.complaints if re.search("vega|WARN", said, re.IGNORECASE)]


@pytest.mark.slow
def test_the_manuals_cells_run_in_a_lab_folder(lab, visit):
    shutil.copytree(ROOT / "data/raw", "data/raw")
    manual = "".join(page.read_text(encoding="utf-8") for page in sorted(ROOT.glob("docs/*.md")))
    cells = [*re.findall(r"^```python\n(.*?)^```", manual, re.MULTILINE | re.DOTALL), "print('All', 'done')"]
    kernel = nbformat.read(NOTEBOOKS / "pool.ipynb", 4).metadata
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel)
    nbformat.write(notebook, WORKBOOKS / ONE_SPREADSHEET.name / "manual.ipynb")
    page = visit(f"{lab}/lab/tree/manual.ipynb?token=test", allowed=lab, viewport={"width": 1300, "height": 16000})
    page.set_default_timeout(240_000)
    page.get_by_text(re.compile(r"\| Idle")).wait_for()
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    model = "jupyterapp.shell.currentWidget.model.toJSON()"
    outputs = [output for cell in page.evaluate(model)["cells"] for output in cell["outputs"]]
    assert [output["evalue"] for output in outputs if output["output_type"] == "error"] == []
    assert len(cells) > 3 and outputs[-1]["text"] == "All done\n"
