"""Checkpoints, read back from the server."""

import contextlib
import dataclasses
import json
from typing import Any
from urllib.parse import quote

from ._client import client, flush
from ._server import TROUBLES, Server

ANSWER_SECONDS = 10.0


class CheckpointError(Exception):
    """A checkpoint could not be loaded."""


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    id: str
    session_id: str
    state: Any
    memory: Any


def load_checkpoint(checkpoint_id: str | None = None, *, session_id: str | None = None) -> Checkpoint:
    """Loads that checkpoint, or a session's last. Unlike recording, this waits for the server, and can raise."""
    if checkpoint_id:
        found = _get(f"/api/checkpoints/{quote(checkpoint_id, safe='')}")
    elif session_id:
        listed = _get(f"/api/sessions/{quote(session_id, safe='')}/checkpoints")["checkpoints"]
        if not listed:
            raise CheckpointError(f"the session {session_id!r} has no checkpoint")
        found = listed[-1]
    else:
        raise CheckpointError("give a checkpoint's id or a session_id")
    return Checkpoint(found["id"], found["session_id"], found["state"], found["memory"])


def _get(path: str) -> Any:
    sender = client().sender
    if sender is None:
        raise CheckpointError("tracing is off, so there is no server to ask")
    flush()
    try:
        with contextlib.closing(Server(sender.endpoint, sender.api_key, ANSWER_SECONDS)) as server:
            status, answer = server.get(path)
        found = json.loads(answer)
    except (*TROUBLES, ValueError) as error:
        raise CheckpointError(f"no debugger answers at {sender.endpoint}: {error}") from error
    if status != 200:
        raise CheckpointError(f"the debugger answered {status}: {answer[:300].decode(errors='replace')}")
    return found
