import pytest

from analysis.readers.parsing.redact import quoted, redact, redact_prose, redact_selector


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("/* app */ select * from t where a='x'", "select * from t where a=?"),
        ("(select a from t where b=7)", "(select a from t where b=?)"),
        ("SQL: insert into t values ('x', 12)", "SQL: insert into t values (?, ?)"),
        ("Duplicate entry 'kim@example.org' for key", "Duplicate entry ? for key"),
        ("rate(x{q=\"select a from t where b='x'\"}[1m])", 'rate(x{q="select a from t where b=?"}[1m])'),
        ("call https://u:p@h/a?k=v", "call https://h/a"),
        ("http://h/a-?k=v", "http://h/a-"),
        ("http://h/a/?&k=v", "http://h/a/"),
        ("postgres://app:12/a+b@db:5432/shop", "postgres://db:5432/shop"),
        ("https://ann:p/w@d@h/a", "https://h/a"),
        ("app:p/w@tcp(db:3306)/shop", "tcp(db:3306)/shop"),
        ("host=db password=p,w user=ann", "host=db password=[hidden] user=ann"),
        ("Authorization: Bearer abc", "Authorization: [hidden]"),
        ("sent Bearer a1.b2 and Basic YW5uOnB3ZA==", "sent Bearer [hidden] and Basic [hidden]"),
        ('x{api_key="a b",job="j"}', 'x{api_key="[hidden]",job="j"}'),
        ("eyJhbGciOiJub25lIn0.e30.", "[hidden]"),
        ('x{uri=~"/(v2)?orders"}', 'x{uri=~"/(v2)?orders"}'),
    ],
)
def test_secrets_go_wherever_they_stand(text, left):
    assert redact(text) == left


def test_a_threshold_loses_the_sql_literals_in_its_tags():
    assert redact_selector("sql_ms{query:select a from t where b='x'}") == "sql_ms{query:select a from t where b=?}"


def test_prose_changes_only_in_its_urls():
    prose = "Set the pool to 20 at 10:30@lab;size=20, see "
    assert redact_prose(f"{prose}https://u:p@h/d?token=x now") == f"{prose}https://h/d now"


@pytest.mark.parametrize(
    "text",
    [
        "http://h:8080/users/@me",
        "vault-token:8200",
        "::token::renew",
        "has a bearer token",
        "Basic checkout",
        "auth: ok",
    ],
)
def test_what_only_resembles_a_secret_stays(text):
    assert redact(text) == text


def test_a_bad_cell_is_shown_only_if_it_reads_as_words_numbers_or_a_time():
    for cell in ("about 26ms", "1.2.3", "2024-02-31T18:30:00Z", "#DIV/0!", "Tuesday"):
        assert quoted(cell) == repr(cell)
    assert {quoted(cell) for cell in ("hunter2", "s3cr3tPw", "correcthorsebattery")} == {"'[hidden]'"}
