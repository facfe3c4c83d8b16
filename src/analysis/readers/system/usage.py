"""Our names for what samplers of CPU and memory print. Each is a gauge, and the mean since the sample before."""

from typing import Literal

SubjectKind = Literal["process", "container", "table", "host"]
"""What a sample is of. Its name is the label of that name. `table` is a column that does not say what it is of."""

USAGE_METRICS = (
    # All the processes of one command together, and then the busiest of them.
    "process.cpu_cores", "process.cpu_wait_cores", "process.rss_bytes", "process.busiest_cores",
    "container.cpu_cores", "container.rss_bytes", "container.memory_limit_bytes",
    "table.cpu_cores", "table.cpu_share", "table.rss_bytes",
    # Shares of all its cores. Time that was stolen, or idle for the disk, is not in `cpu_share`.
    "host.cpu_share", "host.steal_share", "host.iowait_share", "host.cores", "host.run_queue",
    "host.cpu_cores", "host.memory_share", "host.rss_bytes",
)  # fmt: skip
