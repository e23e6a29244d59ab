"""The settings of this process."""

import atexit
import dataclasses
import os
import threading

from . import _nesting
from ._batch import Item
from ._log import harmless, warn_once
from ._sender import Sender

DEFAULT_ENDPOINT = "http://127.0.0.1:4318"


@dataclasses.dataclass(frozen=True)
class Client:
    #: None while tracing is off.
    sender: Sender | None
    sample_rate: float = 1.0
    min_importance: float = 0.6

    @harmless
    def send(self, item: Item) -> None:
        if self.sender:
            self.sender.put(item)


_client: Client | None = None
_changing = threading.RLock()


def init(
    endpoint: str | None = None,
    *,
    api_key: str | None = None,
    enabled: bool = True,
    sample_rate: float = 1.0,
    min_importance: float = 0.6,
    queue_size: int = 10_000,
    follow_threads: bool = True,
) -> None:
    """Says where events go. Without a call, the first event makes one with the defaults.

    Of the steps that are less important than `min_importance`, the share `sample_rate` is kept.
    A setting that cannot be used is logged, and turns tracing off.
    """
    global _client
    endpoint = endpoint or os.environ.get("ACPSCOPE_ENDPOINT") or DEFAULT_ENDPOINT
    sender = None
    try:
        if not (0 <= sample_rate <= 1 and 0 <= min_importance <= 1 and queue_size > 0):
            raise ValueError("sample_rate and min_importance must be from 0 to 1, and queue_size above 0")
        if enabled:
            sender = Sender(endpoint, api_key or os.environ.get("ACPSCOPE_API_KEY"), queue_size)
    except Exception as error:
        warn_once("tracing is off: %s", error)
    with _changing:
        _close()
        _client = Client(sender, sample_rate, min_importance) if sender else Client(None)
        if sender and follow_threads:
            _nesting.follow_threads()


def flush(timeout: float = 5.0) -> bool:
    """Sends what is waiting, and returns whether the server took all of it."""
    return _client.sender.flush(timeout) if _client and _client.sender else True


def client() -> Client:
    if _client is None:
        with _changing:
            if _client is None:
                init()
    assert _client
    return _client


@atexit.register
def _close() -> None:
    if _client and _client.sender:
        _client.sender.close()


def _after_fork() -> None:
    global _changing
    _changing = threading.RLock()
    if _client and _client.sender:
        _client.sender.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
