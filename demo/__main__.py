"""`make demo`: record a warm-up and three runs on a live stack, and write their report."""

import subprocess

from demo.recording import LOADBOOK, demo_stack, new_session, record

with demo_stack() as stack:
    session = new_session("demo")
    record(stack, session, "--until-warm")
    record(stack, session, "--repeat", "3")
    subprocess.run([*LOADBOOK, "pull", session, "--prometheus", stack.prometheus_url], env=stack.environment)
print(f"The servers are stopped. The evidence is in {session}.", flush=True)
raise SystemExit(subprocess.run([*LOADBOOK, "report", session]).returncode)
