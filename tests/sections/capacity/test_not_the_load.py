"""Failures that say nothing of how much load the system holds."""

from support.printed import hey, wrk
from support.sessions import Folder, codes

from analysis.sections.summary import summary_of


def test_a_generator_that_ran_out_of_ports_is_no_break(tmp_path):
    error = "Error distribution:\n [4000] dial tcp 10.0.0.1:80: connect: cannot assign requested address\n"
    heavy = hey(1000, "hey -c 100 http://shop/").replace("[200] 10000", "[200] 6000") + error
    folder = Folder(tmp_path, None).write("c10.txt", hey(100, "hey -c 10 http://shop/")).write("c100.txt", heavy)
    document = folder.result()
    assert (document["capacity"]["held"], document["capacity"]["broke"]) == (10, None)
    assert codes(document)[0] == "generator_out_of_sockets"
    assert summary_of(folder.assess()).next_step.startswith("Reuse connections")


def test_the_same_share_of_failures_at_every_load_is_no_capacity(tmp_path):
    folder = Folder(tmp_path, None)
    for users in (20, 100):
        folder.write(f"c{users}.txt", wrk("/", 10 * users, users) + f"  Non-2xx or 3xx responses: {70 * users}\n")
    found = folder.assess()
    assert found.words["capacity"].title == "Capacity unknown since 70% of requests failed at every load tried"
    assert "broke" not in summary_of(found).lead
    capacity = folder.result()["capacity"]
    assert (capacity["held"], capacity["broke"]) == (None, None)
    assert folder.result("objective.load=20")["verdict"] == "fail"


def test_failures_that_both_sides_share_do_not_hide_a_difference_in_latency(tmp_path):
    failures = "  Non-2xx or 3xx responses: 1000\n"
    slow = wrk("/", 1000) + failures
    folder = Folder(tmp_path, None).write("old.txt", slow).write("new.txt", slow.replace("50.00ms", "10.00ms"))
    assert folder.assess().words["experiment"].title == "new is quicker: mean 10 ms, against 50 ms for old"


def test_a_variant_does_not_lose_for_the_generators_want_of_ports(tmp_path):
    starved = hey(1001).replace("[200] 10010", "[200] 6010") + "Error distribution:\n [4000] too many open files\n"
    folder = Folder(tmp_path, None).write("go.txt", hey(1002)).write("node.txt", starved)
    assert folder.result()["experiment"]["best"] is None
