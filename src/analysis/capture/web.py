"""One HTTP server that the user named: its address, its login, and its failures in plain words."""

import time
from collections.abc import Mapping

import httpx

from analysis.capture.credentials import Server, authorization
from analysis.capture.steps import StepError, too_slow
from analysis.errors import InputError

MAX_REPLY_BYTES = 256 << 20


class Endpoint:
    """A URL and a connection to it. `shown` is the URL without its login and query string."""

    def __init__(self, typed_url: str, server: Server, timeout_s: float) -> None:
        self._server, self._timeout_s = server, timeout_s
        typed_url = typed_url.strip() if "://" in typed_url else f"http://{typed_url.strip()}"
        try:
            self._url = httpx.URL(typed_url).copy_with(userinfo=b"")
            headers = authorization(server, typed_url)
            if self._url.scheme not in ("http", "https") or not self._url.host:
                raise ValueError
        except (httpx.InvalidURL, ValueError):
            raise InputError(
                f"The {server.lower()} URL is not a web address. Write it like http://HOST:PORT/PATH."
            ) from None
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise InputError(f"LOADBOOK_{server}_TOKEN holds a line break or an odd character. Set it again.")
        self.shown = str(self._url.copy_with(query=None, fragment=None))
        try:
            self._client = httpx.Client(headers=headers, timeout=timeout_s, follow_redirects=True)
        except OSError as error:
            raise InputError(f"Cannot read the certificates in SSL_CERT_FILE: {error.strerror}. Correct it.") from None
        except (ImportError, ValueError, httpx.InvalidURL):
            raise InputError(
                "The proxy in ALL_PROXY, HTTP_PROXY or HTTPS_PROXY cannot be used. Name an HTTP proxy, or unset it."
            ) from None

    def get(self, below: str = "", params: Mapping[str, str] | None = None) -> tuple[int, str]:
        """The status and body of a GET of the URL, or of a path `below` it. Raises StepError."""
        url = self._url.copy_with(path=self._url.path.rstrip("/") + below) if below else self._url
        deadline = time.monotonic() + self._timeout_s
        body = bytearray()
        try:
            with self._client.stream("GET", url.copy_merge_params(params) if params else url) as reply:
                for chunk in reply.iter_bytes():
                    body += chunk
                    if time.monotonic() > deadline:
                        raise StepError(too_slow(self._timeout_s))
                    if len(body) > MAX_REPLY_BYTES:
                        raise StepError(f"the reply is larger than {MAX_REPLY_BYTES >> 20} MiB")
        except httpx.TimeoutException:
            raise StepError(too_slow(self._timeout_s)) from None
        except httpx.HTTPError as error:
            raise StepError(str(error) or "the connection broke") from None
        return reply.status_code, body.decode(errors="replace")

    def refusal(self, status: int) -> str:
        """An HTTP status in words, with what to do about a refused login."""
        words = f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip()
        if status not in (401, 403):
            return words
        ours = f"LOADBOOK_{self._server}"
        return f"{words}. Set {ours}_TOKEN, or {ours}_USER and {ours}_PASSWORD"
