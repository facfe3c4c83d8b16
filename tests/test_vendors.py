"""Only `readers/` and `capture/` know vendors. Code above them asks a registry, also for the names in sentences."""

import ast
import re

from support import ROOT

SOURCE = ROOT / "src" / "analysis"
VENDOR = re.compile(r"(?i)k6|jmeter|gatling|locust|hikari|micrometer|mysql|innodb|postgres")
ALLOWED = {
    "session/manifest/capture.py": "k6|mysql|postgres",  # documented keys, and `k6_timeout` of stored manifests
    "cli/record.py": "k6|locust|mysql|postgres",  # the same keys as flags, and an example of a load command
    "cli/capture_options.py": "mysql",  # the key `mysql_option_file`
    "cli/example.py": "k6|mysql",  # what the bundled sessions hold
}


def vendors_in(code):
    """Those in its names, imports and strings. A comment or a docstring may cite a vendor as a source."""
    tree = ast.parse(code)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return {name.lower() for name in VENDOR.findall(ast.unparse(tree))}


def test_names_imports_and_strings_count_and_comments_do_not():
    code = '"""As JMeter does."""\nfrom pools import HIKARI  # Locust\nmysql_rows = f"Run k6 {HIKARI}"'
    assert vendors_in(code) == {"hikari", "mysql", "k6"}


def test_no_vendor_is_named_above_the_readers():
    named = {}
    for path in SOURCE.rglob("*.py"):
        name = path.relative_to(SOURCE).as_posix()
        if not name.startswith(("readers/", "capture/")):
            named[name] = vendors_in(path.read_text(encoding="utf-8")) - set(ALLOWED.get(name, "").split("|"))
    assert {name: vendors for name, vendors in named.items() if vendors} == {}
