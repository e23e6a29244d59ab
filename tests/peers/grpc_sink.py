"""A grpcio collector on loopback."""

import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import grpc
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as metrics
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2_grpc import add_MetricsServiceServicer_to_server
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces
from opentelemetry.proto.collector.trace.v1.trace_service_pb2_grpc import add_TraceServiceServicer_to_server
from otlp_sink import Received


class GrpcSink(Received):
    """Serves in a `with` block. The nth call for traces goes through `script[n]`, which may abort or answer."""

    def __init__(self, *script, port=0, credentials=None, **settings):
        super().__init__()
        self.script, self.calls = list(script), []
        self.server = grpc.server(ThreadPoolExecutor(4), **settings)
        add_TraceServiceServicer_to_server(SimpleNamespace(Export=self.export_traces), self.server)
        add_MetricsServiceServicer_to_server(SimpleNamespace(Export=self.export_metrics), self.server)
        address = f"127.0.0.1:{port}"
        self.port = (
            self.server.add_secure_port(address, credentials) if credentials else self.server.add_insecure_port(address)
        )
        self.url = f"{'https' if credentials else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        self.server.start()
        return self

    def __exit__(self, *_):
        self.server.stop(0).wait()

    def export_traces(self, request, context):
        headers, left = dict(context.invocation_metadata()), context.time_remaining()
        self.calls.append(SimpleNamespace(at=time.monotonic(), peer=context.peer(), headers=headers, time_left=left))
        reply = self.script.pop(0)(context) if self.script else None
        self.requests.append(request)
        return reply or traces.ExportTraceServiceResponse()

    def export_metrics(self, request, _):
        self.requests.append(request)
        return metrics.ExportMetricsServiceResponse()
