"""The debugger behind a real nginx, with its default buffering and each of the usual ways to pass `Host` on."""

import json
import shutil
import socket
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import pytest

KEY = "sesame"
NGINX_CONFIG = """
daemon off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port};
        location / {{
            proxy_pass {upstream};
            proxy_set_header Host {host};
            client_max_body_size 64m;
        }}
    }}
}}
"""


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


class Site:
    """Asks nginx as a browser does that has the page open at `origin`."""

    def __init__(self, port):
        self.port = port
        self.host = f"debugger.test:{port}"
        self.origin = f"http://{self.host}"

    @contextmanager
    def open(self, method, path, body=None, origin=None):
        headers = {"Host": self.host, "Origin": origin or self.origin, "Authorization": f"Bearer {KEY}"}
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request(method, path, body and json.dumps(body), headers)
            yield connection.getresponse()

    def status(self, *request, **options):
        with self.open(*request, **options) as response:
            return response.status


@pytest.fixture(params=["$proxy_host", "$host", "$http_host"])
def site(request, acpscope, environment, tmp_path):
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    assert nginx, "nginx is missing: install nginx-light"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        site = Site(listener.getsockname()[1])
        options = ["--listen", "0", "--db", "db", "--tape-dir", "tapes", "--public-url", site.origin]
        with running(
            [f"{acpscope}-debugger", *options],
            cwd=tmp_path,
            env=environment | {"ACPSCOPE_API_KEY": KEY},
            stdout=subprocess.PIPE,
            text=True,
        ) as debugger:
            upstream = debugger.stdout.readline().split()[-1]
            config = NGINX_CONFIG.format(port=site.port, upstream=upstream, host=request.param)
            (tmp_path / "nginx.conf").write_text(config)
            # nginx takes over the sockets that NGINX names, so the port is ours from the start.
            with running(
                [nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"],
                env={"NGINX": f"{listener.fileno()};"},
                pass_fds=[listener.fileno()],
            ):
                yield site


def test_the_public_site_is_served_and_another_is_not(site):
    assert site.status("GET", "/") == 200
    assert site.status("POST", "/api/sessions", {"id": "s"}) == 201
    assert site.status("POST", "/api/sessions", {"id": "t"}, origin="http://other.test") == 403
    assert site.status("POST", "/api/sessions", {"id": "t"}, origin="http://debugger.test") == 403


def test_an_event_arrives_while_its_stream_is_open(site):
    site.status("POST", "/api/sessions", {"id": "s"})
    with site.open("GET", "/api/sessions/s/stream") as stream:
        assert stream.readline() == b": open\n"
        site.status("POST", "/api/traces", {"session_id": "s", "id": "news", "event_type": "x"})
        assert next(line for line in stream if line.startswith(b"id:")) == b"id: news\n"
