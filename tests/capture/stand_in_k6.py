"""Stands in for k6 where a test needs an exact result. The live tests run the real one.

Each call plays the next of its arguments: a number of dropped iterations out of 100, or a mishap.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

calls = Path("k6-calls")
with calls.open("a") as log:
    log.write(f"{os.getpid()}\n")
plays = [argument for argument in sys.argv[1:] if not argument.startswith("--")]
play = plays[min(len(calls.read_text().split()), len(plays)) - 1]
if play == "-":
    play = sys.stdin.read()


def finish(dropped, done, exit_code):
    metrics = {
        "iterations": {"count": done, "rate": done},
        "dropped_iterations": {"count": dropped, "rate": dropped},
    }
    summary = {"root_group": {}, "metrics": metrics, "setup_data": {"token": "from-setup"}}
    own = [flag.partition("=")[2] for flag in sys.argv if flag.startswith("--summary-export=")]
    Path(own[0] if own else os.environ["K6_SUMMARY_EXPORT"]).write_text(json.dumps(summary))
    sys.exit(exit_code)


if play == "crash":
    print("SyntaxError: unexpected token", file=sys.stderr)
    sys.exit(107)
if play == "gossip":
    print(*(f"{name}={value}" for name, value in os.environ.items() if "LOADBOOK" in name or "MYSQL" in name))
    play = "0"
if play == "deaf":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Path("k6-child").write_text(str(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(99)"]).pid))
if play == "hang":
    signal.signal(signal.SIGINT, lambda *_: finish(0, 40, 105))
if play in ("hang", "deaf"):
    for second in range(990):
        print(f"running ({second / 10:04.1f}s), 1/1 VUs, 0 complete and 0 interrupted iterations", flush=True)
        time.sleep(0.1)
time.sleep(0.3)
Path("k6-done").touch()
finish(int(play), 100 - int(play), 0)
