import pytest
from support.sessions import Folder

from analysis.measures.alike import repeats


def repeats_in(folder):
    return [[run.id for run in own] for own in repeats(folder.assess().measured.runs)]


def test_pool_sizes_are_configurations_and_a_lost_scrape_is_none(tmp_path):
    folder = Folder(tmp_path).run("m1").run("m2", hold_ms=None)
    assert repeats_in(folder) == [["m1", "m2"]]
    # With two sizes about, nothing says which one it had.
    assert repeats_in(folder.run("m3", size=5).run("m4")) == [["m1", "m4"], ["m2"], ["m3"]]


@pytest.mark.parametrize("groups", [("before", "after"), ("threads4", "threads8")])
def test_groups_at_one_load_are_configurations_and_a_warm_up_joins_the_next(tmp_path, groups):
    names = ["w1", *(f"{group}-r{number}" for group in groups for number in (1, 2))]
    folder = Folder(tmp_path)
    for name in names:
        folder.run(name)
    assert repeats_in(folder) == [names[:3], names[3:]]


@pytest.mark.parametrize(
    ("loads", "configurations"),
    [({"light": 100, "heavy": 900}, 1), ({"old10": 100, "old90": 900, "new10": 100, "new90": 900}, 2)],
)
def test_names_tell_systems_apart_only_where_each_has_several_loads(tmp_path, loads, configurations):
    folder = Folder(tmp_path, None)
    for name, iterations in loads.items():
        folder.run(name, hold_ms=None, iterations=iterations, dropped=1)
    runs = folder.assess().measured.runs
    assert (len({run.configuration for run in runs}), len({run.load_level for run in runs})) == (configurations, 2)
