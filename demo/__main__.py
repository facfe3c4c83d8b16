"""`make demo`: record a warm-up and three runs on a live stack, and write their report."""

import subprocess

from demo.recording import LOADBOOK, demo_stack, new_session, record

with demo_stack() as stack:
    session = new_session("demo")
    record(stack, session, "--until-warm")
    record(stack, session, "--repeat", "3")
    pull = [*LOADBOOK, "pull", session, "--prometheus", stack.prometheus_url]
    # It would name the Kubernetes, Kafka and mysqld_exporter series that this stack does not have.
    pulled = subprocess.run(pull, env=stack.environment, stderr=subprocess.PIPE, text=True)
    if pulled.returncode:
        print(pulled.stderr)
print(f"The servers are stopped. The evidence is in {session}.", flush=True)
raise SystemExit(subprocess.run([*LOADBOOK, "report", session]).returncode)
