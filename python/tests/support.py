"""A debugger on a free loopback port."""

import json
import subprocess
import textwrap
import urllib.parse
import urllib.request
from pathlib import Path

import acpscope

ROOT = Path(__file__).resolve().parents[2]


class Debugger:
    def __init__(self, folder, profile="debug"):
        self.folder, self.profile, self.port = folder, profile, 0

    def __enter__(self):
        command = [ROOT / "target" / self.profile / "acpscope-debugger", "--listen", str(self.port)]
        options = ["--db", "db", "--tape-dir", "tapes"]
        self.process = subprocess.Popen(command + options, cwd=self.folder, env={}, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().split()[-1]
        self.port = urllib.parse.urlsplit(self.url).port
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def get(self, path):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.url + path) as response:
            return json.load(response)

    def sessions(self):
        assert acpscope.flush(30)
        return self.get("/api/sessions?order=asc&limit=1000")["sessions"]

    def about(self, session, route):
        return self.get(f"/api/sessions/{urllib.parse.quote(session['id'], safe='')}/{route}")

    def events(self, kind):
        pages = (self.about(it, f"traces?full=true&limit=10000&event_type={kind}") for it in self.sessions())
        return [event for page in pages for event in page["traces"]]

    def outline(self):
        lines = []
        for session in self.sessions():
            figures = "{total_tokens} tokens, {llm_calls} model, {tool_calls} tool, {errors} failed"
            lines.append(("{agent_name} ({framework}) {status}: " + figures).format(**session))
            for step in self.about(session, "steps")["steps"]:
                name = step.get("model", step["name"]) if step["kind"] == "model" else step["name"]
                outcome = "" if step["outcome"] == "ok" else f"[{step['outcome']}]"
                lines.append(
                    "  " * (step["depth"] + 1) + " ".join(filter(None, [step["kind"], name, step["title"], outcome]))
                )
        return "\n".join(lines)

    def check(self, expected):
        """Every session as the page would draw it."""
        actual = self.outline()
        assert actual == textwrap.dedent(expected).strip(), f"\n{actual}"
