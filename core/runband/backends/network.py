"""Reads from the environment which proxy to use, and which certificate authorities to trust."""

import os
import ssl
from ipaddress import ip_address, ip_network
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from runband.backends.urls import is_url
from runband.errors import InputError

_CA_BUNDLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class NetworkSettings(NamedTuple):
    proxy: str | None
    tls: ssl.SSLContext | None


def network_settings(url: str) -> NetworkSettings:
    """Read the settings for a URL from the environment. Raises `InputError` for unusable ones."""
    proxy = _proxy_for(url)
    secure = "https" in (urlsplit(url).scheme, urlsplit(proxy or "").scheme)
    return NetworkSettings(proxy, _tls_context() if secure else None)


def _proxy_for(url: str) -> str | None:
    parts, proxies = urlsplit(url), getproxies()
    scheme = parts.scheme if parts.scheme in proxies else "all"
    proxy = proxies.get(scheme)
    if not proxy or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    if any(_in_network(item.strip(), parts.hostname) for item in proxies.get("no", "").split(",")):
        return None
    if not is_url(proxy := proxy if "://" in proxy else f"http://{proxy}"):
        raise InputError(
            f"{scheme.upper()}_PROXY must be an http:// or https:// URL; SOCKS is not supported. "
            f"Change it, or add {parts.hostname} to NO_PROXY."
        )
    return proxy


def _in_network(network: str, host: str | None) -> bool:
    """Whether a host is in a range of addresses. NO_PROXY may list one, which urllib ignores."""
    try:
        return ip_address(host or "") in ip_network(network, strict=False)
    except ValueError:
        return False


def _tls_context() -> ssl.SSLContext:
    context = ssl.create_default_context()
    for variable in _CA_BUNDLES:
        if bundle := os.environ.get(variable):
            try:
                context.load_verify_locations(bundle)
            except OSError:
                raise InputError(
                    f"{variable} names {bundle}, which is not a readable file of PEM certificates."
                ) from None
    return context
