"""What waits to be sent, and the requests that it makes."""

import datetime
import json
from typing import Literal, NamedTuple

from ._values import encode_slowly


class Item(NamedTuple):
    kind: Literal["sessions", "events", "checkpoints", "spans"]
    json: str
    #: Its session as JSON, which goes with each batch, so that no batch depends on an earlier one.
    session: str | None = None
    #: Since the Unix epoch. It is written out in the background.
    seconds: float | None = None

    def text(self) -> str:
        return self.json if self.seconds is None else f'{{"timestamp":"{timestamp(self.seconds)}",{self.json[1:]}'

    def simplified(self) -> "Item":
        """With less depth, which is not worth checking until the server has refused it."""
        return self._replace(json=encode_slowly(json.loads(self.json), 2 * len(self.json)))


def timestamp(seconds: float) -> str:
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC).isoformat()


def requests(items: list[Item]) -> list[tuple[str, str]]:
    """Paths and bodies. Spans come second, so that their sessions exist."""
    lists: dict[str, list[str]] = {"sessions": [], "events": [], "checkpoints": [], "spans": []}
    lists["sessions"].extend(dict.fromkeys(item.session for item in items if item.session))
    for item in items:
        lists[item.kind].append(item.text())
    spans = lists.pop("spans")
    own = ",".join(f'"{kind}":[{",".join(texts)}]' for kind, texts in lists.items())
    first = [("/api/traces", f"{{{own}}}")] if any(lists.values()) else []
    return first + ([("/v1/traces", f'{{"resourceSpans":[{",".join(spans)}]}}')] if spans else [])
