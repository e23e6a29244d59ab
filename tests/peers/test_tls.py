"""TLS for both transports, against grpcio and Python's `ssl`, with certificates made here."""

import select
import socket
import ssl
import threading
from datetime import datetime

import grpc
import pytest
import trustme
from grpc_sink import GrpcSink
from otlp_sink import HttpSink

AUTHORITY, STRANGER = trustme.CA(), trustme.CA()
SERVER, CLIENT = AUTHORITY.issue_cert("127.0.0.1"), AUTHORITY.issue_cert("client.test")
EXPIRED = AUTHORITY.issue_cert("127.0.0.1", not_before=datetime(2020, 1, 1), not_after=datetime(2021, 1, 1))
TRUST = {"certificate": AUTHORITY.cert_pem.bytes()}
MUTUAL = TRUST | {"client_certificate": CLIENT.cert_chain_pems[0].bytes(), "client_key": CLIENT.private_key_pem.bytes()}
FROM_NOTEPAD = {name: b"\xef\xbb\xbf" + pem.replace(b"\n", b"\r\n") for name, pem in MUTUAL.items()}

# The server's certificate, whether it wants one of ours, our files, and what `doctor` says.
CASES = {
    "private authority": (SERVER, False, TRUST, "ok:"),
    "mutual": (SERVER, True, MUTUAL, "ok:"),
    "BOM and CRLF": (SERVER, True, FROM_NOTEPAD, "ok:"),
    "built-in roots": (SERVER, False, {}, "its certificate is not trusted"),
    "another authority": (STRANGER.issue_cert("127.0.0.1"), False, TRUST, "its certificate is not trusted"),
    "wrong name": (AUTHORITY.issue_cert("other.test"), False, TRUST, "its certificate is for another name"),
    "expired": (EXPIRED, False, TRUST, "its certificate has expired"),
    "wrong key": (SERVER, True, MUTUAL | {"client_key": SERVER.private_key_pem.bytes()}, "key do not work"),
    "not PEM": (SERVER, False, {"certificate": b"hello"}, "it holds no PEM certificate"),
}


def serve(protocol, certificate, mutual=False):
    if protocol == "grpc":
        pair = (certificate.private_key_pem.bytes(), certificate.cert_chain_pems[0].bytes())
        return GrpcSink(
            credentials=grpc.ssl_server_credentials([pair], TRUST["certificate"] if mutual else None, mutual)
        )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    AUTHORITY.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED if mutual else ssl.CERT_NONE
    sink = HttpSink()
    sink.server.socket = context.wrap_socket(sink.server.socket, server_side=True)
    sink.url = sink.url.replace("http:", "https:")
    return sink


def saved(folder, files):
    for name, pem in files.items():
        (folder / name).write_bytes(pem)
    return {name: folder / name for name in files}


@pytest.mark.parametrize("protocol", ["grpc", "http"])
@pytest.mark.parametrize(("certificate", "mutual", "files", "words"), CASES.values(), ids=CASES)
def test_certificates(doctor, tmp_path, protocol, certificate, mutual, files, words):
    with serve(protocol, certificate, mutual) as sink:
        code, said = doctor(sink.url, protocol, **saved(tmp_path, files))
    assert words in said.splitlines()[-1]
    assert (code, len(sink.spans())) == ((0, 1) if words == "ok:" else (1, 0))


@pytest.mark.parametrize("protocol", ["grpc", "http"])
def test_the_systems_authorities_are_trusted_unless_others_are_named(doctor, tmp_path, protocol):
    files = saved(tmp_path, {"system": TRUST["certificate"], "named": STRANGER.cert_pem.bytes()})
    system = {"SSL_CERT_FILE": str(files["system"])}
    with serve(protocol, SERVER) as sink:
        assert doctor(sink.url, protocol, env=system)[0] == 0
        assert "not trusted" in doctor(sink.url, protocol, env=system, certificate=files["named"])[1]


@pytest.mark.parametrize("proxy_scheme", ["http", "https"])
def test_https_goes_through_a_proxys_tunnel(doctor, tmp_path, proxy_scheme):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    SERVER.configure_cert(context)
    with (
        serve("http", AUTHORITY.issue_cert("collector.invalid")) as sink,
        socket.create_server(("127.0.0.1", 0)) as own,
    ):
        listener = context.wrap_socket(own, server_side=True) if proxy_scheme == "https" else own
        proxy = {"HTTPS_PROXY": f"{proxy_scheme}://127.0.0.1:{listener.getsockname()[1]}"}
        threading.Thread(target=tunnel, args=(listener, sink.server.server_address), daemon=True).start()
        code, said = doctor("https://collector.invalid", "http", env=proxy, **saved(tmp_path, TRUST))
    assert (code, len(sink.spans())) == (0, 1), said


def tunnel(listener, address):
    """Serves one CONNECT, and joins it to `address` whatever it asks for."""
    with listener, listener.accept()[0] as client, socket.create_connection(address) as server:
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            head += client.recv(1)
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        other = {client: server, server: client}
        while True:
            source = select.select(list(other), [], [])[0][0]
            data = source.recv(65536)
            if not data:
                return
            other[source].sendall(data)


# Over HTTP the server's alert races its hanging up, and the words differ.
@pytest.mark.parametrize(
    ("protocol", "words"), [("grpc", "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE"), ("http", "failed:")]
)
def test_a_missing_client_certificate(doctor, tmp_path, protocol, words):
    with serve(protocol, SERVER, mutual=True) as sink:
        code, said = doctor(sink.url, protocol, **saved(tmp_path, TRUST))
    assert (code, sink.spans(), words in said.splitlines()[-1]) == (1, [], True), said


@pytest.mark.parametrize(("server", "client"), [("grpc", "http"), ("http", "grpc")])
def test_the_wrong_protocol_names_the_flag(doctor, tmp_path, server, client):
    with serve(server, SERVER) as sink:
        code, said = doctor(sink.url, client, **saved(tmp_path, TRUST))
    assert (code, "--otlp-protocol" in said.splitlines()[-1]) == (1, True), said


@pytest.mark.parametrize(("protocol", "cleartext"), [("grpc", GrpcSink), ("http", HttpSink)])
def test_the_wrong_scheme_is_named(doctor, protocol, cleartext):
    with serve(protocol, SERVER) as sink:
        assert "https://" in doctor(sink.url.replace("https:", "http:"), protocol)[1].splitlines()[-1]
    with cleartext() as sink:
        assert "http://" in doctor(sink.url.replace("http:", "https:"), protocol)[1].splitlines()[-1]
