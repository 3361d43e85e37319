"""What the clients of HTTP servers share: the key, retries, time limits and errors."""

import json
import os
import re
import threading
import time
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

import requests
from pydantic import TypeAdapter, ValidationError
from requests.adapters import HTTPAdapter, Retry  # type: ignore[attr-defined]

from shortmt.errors import UserError
from shortmt.formats.corpora.logins import Session
from shortmt.progress import log
from shortmt.systems.live import keys
from shortmt.systems.live.client import Client, Reply
from shortmt.systems.spec import Spec
from shortmt.versions import __version__

T = TypeVar("T")
SECONDS, RETRIES = 120, 4
WORTH_RETRYING = (408, 429, 500, 502, 503, 504)
LONGEST_WAIT = 600
# A shorter key is a dummy such as `EMPTY` or `ollama`, which a translation may well hold.
SHORTEST_REAL_KEY = 12


class _TooLongAWait(Exception):
    pass


class PatientRetry(Retry):  # type: ignore[misc]
    """Says when it waits, and gives up on a server that asks for a very long wait."""

    def get_retry_after(self, response: Any) -> float | None:
        header = response.headers.get("Retry-After", "")
        seconds = None
        with suppress(Exception):  # urllib3 reads dates, but raises for fractions and nonsense.
            seconds = self.parse_retry_after(header)
        with suppress(ValueError):
            seconds = max(0.0, float(header))
        if seconds is None and response.status == 429:  # Most limits are by the minute.
            seconds = min(4.0 ** (len(self.history) - 1), 60)
        if seconds and seconds > LONGEST_WAIT:
            raise _TooLongAWait(f"{seconds:,.0f}")
        waiting = self.get_backoff_time() if seconds is None else seconds
        log.info("The server answered %s. Trying again in %.0f s", response.status, waiting)
        return seconds


class ErrorStatus(UserError):
    """The server answered with an error's status."""

    def __init__(self, message: str, status: int, body: bytes = b"") -> None:
        super().__init__(message)
        self.status, self.body = status, body


def _cause(error: BaseException) -> BaseException:
    """The error at the bottom of the layers that requests and urllib3 wrap around it."""
    if isinstance(error, OSError) and not isinstance(error, requests.RequestException):
        return error
    inner = getattr(error, "reason", None), *error.args, error.__cause__, error.__context__
    return next((_cause(one) for one in inner if isinstance(one, BaseException)), error)


def _complaint(body: bytes) -> object:
    """The message in an error's body, in any of the shapes that servers give it."""
    try:
        found = json.loads(body)
    except (ValueError, RecursionError):
        return body.decode(errors="replace")
    for key in ("error", "detail", "message"):
        if isinstance(found, dict) and found.get(key):
            found = found[key]
    return found


