"""A comparison's report."""

import json
import re
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from analysis.errors import InputError
from analysis.phrases import sentence
from analysis.progress import Advance
from analysis.report import build, cells, exports, folder, layout, page, shelf
from analysis.report.figures import Figures
from analysis.report.kernel import Kernel
from analysis.report.notebooks import COMPARE, Notebook
from analysis.resources import NOTEBOOKS
from analysis.sections.compare.exhibits import TONES
from analysis.sections.compare.words import grounds
from analysis.store.place import scratch_folder
from analysis.workbook.compare import ComparisonView, folder_and_group, hand_over

_LONGEST_LABEL = 30


def build_comparison(
    view: ComparisonView, parameters: Mapping[str, Any], out: Path, advance: Advance
) -> tuple[Path, list[str]]:
    """Write `out/compare-A-vs-B/`. Returns its page, and a sentence for each part that failed."""
    ends = view.comparison.pair.sides
    name = "compare-{}-vs-{}".format(*(re.sub(r"[^\w.]+", "-", end.label)[-_LONGEST_LABEL:] for end in ends))
    folders = [folder_and_group(given)[0] for given in (*parameters["baseline"], parameters["session"])]
    label = shelf.label_for(out, folders, [side.label for side in view.comparison.sides])
    target = out / shelf.name_for(label, [name], shelf.labels_in(out))
    folder.check_replaceable(target)
    notebook, made = Notebook(COMPARE, NOTEBOOKS / f"{COMPARE}.ipynb", own=False), exports.Exports()
    try:
        with Kernel() as kernel, scratch_folder() as scratch:
            advance(0.1, "Drawing the figures")
            exports.add_chapter(view, made)
            figures = Figures(made.plots.values(), view._source)
            figures.draw()
            made.add(figures)
            advance(0.5, "Running the compare notebook")
            run = kernel.run(notebook.read(), parameters, hand_over(view, scratch / "comparison"))
    except OSError as error:
        raise InputError(
            f"Cannot write a temporary file: {error.strerror or error}. Set TMPDIR to a folder that you can write to."
        ) from error
    claims = layout.as_written(cells.blocks(run.notebook))
    stopped = run.error and cells.without_paths(run.error)
    section = layout.Section("compare", "Comparison", "What changed", claims, stopped)
    failures = [*build.failures_in([section]), *made.failures]
    files = made.files | build.notebook_files({notebook: run})
    verdict = {"tone": TONES[view.verdict], "grounds": sentence(grounds(view.comparison))}
    context = {"view": view, "section": section, "failures": failures, **verdict}
    files["index.html"] = page.render("compare.html", files=files, version=version("loadbook"), **context).encode()
    plots = [plot for plot in made.plots.values() if f"figures/{plot.name}.png" in files]
    files[folder.DRAFT] = page.render("compare.md", files=files, plots=plots, **context).encode()
    files["result.json"] = (json.dumps(view.document, indent=2, allow_nan=False) + "\n").encode()
    notices = folder.publish(target, files, label._replace(title=f"Comparison of {view.words.title}"))
    shelf.link_up(out)
    return shelf.page_of(target), [*failures, *notices]
