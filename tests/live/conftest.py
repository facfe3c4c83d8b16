import os
import sys

import psutil
import pytest
from support import ROOT

sys.path.append(str(ROOT))  # the demo is part of the checkout, not of the package

from demo.programs import what_is_missing
from demo.stack import running_stack


@pytest.fixture(scope="session")
def stack():
    if missing := what_is_missing():
        (pytest.fail if os.environ.get("LOADBOOK_REQUIRE_LIVE") == "1" else pytest.skip)(missing)
    with running_stack(warm=True) as running:
        yield running
        servers = [psutil.Process(process.pid) for process in running.processes.values()]
    assert not [server for server in servers if server.is_running()]
    assert not running.folder.exists()
