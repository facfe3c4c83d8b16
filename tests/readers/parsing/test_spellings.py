"""Each way to spell a secret, and names that must not be taken for one."""

import random
import string
import uuid

import pytest

from analysis.readers.parsing.names import endpoint_name, without_ids
from analysis.readers.parsing.redact import redact
from analysis.readers.parsing.sql import without_literals

# Each § is a secret.
NAMED = r"""
Authorization: Token §
authorization=ApiKey §
Proxy-Authorization: Negotiate §==
Authorization: Digest username="ann", nonce="§", response="§"
Authorization: AWS4-HMAC-SHA256 Credential=§/2024/s3, SignedHeaders=host, Signature=§
{"Authorization": ["Custom §"], "Accept": "a"}
{'Authorization': 'Weird scheme §'}
[('Authorization', 'Token §'), ('X-Api-Key', '§')]
map[Authorization:[Token §]]
headers["Authorization"] = "Token §"
Cookie: theme=dark; a=§; b="§"
Set-Cookie: id=§; Path=/; HttpOnly
{"Cookie": "a=§; b=§"}
cookies={'a': '§', 'b': '§'}
<RequestsCookieJar[<Cookie a=§ for shop/>]>
<password>§</password>
<wsse:Password Type="text">§ §</wsse:Password>
<apiKey><![CDATA[§]]></apiKey>
<clientSecret>§
&lt;password&gt;§&lt;/password&gt;
<user name="ann" password="§ §"/>
<input name="password" value="§">
<input name="csrf_token" type="hidden" value="§">
{"name": "api_key", "value": "§"}
{"password" : "a\"§'§"}
{\"access_token\":\"§\"}
{"newPassword":"§","password_confirmation":"§"}
{"password": "§
{&quot;password&quot;:&quot;§&quot;}
%7B%22password%22%3A%22§%22%7D
user=ann&pass=§&otp=§
password%3D§
password: §
:password => "§"
PGPASSWORD=§ psql
AWS_SECRET_ACCESS_KEY=§
Server=db;Pwd=§;Database=shop
X-Auth-Token: §
Ocp-Apim-Subscription-Key: §
X-Auth: §
Content-Disposition: form-data; name="password"\r\n\r\n§
login --password § --verbose
login --api-key='§ §'
java -Ddb.password=§ -jar a.jar
curl -u ann:§ shop
curl -H 'Authorization: Token §' -b 'a=§; b=§' shop
mysql -h db -uroot -p§ shop
redis-cli -h cache -a § ping
wrong password '§'
https://ann:§@shop/a?code=§&state=§#id_token=§
redis://:§@cache:6379/0
GET /a?§
sent ghp_§§ and sk-proj-A§§§ and AIza§§
eyJhbGciOiJub25lIn0.§.§
-----BEGIN RSA PRIVATE KEY----- § § -----END RSA PRIVATE KEY-----
DETAIL: Key (email)=(§) already exists.
failed: select * from t where a = "§" and b in ("§", '§')
failed: insert into "t" ("a", "b") values ("§", $$§$$)
SET app.tenant TO §
""".strip().split("\n")

STATEMENTS = r"""
SET app.jwt = "§"
SET LOCAL app.key TO §
set session app.a to §, §
SET @a = §, @b := `§`
ALTER SYSTEM SET a.b = §
ALTER ROLE ann IN DATABASE shop SET a.b TO "§"
BEGIN; SET a.b TO §; COMMIT
ALTER ROLE ann WITH PASSWORD "§"
CREATE USER ann IDENTIFIED WITH plugin BY "§"
select /* a /* b */ § */ 2 from v
select 2 -- §
select /* §
select $$§$$, $a$ $$ § $a$
select $a$ §
select E'a\'§', U&'§', N'§', _utf8mb4'§'
select 'a\', '§'
select 'a\'§'
select 'it''s §
select a from t where password = "§"
select a from t where password = "§
""".strip().split("\n")


def filled(template, chance):
    """With secrets that are short and may be all letters, so that their shape does not give them away."""
    secrets = ["zq" + "".join(chance.choices(string.ascii_letters + string.digits, k=5)) for _ in template]
    return "".join(secret if letter == "§" else letter for letter, secret in zip(template, secrets, strict=True))


@pytest.mark.parametrize("template", NAMED)
def test_a_secret_goes_whatever_stands_around_it(template):
    chance = random.Random(template)
    for around in ("{}", "CatchResponseError('401 with {}')", "a\x1b[31m\n{}\tthen more", "/login failed: {}"):
        text = around.format(filled(template, chance))
        for mask in (redact, endpoint_name, without_ids):
            assert "zq" not in mask(text)
        assert "zq" not in redact(redact(text))