class Server(Client):
    takes_line_breaks = True
    endpoint: ClassVar[str]
    """The path that translates. The user may give it as a part of the URL."""
    wrong_address: ClassVar[str]
    """What to try if there is nothing at the endpoint."""

    def __init__(self, spec: Spec, pair: str, threads: int) -> None:
        super().__init__(spec, pair, threads)
        url = urlsplit(spec.target)
        path = url.path.rstrip("/").removesuffix(f"/{self.endpoint}")
        self._url = url._replace(netloc=url.netloc.rpartition("@")[2], path=path)
        self._login, self._credentials = None, [unquote(url.password or "")]
        if url.username is not None:
            login = unquote(f"{url.username}:{url.password or ''}")
            self._login = f"Basic {b64encode(login.encode()).decode()}"
            self._credentials.append(self._login.removeprefix("Basic "))
        self.key_variable = keys.variable_for(spec)
        self.key = os.environ.get(self.key_variable or "", "").strip()
        self._credentials += [self.key, *(value for _, value in parse_qsl(url.query))]
        self.secrets += self._credentials
        self._threads_own = threading.local()

    def authorization(self) -> str | None:
        return self._login

    def _authorizer(self) -> Callable[[Any], Any] | None:
        """A header that is not set through `auth` is overwritten from ~/.netrc."""
        if self.spec.key_variable and not self.key:
            raise self.error(f"needs its key, but the variable {self.key_variable} is not set.")
        if not (self.key.isascii() and self.key.isprintable()):
            raise UserError(f"{self.key_variable} holds characters that no key has. Set it again.")
        header = self.authorization()

        def authorize(request: Any) -> Any:
            request.headers["Authorization"] = header
            return request

        return authorize if header else None

    @property
    def _session(self) -> requests.Session:
        """A session for each thread, since requests does not promise that one can be shared."""
        if not hasattr(self._threads_own, "session"):
            retries = RETRIES if self.spec.retries is None else self.spec.retries
            retry = PatientRetry(
                total=retries,
                connect=2,
                read=1,  # A kept connection may have been closed, but a slow server stays slow.
                other=0,
                allowed_methods=None,
                status_forcelist=WORTH_RETRYING,
                backoff_factor=1,
                raise_on_status=False,
            )
            session = self._threads_own.session = Session()
            session.headers["User-Agent"] = f"shortmt/{__version__}"
            session.mount(f"{self._url.scheme}://", HTTPAdapter(max_retries=retry))
        found: requests.Session = self._threads_own.session
        return found

    def _exchange(self, path: str, body: dict[str, Any] | None) -> tuple[requests.Response, bytes]:
        url = self._url._replace(path=f"{self._url.path}/{path}").geturl()
        seconds, content = self.spec.timeout or SECONDS, bytearray()
        try:
            with self._session.request(
                "GET" if body is None else "POST",
                url,
                json=body,
                auth=self._authorizer(),
                timeout=seconds,
                allow_redirects=False,  # A redirect would take the key and the text elsewhere.
                stream=True,
            ) as response:
                # `timeout` is for each byte, and some servers send spaces as they work.
                deadline = time.monotonic() + seconds
                for byte in response.iter_content(1):
                    content += byte
                    if time.monotonic() > deadline:
                        raise TimeoutError
        except _TooLongAWait as wait:
            raise self.error(f"asks for a wait of {wait} s. Run again after that.") from None
        except (OSError, ValueError) as error:  # The errors of requests derive from these.
            if isinstance(cause := _cause(error), TimeoutError):
                problem = f"did not answer in {seconds:g} s. Check it, or raise the timeout."
            else:
                said = self.quote(getattr(cause, "strerror", None) or repr(cause))
                problem = (
                    f"gave no whole answer ({said}). Check the address, and that it is running."
                )
            raise self.error(problem) from None
        return response, bytes(content)

    def _cure(self, response: requests.Response) -> str:
        status = response.status_code
        if status < 400:
            address = response.headers.get("Location", "")
            place = self.quote(re.sub(r"(?<=//)[^/]*@|\?.*", "", address))  # No login or query.
            return f"It redirects to '{place}'. If you trust that address, give it in the SPEC."
        if status in (401, 403) and self.key_variable:
            return f"{'Check the' if self.key else 'Put its'} key in {self.key_variable}."
        if status in (401, 403):
            usual = keys.USUAL_VARIABLES[self.spec.kind]
            return (
                f"It was sent no key, since {usual} goes only to {keys.ISSUERS[usual]} and to the "
                f"URL in {keys.address_variable(usual)}. Set that to this server's, or name the "
                "variable that holds its key with --key-variable."
            )
        if status in (404, 405):
            return self.wrong_address
        if status == 429:
            return "Check your quota, lower the concurrency, or run again later."
        return (
            "Check the server's log, or run again later." if status >= 500 else "Check the options."
        )

    def ask(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """The server's JSON for a GET or, with a `body`, for a POST."""
        if body is not None:
            fields = body | self.spec.request_fields
            body = {name: value for name, value in fields.items() if value is not None}
        response, content = self._exchange(path, body)
        if (status := response.status_code) >= 300:
            said = self.quote(_complaint(content) or response.reason).rstrip(".")
            problem = f"{self.name} answered {status}: {said}. {self._cure(response)}"
            raise ErrorStatus(problem, status, content)
        try:
            return json.loads(content)
        except (ValueError, RecursionError):
            raise self.nonsense(content.decode(errors="replace")) from None

    def ask_if_offered(self, path: str) -> Any:
        """Return None for a part of the protocol that the server lacks, as many proxies do."""
        try:
            return self.ask(path)
        except ErrorStatus as refusal:
            if refusal.status not in (404, 405, 501):
                raise
        return None

    def nonsense(self, answer: object) -> UserError:
        said = self.quote(answer) or "nothing"
        return self.error(
            f"gave an answer that is not of its protocol: {said}. {self.wrong_address}"
        )

    def parsed(self, answer: object, shape: type[T]) -> T:
        try:
            return TypeAdapter(shape).validate_python(answer)
        except ValidationError:
            raise self.nonsense(answer) from None

    def checked(self, reply: Reply) -> Reply:
        """Refuse an answer that would take the key into the cache and the tables."""
        for secret in (one for one in self._credentials if len(one) >= SHORTEST_REAL_KEY):
            if any(secret in answer.text for answer in reply.answers.values()):
                raise self.error("wrote your key or password into an answer. Check the server.")
        return reply
