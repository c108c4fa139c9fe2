"""The two forges that stories.py runs against, behind the same few methods.

Each has the repository acme/rt, on loopback, with the logins of LOGINS.
"""

import base64
import json
import os
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.request
from http.server import ThreadingHTTPServer
from pathlib import Path

import standin

LOGINS = ("acme", "lab", "member", "monitor", "stranger")
PATIENCE_SECONDS = int(os.environ.get("PATIENCE_SECONDS", 300))


def sh(command):
    return subprocess.check_output(command, shell=True, text=True).strip()


def until(holds, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := holds()):
        assert time.monotonic() < deadline, f"no {what}"
        time.sleep(0.1)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class StandIn:
    """The lab signs in as a GitHub App, whose tokens last a few seconds."""

    name = "github"

    def __init__(self, hook_port):
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), standin.Handler)
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        self.control, self.hook_port = standin.Control(), hook_port
        self.url = str(Path("rt.git").resolve())
        sh("git init -q --bare -b main rt.git && openssl genrsa -out app.pem 2048 2>&1 && "
           "openssl rsa -in app.pem -pubout -out app.pub 2>&1")
        standin.app.update(public_key="app.pub", life=6)
        self.settings = {
            "api": f"http://127.0.0.1:{self.server.server_port}",
            "app": {"id": "77", "installation": 5, "key_file": str(Path("app.pem").resolve())}}
        self.numbers = {}

    def close(self):
        self.server.shutdown()

    def announce(self, number, action, login, **parts):
        parts["pull_request"] = standin.pulls[f"pulls/{number}"]
        self.control.announce("pull_request", action, parts, login, port=self.hook_port)

    def push(self, branch, fork=False):
        if not fork:
            sh(f"git -C work push -qf {self.url} HEAD:refs/heads/{branch}")
        if number := self.numbers.get(branch):
            sh(f"git -C work push -qf {self.url} HEAD:refs/pull/{number}/head")
            head = standin.pulls[f"pulls/{number}"]["head"]
            head["sha"] = sh("git -C work rev-parse HEAD")
            head["repo"]["pushed_at"] = standin.stamp()
            self.announce(number, "synchronize", "stranger")

    def open_issue(self, login, text):
        number = len(standin.issues) + 1
        self.control.issue(number, login, text, port=self.hook_port)
        return number

    def open_pull(self, branch, title, fork=False):
        number = self.numbers[branch] = self.open_issue("stranger", "")
        issue = standin.issues[f"issues/{number}"]
        issue.update(pull_request={"url": ""}, title=title)
        standin.pulls[f"pulls/{number}"] = {
            **issue, "labels": [], "base": {"ref": "main", "repo": {"full_name": "acme/rt"}},
            "head": {"repo": {"full_name": "stranger/rt" if fork else "acme/rt"}}}
        self.push(branch, fork)
        return number

    def comment(self, number, login, text):
        self.control.comment(number, login, text, port=self.hook_port)

    def label(self, number, login):
        standin.pulls[f"pulls/{number}"]["labels"].append({"name": "perf"})
        self.announce(number, "labeled", login, label={"name": "perf"})

    def merge(self, number):
        pull = standin.pulls[f"pulls/{number}"]
        sh("git -C work checkout -q main")
        sh(f"git -C work merge -q --no-ff -m Merge {pull['head']['sha']}")
        pull.update(merged_at=standin.stamp(), merge_commit_sha=sh("git -C work rev-parse HEAD"))
        self.push("main")

    def answers(self, number):
        return [one["body"] for one in self.control.state()["answers"]
                if one["place"] == f"issues/{number}"]

    def status(self, commit):
        return standin.statuses.get(commit, {}).get("state")

    def filed(self):
        with standin.lock:
            return [one for one in standin.issues.values()
                    if one["user"]["login"] == standin.LAB_LOGIN]


