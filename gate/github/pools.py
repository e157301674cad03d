"""Reaching a host as the runner does: through its proxy, and trusting its extra certificates."""

import ssl
from contextlib import suppress
from functools import cached_property
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3


class Pools:
    def __init__(self, extra_certificates: str | None) -> None:
        self._extra_certificates = extra_certificates
        self._by_proxy: dict[str | None, urllib3.PoolManager] = {}

    def reaching(self, url: str) -> urllib3.PoolManager:
        parts = urlsplit(url)
        proxy = None if proxy_bypass(parts.netloc) else getproxies().get(parts.scheme)
        if proxy not in self._by_proxy:
            self._by_proxy[proxy] = self._through(proxy)
        return self._by_proxy[proxy]

    def _through(self, proxy: str | None) -> urllib3.PoolManager:
        if not proxy:
            return urllib3.PoolManager(ssl_context=self._trust)
        address = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
        # urllib3 does not send the credentials in a proxy's URL by itself.
        login = urllib3.make_headers(proxy_basic_auth=address.auth and unquote(address.auth))
        return urllib3.ProxyManager(address.url, proxy_headers=login, ssl_context=self._trust)

    @cached_property
    def _trust(self) -> ssl.SSLContext | None:
        if not self._extra_certificates:
            return None
        context = urllib3.util.create_urllib3_context()
        context.load_default_certs()
        with suppress(OSError):  # Node, for which the variable is set, carries on too
            context.load_verify_locations(self._extra_certificates)
        return context
