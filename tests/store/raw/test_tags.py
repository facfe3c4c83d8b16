import hashlib
import itertools
import random
import string

import pyarrow.parquet as pq
import pytest
from support.raw import RECORDED, iteration, point

from analysis.errors import InputError
from analysis.readers.parsing.names import endpoint_name
from analysis.readers.raw import tags
from analysis.readers.raw.tags import TagSets
from analysis.store.raw import Samples, open_raw, statistic


def opened(lines, tmp_path):
    (tmp_path / "samples.json").write_text("".join(lines), encoding="utf-8")
    return open_raw(tmp_path / "samples.json", "k6-ndjson", tmp_path / "derived")


def everything_kept(raw):
    return str(pq.read_metadata(raw.parquet).metadata) + raw.parquet.with_suffix(".json").read_text()


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("https://ann:p@ssw@shop:8443/v1/orders/17?token=a b&c=d", "https://shop:8443/v1/orders/{id}"),
        ("http://10.0.0.1/u/550e8400-e29b-41d4-a716-446655440000/cart", "http://10.0.0.1/u/{id}/cart"),
        ("http://shop/reset/eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.abc", "http://shop/reset/{id}"),
        ("http://shop/reset/QWxhZGRpbjpvcGVuIHNlcZFtZQ", "http://shop/reset/{id}"),
        ("http://shop/users/ann@example.com", "http://shop/users/{id}"),
        ("http://shop/cb#access_token=x", "http://shop/cb"),
        ("http://shop?to=ann@example.com&key=x", "http://shop"),
        ("GET /orders/42?key=x", "GET /orders/{id}"),
        ('Get "http://shop/a?key=x": EOF', 'Get "http://shop/a'),
    ],
)
def test_urls_lose_secrets_and_ids(given, kept):
    assert endpoint_name(given) == kept


@pytest.mark.parametrize(
    "text",
    [
        "HTTP/1.1",
        "status is 200/201",
        "is it ok?",
        "http://shop/posts/${}",
        "/oauth2/상품/:id",
        "/api/getUserById",
    ],
)
def test_other_text_stays(text):
    assert endpoint_name(text) == text


@pytest.mark.parametrize("file", ["first.json.gz", "first-unix.csv.gz"])
def test_what_a_real_k6_wrote_of_secrets_is_not_kept(file, tmp_path):
    kept = everything_kept(open_raw(RECORDED / file, "", tmp_path))
    assert "/missing/{id}" in kept
    assert not any(secret in kept for secret in ("SECRET", "****", "100001"))


def test_unique_urls_become_a_few_names(tmp_path):
    words = ["".join(letters) for letters in itertools.product(string.ascii_lowercase, repeat=2)]
    digests = [hashlib.sha256(word.encode()).hexdigest() for word in words]
    lines = [iteration(0, 5, name=f"http://shop/users/zz{word}/cart") for word in words]
    lines += [
        iteration(1, 5, name=f'http://shop/orders/{d}?q="a"&t={d}', trace=d[:10], api_key="hush") for d in digests
    ]
    raw = opened(lines, tmp_path)
    counts = Samples([raw]).frame("http_reqs").name.value_counts().to_dict()
    assert counts == {"http://shop/users/{id}/cart": 676, "http://shop/orders/{id}": 676}
    assert not any(secret in everything_kept(raw) for secret in ("zzaa", digests[0][:10], digests[-1][:10], "hush"))
    assert raw.hidden_tags == ("api_key", "trace")
    assert statistic([raw], "http_reqs", {"trace": "x"}, "count") is None
    with pytest.raises(InputError, match="trace were not kept"):
        Samples([raw]).frame("http_reqs", trace=digests[0][:10])


def test_a_word_with_digits_is_no_id_among_few_urls_or_many(tmp_path):
    names = ["http://shop/codec/x264"] * 20 + [f"http://shop/orders/{n}" for n in range(100)]
    raw = opened([iteration(n, 5, name=name) for n, name in enumerate(names)], tmp_path)
    counts = Samples([raw]).frame("http_reqs").name.value_counts().to_dict()
    assert counts == {"http://shop/orders/{id}": 100, "http://shop/codec/x264": 20}


def test_groups_named_after_ids_still_tell_setup_apart(tmp_path):
    lines = [point("http_reqs", 0, 1, group="::setup::login")]
    lines += [iteration(1 + n / 100, 5, group=f"::order {n}") for n in range(600)]
    requests = Samples([opened(lines, tmp_path)]).frame("http_reqs")
    assert requests.group.value_counts().to_dict() == {"(many)": 600, "::setup": 1}
    assert requests.stage.count() == 1


def test_ever_new_combinations_keep_the_tags_that_matter(monkeypatch):
    monkeypatch.setattr(tags, "MOST_TAG_SETS", 100)
    sets = TagSets()
    numbers = [sets.number((("a", str(a)), ("b", str(b)), ("status", "200"))) for a in range(99) for b in range(99)]
    assert max(numbers) == 100
    assert {found["status"] for found in sets.table({})} == {"200"}
    assert sets.hidden == {"a", "b"}


def test_the_few_random_ids_that_look_like_words_are_not_kept(tmp_path):
    chance = random.Random(1)
    ids = ["".join(chance.choices(string.ascii_lowercase + string.digits, k=11)) for _ in range(100)]
    assert 0 < sum(endpoint_name(f"/{one}") == f"/{one}" for one in ids) < tags.MOST_SIBLINGS
    names = [f"http://shop/orders/{one}/pay" for one in ids] + ["http://shop/orders/search"] * 20 + ["http://shop/rare"]
    raw = opened([iteration(n, 5, name=name) for n, name in enumerate(names)], tmp_path)
    counts = Samples([raw]).frame("http_reqs").name.value_counts().to_dict()
    assert counts == {"http://shop/orders/{id}/pay": 100, "http://shop/orders/search": 20, "http://shop/rare": 1}
    assert not any(one in everything_kept(raw) for one in ids)


@pytest.mark.parametrize(
    ("rare", "regular", "folded"),
    [("http://go/{}", "http://go/api/shorten", "http://go/{id}"), ("item {}", "login", "(many)")],
)
def test_a_regular_keeps_its_name_in_a_crowd_that_came_first(tmp_path, rare, regular, folded):
    chance = random.Random(1)
    names = [rare.format("".join(chance.choices(string.ascii_lowercase, k=7))) for _ in range(600)]
    raw = opened([iteration(n / 10, 5, name=name) for n, name in enumerate(names + [regular] * 30)], tmp_path)
    assert Samples([raw]).frame("http_reqs").name.value_counts().to_dict() == {folded: 600, regular: 30}
    assert not any(name in everything_kept(raw) for name in names[:3])
