"""The commands of docs/collecting.md, as written, against the stack."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import ROOT
from support.sessions import result

pytestmark = pytest.mark.live

PAGE = (ROOT / "docs/collecting.md").read_text(encoding="utf-8")


def commands(pattern):
    """The page's commands that write a file of this name. The stack has no Kubernetes and no Kafka."""
    found = re.findall(rf"`([^`]*> {pattern}[^`]*)`", PAGE)
    return [each.replace("\\|", "|") for each in found if not re.search("kubectl|kafka", each)]


def test_what_they_save_is_all_used_and_gives_every_answer(stack, tmp_path):
    before, (start, end), (k6,) = commands(r"[\w-]+-before"), commands("times"), commands("k6")
    during, (drain,) = commands("(?:processlist|app-gauges)"), commands("outbox")
    script = [
        *before,
        start,
        f"(for _ in 1 2 3; do sleep 1; {'; '.join(during)}; done) &",
        k6,
        end,
        *(each.replace("-before", "-after") for each in before),
        r"printf 'time\tpending\n' > outbox-drain.tsv",
        f"wait; {drain}; sleep 2; {drain}",
        *commands("mysql-variables"),
    ]
    run = tmp_path / "session" / "m1"
    run.mkdir(parents=True)
    shutil.copy(ROOT / "demo/orders.js", run / "script.js")
    (tmp_path / ".my.cnf").write_text(f"[client]\nuser=root\nsocket={stack.folder / 'mysql.sock'}\n")
    k6_folder = Path(stack.k6(20, 5)[0]).parent
    settings = {"SERVICE": stack.service_url, "RATE": "20", "DURATION": "5s", "VUS": "40", "METRICS": stack.metrics_url}
    settings |= {"HOME": str(tmp_path), "MYSQL_PWD": "", "PATH": f"{k6_folder}{os.pathsep}{os.environ['PATH']}"}
    typed = "\n".join(script).replace("/var/lib/mysql", str(stack.database.data))
    subprocess.run(["sh", "-ec", typed], cwd=run, env=stack.environment | settings, check=True, timeout=90)

    document = result(run.parent)
    (m1,) = document["runs"]
    assert [source["path"] for source in document["sources"] if source["use"] != "used"] == ["m1/script.js"]
    assert (m1["verdict"], m1["load"]["planned"], m1["pool"]["hold_source"]) == ("valid", 100, "scrapes")
    assert m1["database"]["commits_per_order"] == pytest.approx(1, rel=0.1)
    assert m1["disk"]["binlog_bytes"] > 0 and m1["gauges"]["gauge_samples"] and m1["drain"]["peak"] is not None