@pytest.mark.parametrize("quoted_names", [True, False, None])
def test_a_statement_keeps_no_value_wherever_it_is_cut(quoted_names):
    chance = random.Random(3)
    for template in STATEMENTS:
        sql = filled(template, chance)
        for end in range(len(sql) + 1):
            assert "zq" not in without_literals(sql[:end], quoted_names=quoted_names), sql[:end]


def test_mysql_has_comments_and_strings_of_its_own():
    assert without_literals('select `a`, "b" from t # c', quoted_names=False) == "select `a`, ? from t"


@pytest.mark.parametrize(
    "sql",
    [
        'SELECT "u"."id", "Name 2" FROM "Users" "u" WHERE "u"."token" = "t"."token" AND "password" = $1',
        'INSERT INTO "orders" ("id", "total") VALUES ($1, $2)',
        "UPDATE users SET password = $1, token = new_token WHERE id = $2",
        "SELECT `a1` FROM `t2` WHERE `token` = ? AND b #> $1",
        "SET synchronous_commit = off",
        "SET `autocommit` = ? , `sql_mode` = `concat` ( @@`sql_mode` , ? )",
    ],
)
def test_the_names_in_a_statement_stay(sql):
    assert without_literals(sql) == without_literals(sql, quoted_names=None) == sql


@pytest.mark.parametrize(
    "name",
    """
    Update cart 2|Select item from list 2|Set language to English|Delete from cart|Reset password|Get token
    POST /oauth/token|POST /oauth/token: timed out|invalid token: expired|Accept cookies banner|token is not empty
    01_Login_Page_SubmitCredentials|TC02_SearchFlights_20240101|status is 200|p(95)<500|#2 Checkout|Basic checkout
    /api/getCustomerOrderHistoryByAccount|/api/GET_USER_PROFILE|/api/getHTTPStatusOK|/api/listsubscriptioninvoices
    /api/v1alpha1/oauth2/2fa/k8s/i18n|/api/v1.2/getOrdersV2ByCustomer|/v1/things:batchGet|/odata/$metadata|/users/@me
    /item/[id]|/item/<int:id>|/item/${itemId}|/reset-password/confirm-email-address|/static/app.min.js|/%EC%83%81%ED%92%88
    java.net.SocketTimeoutException: Read timed out|javax.net.ssl.SSLHandshakeException|NoHttpResponseException
    ConnectionRefusedError(111, 'Connection refused')|HTTPSConnectionPool(host='shop', port=443)|ERR_CONNECTION_RESET
    orders-7d9f8b6c5d-x2k4q|run 20240101T120000Z|HikariPool-1|ip-10-0-12-34.eu-west-1.compute.internal
    """.replace("\n    ", "|")
    .strip("|")
    .split("|"),
)
def test_an_ordinary_name_stays(name):
    assert redact(name) == endpoint_name(name) == name


@pytest.mark.parametrize("segment", ["7", "user123", "a1b2c3", "ann@example.com", "2024-01-31", "xKqPzRwT"])
def test_an_id_is_no_part_of_a_name(segment):
    for name in ("GET /item/{}/reviews", "api/item/{}", "https://shop:8443/item/{}"):
        assert endpoint_name(name.format(segment)) == name.format("{id}")


def test_a_word_before_an_id_stays():
    assert endpoint_name("/shop/login.php-105") == endpoint_name("/shop/login.php-{id}") == "/shop/login.php-{id}"
    assert endpoint_name("https://shop/order_1017/pay") == "https://shop/order_{id}/pay"


def test_a_short_code_in_a_path_leaves_any_text():
    assert (
        redact("took long: /reset/a8Kq2x9Z, as did /v1alpha1/item/17")
        == "took long: /reset/{id}, as did /v1alpha1/item/17"
    )


def test_random_tokens_go_from_paths_and_sentences():
    chance = random.Random(5)
    base62 = string.ascii_letters + string.digits
    alphabets = ("0123456789abcdef", base62, base62 + "-_", string.ascii_uppercase + "234567")
    tokens = ["".join(chance.choices(letters, k=size)) for letters in alphabets for size in (24, 32, 43) * 100]
    tokens += [str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(100)]
    assert {endpoint_name(f"/reset/{token}") for token in tokens} == {"/reset/{id}"}
    # By chance, a few spell words.
    for text in ("/reset/{}", "refused {} twice"):
        assert sum(token in redact(text.format(token)) for token in tokens) < len(tokens) / 200
