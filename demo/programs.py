"""Finding the programs and jars of the stack."""

import os
import shutil
from pathlib import Path

HERE = Path(__file__).resolve().parent
JARS = [
    Path("/usr/share/java", f"{name}.jar") for name in ("HikariCP", "slf4j-api", "slf4j-simple", "mariadb-java-client")
]
_PROGRAMS = ("k6", "mysql", "mysqld", "prometheus", "javac", "java")


def program(name: str) -> str:
    """The program's path, or "" without it. What install.sh put in the checkout comes before PATH."""
    return shutil.which(name, path=os.pathsep.join([str(HERE.parent / ".stack/bin"), *os.get_exec_path()])) or ""


def what_is_missing() -> str:
    """A sentence on what to install, or "" when everything is there."""
    missing = [name for name in _PROGRAMS if not program(name)] + [jar.name for jar in JARS if not jar.exists()]
    return f"The demo stack lacks {', '.join(missing)}. Run demo/install.sh." if missing else ""
