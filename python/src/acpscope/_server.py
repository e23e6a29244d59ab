"""HTTP to the debugger, on one connection that is kept."""

import gzip
import http.client
from urllib.parse import urlsplit

TROUBLES = (OSError, http.client.HTTPException)


class Server:
    def __init__(self, endpoint: str, api_key: str | None, timeout: float) -> None:
        url = urlsplit(endpoint)
        if url.scheme not in ("http", "https") or not url.hostname or url.username:
            raise ValueError("the endpoint must be a URL such as http://127.0.0.1:4318, with no user name in it")
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise ValueError("the API key must be printable ASCII")
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        self._connection = kind(url.hostname, url.port or kind.default_port, timeout=timeout)
        self._timeout, self._timeouts_in_a_row = timeout, 0
        self._prefix = url.path.rstrip("/")
        self._headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}

    def get(self, path: str) -> tuple[int, bytes]:
        return self._exchange("GET", path, None, self._headers)

    def post(self, path: str, body: str) -> tuple[int, bytes]:
        headers = self._headers | {"Content-Type": "application/json", "Content-Encoding": "gzip"}
        return self._exchange("POST", path, gzip.compress(body.encode(), compresslevel=1), headers)

    def close(self) -> None:
        self._connection.close()

    def _exchange(self, method: str, path: str, body: bytes | None, headers: dict[str, str]) -> tuple[int, bytes]:
        was_open = self._connection.sock is not None
        # Or else a request that needs longer, on a slow link or a slow server, would be sent again for ever.
        self._connection.timeout = self._timeout * 2**self._timeouts_in_a_row
        try:
            self._connection.request(method, self._prefix + path, body, headers)
            response = self._connection.getresponse()
            self._timeouts_in_a_row = 0
            return response.status, response.read()
        except TROUBLES as error:
            self.close()
            self._timeouts_in_a_row = self._timeouts_in_a_row + 1 if isinstance(error, TimeoutError) else 0
            if was_open and isinstance(error, ConnectionError):
                # The server had closed it for being idle. All that we send may be sent twice.
                return self._exchange(method, path, body, headers)
            raise
