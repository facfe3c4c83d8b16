"""The names by which platforms and other people's products are told from the service under test."""

import re

PLATFORM_METRIC = re.compile(
    r"(jvm|process|system|go|promhttp|python|nodejs|psycopg|mysql|pg|node|container|kube|tomcat|executor|hikaricp)_"
)
"""How the metrics start that a runtime, a library or an exporter keeps, and not the application."""
NOT_A_SERVICE = re.compile(r"(?i)mysql|maria|postgres|kafka|redis|rabbit|exporter|prometheus|\b(db|pg|database|k6)\b")
"""In the name of a container or process that runs beside the service."""
ONE_CORE_PROGRAM = re.compile(
    r"(?i)(?<![a-z])(node|bun|deno|python|gunicorn|uvicorn|uwsgi|hypercorn|daphne|ruby|puma)(?![a-z])"
)
"""In the name of a process that runs the service's code on one core at a time."""
