import pytest
from support.raw import RECORDED

from analysis.errors import InputError
from analysis.store.raw import Samples, open_raw


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return Samples([open_raw(RECORDED / "first.json.gz", "k6-ndjson", tmp_path_factory.mktemp("derived"))])


def test_a_frame_by_metric_window_and_tag(samples):
    requests = samples.frame("http_req_duration")
    assert requests.time.is_monotonic_increasing
    assert str(requests.time.dt.tz) == "UTC"
    assert requests.stage.dropna().tolist() == ["setup", "teardown"]
    assert len(samples.frame("sale_ms", start_s=1, end_s=2, shop="서울")) == 10  # ten a second
    assert set(samples.frame("http_reqs", status=404, expected_response=False).scenario) == {"browse"}
    assert samples.frame("http_reqs", status=500).empty


def test_sql(samples):
    found = samples.sql("SELECT DISTINCT tags['check'] AS name FROM samples WHERE metric = 'checks'")
    assert found.name.tolist() == ['sold, "really"']


def test_it_says_what_it_holds(samples):
    assert {"sold", "vus"} < set(samples.metrics)
    assert "from 1 k6 instance, not loaded" in repr(samples)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda samples: samples.frame("sale"), "Did you mean sale_ms"),
        (lambda samples: samples.frame("sold", senario="buy"), "No sample has the tag 'senario'"),
        (lambda samples: samples.frame("http_reqs", name="/a/12345"), "Ask for name='/a/{id}'"),
        (lambda samples: samples.sql("SELEC 1"), "The query failed"),
        (lambda _: Samples([]), "no raw samples"),
    ],
)
def test_mistakes_are_named(samples, ask, message):
    with pytest.raises(InputError, match=message):
        ask(samples)
