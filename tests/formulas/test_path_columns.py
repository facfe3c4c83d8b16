import pytest

from analysis.formulas.path_columns import columns_of


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("pool=2/rate=8/rep1 pool=4/rate=18/rep2", [("pool", [2, 4]), ("rate", [8, 18]), ("rep", [1, 2])]),
        ("run_workers_1 run_workers_4", [("workers", [1, 4])]),
        ("4_workers 8_workers", [("workers", [4, 8])]),
        ("spike_1server spike_2servers spike", [("servers", [1, 2, None])]),
        (
            "500ms/mvc1000users 10ms/flux70users mvc800users",
            [("ms", [500, 10, None]), ("", ["mvc", "flux", "mvc"]), ("users", [1000, 70, 800])],
        ),
        ("m5.large m5.4xlarge m5.24xlarge", [("", ["m5.large", "m5.4xlarge", "m5.24xlarge"])]),
        ("b200/03062025030058 h100/03062025030058", [("", ["b200", "h100"])]),
        ("base-10rps base-20rps pool12-20rps", [("", ["base", "base", "pool12"]), ("rps", [10, 20, 20])]),
        ("old-10 old-20 new-10", [("", ["old", "old", "new"]), ("", [10, 20, 10])]),
        ("go-pg go-mysql js-pg", [("", ["go", "go", "js"]), ("", ["pg", "mysql", "pg"])]),
        ("a-only-test b-only-test a-and-b-test c-d-test", [("", ["a-only", "b-only", "a-and-b", "c-d"])]),
        (
            "io/a/mvc io/a/flux db/mvc/3x",
            [("", ["io", "io", "db"]), ("", ["a", "a", "3x"]), ("", ["mvc", "flux", "mvc"])],
        ),
        ("go/java java/go go/go", [("", ["go", "java", "go"]), ("", ["java", "go", "go"])]),
        ("t4c100 t8c200", [("t", [4, 8]), ("c", [100, 200])]),
        ("heap-2g heap-4g", [("heap", [2, 4])]),
        ("heap-512m heap-1g", [("heap_m", [512, 1024])]),
        ("256MB 1GB", [("mb", [256, 1024])]),
        ("soak-30s soak-5m soak-1h", [("soak_s", [30, 300, 3600])]),
        ("cpu-500m cpu-1 cpu-1.5", [("cpu", [0.5, 1, 1.5])]),
        ("100k-rows 1M-rows", [("rows", [100_000, 1_000_000])]),
        ("python3.9 python3.10 python3.1", [("python", ["3.9", "3.10", "3.1"])]),
        ("index no-index", [("", ["index", "no-index"])]),
        ("gzip-on gzip-off gzip-off(1) gzip-on_copy", [("", ["gzip-on", "gzip-off", "gzip-off", "gzip-on"])]),
        ("payload-small payload-large", [("payload", ["small", "large"])]),
        ("100_go 100_node 500_go 500_node", [("", ["go", "node", "go", "node"]), ("", [100, 100, 500, 500])]),
        ("go_500 go_3K go_10k", [("go", [500, 3000, 10_000])]),
        ("Go-or-C-Go Go-or-C-C", [("", ["Go", "C"])]),
        (
            "a_2026-06-11T04-28-24-879Z a_2026-06-11T04-29-40-679Z",
            [("", ["2026-06-11T04-28-24-879Z", "2026-06-11T04-29-40-679Z"])],
        ),
    ],
)
def test_what_varies_between_paths(paths, expected):
    names = paths.split()
    columns = columns_of({name: name for name in names})
    assert [(column.name, [column.levels.get(name) for name in names]) for column in columns] == expected
