"""A collector on loopback that decodes with OpenTelemetry's own generated classes."""

import base64
import gzip
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from google.protobuf import json_format
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

ROUTES = {"/v1/traces": ExportTraceServiceRequest, "/v1/metrics": ExportMetricsServiceRequest}
ID_DIGITS = {"traceId": 32, "spanId": 16, "parentSpanId": 16}


class Received:
    """Decoded export requests, whichever transport brought them."""

    def __init__(self):
        self.requests = []

    def resource_spans(self):
        return [it for request in self.requests for it in getattr(request, "resource_spans", [])]

    def resource_metrics(self):
        return [it for request in self.requests for it in getattr(request, "resource_metrics", [])]

    def spans(self):
        return [span for resource in self.resource_spans() for scope in resource.scope_spans for span in scope.spans]

    def span(self, name):
        (span,) = [span for span in self.spans() if span.name == name]
        return span

    def metrics(self):
        """The latest export of each metric, by name."""
        scopes = [scope for resource in self.resource_metrics() for scope in resource.scope_metrics]
        return {metric.name: metric for scope in scopes for metric in scope.metrics}


class HttpSink(Received):
    """Serves OTLP/HTTP inside a `with` block, which fails at its end if a request could not be decoded."""

    def __init__(self):
        super().__init__()
        self.headers = []
        self.errors = []
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.sink = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.05]).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()
        if self.errors:
            raise ExceptionGroup("requests that are not OTLP", self.errors)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        sink, content_type = self.server.sink, self.headers["Content-Type"]
        body = self.rfile.read(int(self.headers["Content-Length"]))
        sink.headers.append(self.headers)
        try:
            if self.headers["Content-Encoding"] == "gzip":
                body = gzip.decompress(body)
            decode, reply = ENCODINGS[content_type]
            sink.requests.append(decode(ROUTES[self.path], body))
        except Exception as error:
            sink.errors.append(error)
            self.send_error(400)
            return
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


def from_protobuf(message_type, body):
    message = message_type.FromString(body)
    size = message.ByteSize()
    message.DiscardUnknownFields()
    assert message.ByteSize() == size, "unknown fields"
    return message


def from_json(message_type, body):
    return json_format.ParseDict(json.loads(body, object_hook=to_protobuf_json), message_type())


def to_protobuf_json(fields):
    """Checks the ways in which OTLP/JSON is stricter than protobuf's JSON, and turns its hex ids into base64."""
    for key, value in fields.items():
        assert "_" not in key, f"{key} is not in lowerCamelCase"
        if key in ("kind", "code", "aggregationTemporality"):
            assert isinstance(value, int), f"{key} is not a number"
        if key in ID_DIGITS and value:
            assert re.fullmatch(f"[0-9a-f]{{{ID_DIGITS[key]}}}", value), f"{key} is not hex"
            fields[key] = base64.b64encode(bytes.fromhex(value)).decode()
    return fields


ENCODINGS = {"application/x-protobuf": (from_protobuf, b""), "application/json": (from_json, b"{}")}


def attributes(item):
    return {pair.key: plain(pair.value) for pair in item.attributes}


def plain(value):
    kind = value.WhichOneof("value")
    return [plain(item) for item in value.array_value.values] if kind == "array_value" else getattr(value, kind)
