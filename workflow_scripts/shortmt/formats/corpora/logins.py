"""HTTP sessions that send a password from ~/.netrc only to the host that it is written for."""

import netrc
import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.auth import HTTPBasicAuth
from requests.utils import get_auth_from_url


def _written_for(url: str) -> tuple[str, str] | None:
    try:
        hosts = netrc.netrc(Path(os.environ.get("NETRC", "~/.netrc")).expanduser()).hosts
    except (OSError, netrc.NetrcParseError):
        return None
    hosts.pop("default", None)
    entry = hosts.get(urlsplit(url).hostname or "")
    return (entry[0] or entry[1], entry[2]) if entry else None


def _log_in(request: Any) -> Any:
    in_url = get_auth_from_url(request.url)
    login = in_url if any(in_url) else _written_for(request.url)
    return HTTPBasicAuth(*login)(request) if login else request


class Session(requests.Session):
    """Left to itself, requests sends the entry `default` to every host, also after a redirect."""

    def __init__(self) -> None:
        super().__init__()
        self.auth = _log_in

    def rebuild_auth(self, prepared_request: Any, response: Any) -> None:
        if self.should_strip_auth(response.request.url, prepared_request.url):
            prepared_request.headers.pop("Authorization", None)
        _log_in(prepared_request)
