"""GitHub's API, with a bounded wait and a token that goes nowhere else."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from threading import Thread
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import urlencode, urljoin, urlsplit

import urllib3

from gate.github.event import Event, dig
from gate.github.pools import Pools
from gate.text import one_line

_LONGEST_PAUSE = 10
_MOST_PAGES = 100
_MOST_REDIRECTS = 5

Body: TypeAlias = Mapping[str, Any] | bytes | None


class Page(NamedTuple):
    items: list[dict[str, Any]]
    is_last: bool


class ApiError(Exception):
    """A request failed. The message never holds a token or a signed URL."""

    def __init__(self, reason: str, status: int | None = None, refused: bool = False) -> None:
        super().__init__(reason)
        self.status, self.refused = status, refused  # refused: for lack of permission


class _Retry(urllib3.Retry):
    """Also waits out short rate limits, which GitHub answers with 403 as well as 429."""

    def is_retry(self, method: str, status_code: int, has_retry_after: bool = False) -> bool:
        limited = status_code in (403, 429) and has_retry_after  # so even a POST did nothing
        return limited or super().is_retry(method, status_code, False)

    def parse_retry_after(self, retry_after: str) -> float:
        if (seconds := super().parse_retry_after(retry_after)) > _LONGEST_PAUSE:
            raise ApiError(f"rate limited for another {seconds:.0f} seconds", 429)
        return seconds


class Client:
    def __init__(
        self, api_url: str, repository: str, environment: Mapping[str, str], patience: float = 30
    ) -> None:
        """`patience` bounds, in seconds, the wait for all of this client's requests together."""
        self.api_url, self.repository, self._patience = api_url, repository, patience
        self._token = (environment.get("GATE_TOKEN") or environment.get("GITHUB_TOKEN", "")).strip()
        self._pools = Pools(environment.get("NODE_EXTRA_CA_CERTS"))

    @classmethod
    def of(cls, event: Event, environment: Mapping[str, str], patience: float = 30) -> "Client":
        return cls(event.api_url, event.repository, environment, patience)

    @property
    def has_token(self) -> bool:
        return bool(self._token)

    def get(self, path: str, **query: Any) -> Any:
        return self.send("GET", path + (f"?{urlencode(query)}" if query else ""))

    def send(self, method: str, path: str, body: Body = None) -> Any:
        """Call a path below this repository, or a whole URL."""
        return _json(self._request(method, path, body)[0])

    def pages(self, path: str, key: str | None = None, **query: Any) -> Iterator[Page]:
        """Yield a list's pages, following `Link` headers as given."""
        url = f"{path}?{urlencode(query | {'per_page': 100})}"
        for _ in range(_MOST_PAGES):
            data, link = self._request("GET", url)
            items = dig(_json(data), key) if key else _json(data)
            if not isinstance(items, list):
                raise ApiError("the answer was not a list")
            following = re.search(r'<([^>]+)>;\s*rel="next"', link)
            yield Page([item for item in items if isinstance(item, dict)], not following)
            if not following:
                return
            url = following[1]
        raise ApiError(f"the list has over {_MOST_PAGES} pages")

    def each(self, path: str, key: str | None = None, **query: Any) -> Iterator[dict[str, Any]]:
        return (item for page in self.pages(path, key, **query) for item in page.items)

    def download(self, path: str, most_bytes: int) -> bytes:
        return self._request("GET", path, most_bytes=most_bytes)[0]

    def _request(
        self, method: str, path: str, body: Body = None, most_bytes: int = 2**28
    ) -> tuple[bytes, str]:
        url = path if "://" in path[:8] else f"{self.api_url}/repos/{self.repository}{path}"
        if not self._is_ours(url):
            raise ApiError("a link led away from the API's host")
        # A socket's timeout restarts with each byte, so only a thread can bound the whole wait.
        outcome: Future[tuple[bytes, str]] = Future()

        def work() -> None:
            try:
                outcome.set_result(self._exchange(method, url, body, most_bytes))
            except ApiError as error:
                outcome.set_exception(error)
            except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
                # Their messages can quote a header or a signed URL.
                cause = getattr(error, "reason", None) or error
                outcome.set_exception(ApiError(f"no answer ({type(cause).__name__})"))

        started = time.monotonic()
        try:
            if self._patience <= 0:
                raise TimeoutError
            Thread(target=work, daemon=True).start()
            return outcome.result(self._patience)
        except TimeoutError:
            raise ApiError("no answer in time") from None
        finally:
            self._patience -= time.monotonic() - started

    def _is_ours(self, url: str) -> bool:
        return urlsplit(url)[:2] == urlsplit(self.api_url)[:2]

    def _exchange(self, method: str, url: str, body: Body, most_bytes: int) -> tuple[bytes, str]:
        # Redirects are followed here, since each host has its own proxy and only one the token.
        for _ in range(_MOST_REDIRECTS):
            response = self._ask(method, url, body)
            data = response.read(most_bytes + 1)
            if not (location := response.get_redirect_location()):
                break
            url = urljoin(url, location)
        if len(data) > most_bytes:
            raise ApiError(f"the answer is over the limit of {most_bytes // 2**20} MiB")
        if response.status >= 300:
            raise self._failure(response, data)
        return data, response.headers.get("Link", "")

    def _ask(self, method: str, url: str, body: Body) -> urllib3.BaseHTTPResponse:
        headers = {
            "Accept": "application/vnd.github+json",
            "User-Agent": "paired-gate",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        if self._token and self._is_ours(url):
            headers["Authorization"] = f"Bearer {self._token}"
        retries = _Retry(
            total=6,
            connect=1,
            read=1,
            status=2,
            other=0,
            backoff_factor=0.3,
            status_forcelist=(500, 502, 503, 504),
            allowed_methods=("GET", "PATCH"),  # a POST that failed late may still have posted
            raise_on_status=False,
        )
        return self._pools.reaching(url).request(
            method,
            url,
            body=body if isinstance(body, bytes) else None,
            json=None if isinstance(body, bytes) else body,
            headers=headers,
            retries=retries,
            redirect=False,
            timeout=urllib3.Timeout(connect=5, read=11),  # GitHub gives up after 10 seconds
            preload_content=False,
        )

    def _failure(self, response: urllib3.BaseHTTPResponse, data: bytes) -> ApiError:
        said = re.search(r'"message": ?"([^"]*)', data[:2000].decode(errors="replace"))
        message = said[1].replace(self._token or "\0", "***") if said else ""
        limited = (
            response.headers.get("x-ratelimit-remaining") == "0"
            or "retry-after" in response.headers
            or "rate limit" in message.lower()
        )
        reason = "rate limited" if limited else one_line(message, 100) or "no reason given"
        refused = response.status in (401, 403, 404) and not limited
        return ApiError(f"HTTP {response.status}, {reason}", response.status, refused)


def _json(data: bytes) -> Any:
    try:
        return json.loads(data)
    except ValueError:
        raise ApiError("the answer was not JSON") from None