class Gitea:
    """The real server. It does not run as root, so root starts it as `nobody`."""

    name = "gitea"
    PASSWORD = "only-for-this-test"

    def __init__(self, hook_port):
        self.host = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.host}/acme/rt.git"
        home = Path("gitea").resolve()
        (home / "custom/conf").mkdir(parents=True)
        (home / "custom/conf/app.ini").write_text(
            f"[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {self.host.split(':')[1]}\n"
            f"ROOT_URL = http://{self.host}/\nDISABLE_SSH = true\nOFFLINE_MODE = true\n"
            "[database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 60000\n"
            "[security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1\n"
            "[webhook]\nALLOWED_HOST_LIST = loopback\n[cron.update_checker]\nENABLED = false\n"
            "[log]\nLEVEL = Error\n")
        account = {"env": {"PATH": os.environ["PATH"], "HOME": str(home)}, "cwd": home}
        if os.geteuid() == 0:
            sh(f"chmod 755 . && chown -R nobody {home}")
            account |= {"user": "nobody", "group": "nogroup", "extra_groups": []}
        gitea = [os.environ["GITEA"], "--work-path", str(home)]
        subprocess.check_output([*gitea, "migrate"], **account)
        for login in LOGINS:
            subprocess.check_output(
                [*gitea, "admin", "user", "create", "--username", login,
                 "--password", self.PASSWORD, "--email", f"{login}@example.invalid",
                 "--must-change-password=false"], **account)
        self.server = subprocess.Popen([*gitea, "web"], stdout=subprocess.DEVNULL, **account)
        try:
            self.furnish(hook_port)
        except BaseException:
            self.close()
            raise

    def furnish(self, hook_port):
        until(lambda: self.attempt("acme", "POST", "/user/repos", name="rt"), "Gitea")
        for login in ("lab", "member"):
            self.call("acme", "PUT", f"collaborators/{login}", permission="write")
        self.label_id = self.call("acme", "POST", "labels", name="perf", color="#ff0000")["id"]
        self.call("acme", "POST", "hooks", type="gitea", active=True,
                  events=["issues", "issue_comment", "pull_request"],
                  config={"url": f"http://127.0.0.1:{hook_port}/hooks/gitea",
                          "content_type": "json", "secret": standin.SECRET})
        token = self.call("lab", "POST", "/users/lab/tokens", name="culprit",
                          scopes=["write:issue", "write:repository"])
        Path("token").write_text(token["sha1"])
        self.settings = {"api": f"http://{self.host}/api/v1",
                         "token_file": str(Path("token").resolve())}

    def close(self):
        self.server.kill()
        self.server.wait()

    def call(self, login, method, path, **body):
        path = path if path.startswith("/") else f"/repos/acme/rt/{path}"
        secret = base64.b64encode(f"{login}:{self.PASSWORD}".encode()).decode()
        request = urllib.request.Request(
            f"http://{self.host}/api/v1{path}", json.dumps(body).encode() if body else None,
            {"Content-Type": "application/json", "Authorization": f"Basic {secret}"}, method=method)
        with urllib.request.urlopen(request) as answer:
            return json.loads(answer.read() or "true")

    def attempt(self, *call, **body):
        try:
            return self.call(*call, **body)
        except urllib.error.URLError:
            return None

    def push(self, branch, fork=False):
        owner = "stranger" if fork else "acme"
        if fork:
            self.attempt(owner, "POST", "forks", name="rt")
        sh(f"git -C work push -qf http://{owner}:{self.PASSWORD}@{self.host}/{owner}/rt.git "
           f"HEAD:refs/heads/{branch} 2>&1")

    def open_issue(self, login, text):
        return self.call(login, "POST", "issues", title="Slower", body=text)["number"]

    def open_pull(self, branch, title, fork=False):
        self.push(branch, fork)
        login, head = ("stranger", f"stranger:{branch}") if fork else ("member", branch)
        return until(lambda: self.attempt(login, "POST", "pulls", title=title, head=head,
                                          base="main"), "pull request")["number"]

    def comment(self, number, login, text):
        self.call(login, "POST", f"issues/{number}/comments", body=text)

    def label(self, number, login):
        self.call(login, "POST", f"issues/{number}/labels", labels=[self.label_id])

    def merge(self, number):
        until(lambda: self.attempt("member", "POST", f"pulls/{number}/merge", Do="merge"), "merge")
        sh(f"cd work && git checkout -q main && git pull -q {self.url} main")

    def answers(self, number):
        return [one["body"] for one in self.call("acme", "GET", f"issues/{number}/comments")
                if one["user"]["login"] == "lab"]

    def status(self, commit):
        return self.call("acme", "GET", f"commits/{commit}/status")["state"]

    def filed(self):
        return self.call("acme", "GET", "issues?state=all&type=issues&created_by=lab")
