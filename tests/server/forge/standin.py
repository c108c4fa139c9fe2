#!/usr/bin/python3
"""A stand-in for GitHub on loopback, written from its REST and webhook documentation.

It serves issues, comments, pull requests, statuses and an App's tokens with
 GitHub's paging, limits and errors, and signs deliveries.
Tests steer it by POST /control/VERB with JSON; see Control. It prints its port and serves forever.
"""
import base64
import hashlib
import hmac
import http.client
import itertools
import json
import re
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

REPO = "acme/rt"
BY_NAME, BY_NUMBER = f"/repos/{REPO}/", "/repositories/1/"
TOKEN = "test-token"
SECRET = "test-secret"
LAB_LOGIN = "lab[bot]"
MAX_BODY_CHARACTERS = 65536
LIMIT_MESSAGES = {403: "You have exceeded a secondary rate limit.", 429: "Too Many Requests"}

lock = threading.RLock()
ids = itertools.count(4_000_000_000)
issues = {}
comments = []
pulls = {}
statuses = {}
app = {"public_key": None, "life": 3600}
tokens = {TOKEN: float("inf")}  # When each expires.
calls = []
faults = []
hooks = []
deliveries = []
late = []  # Calls whose effect is yet to come.
renamed = threading.Event()
limit = {"ends": 0.0, "broken": 0}


def stamp(seconds_ago=0):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - seconds_ago))


def new_item(login, body, seconds_ago=0):
    now = stamp(seconds_ago)
    return {"id": next(ids), "user": {"login": login}, "body": body,
            "created_at": now, "updated_at": now}


def add_comment(place, login, body):
    comment = {**new_item(login, body), "place": place}
    comments.append(comment)
    if place in issues:
        issues[place]["comments"] += 1
        issues[place]["updated_at"] = stamp()
    return comment


def paged(items, path, query):
    size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
    link = f'<{path}?{urlencode({**query, "page": page + 1})}>; rel="next"'
    more = {"Link": link} if len(items) > page * size else {}
    return 200, items[(page - 1) * size:page * size], more


def list_issues(path, query):
    found = [issue for issue in issues.values()
             if ("labels" not in query or {"name": query["labels"]} in issue["labels"])
             and issue["updated_at"] >= query.get("since", "")]
    found.sort(key=lambda issue: issue[query.get("sort", "created") + "_at"],
               reverse=query.get("direction", "desc") == "desc")
    return paged(found, path, query)


def grant_token(proof):
    """For the App 77, if its JSON Web Token is signed and current."""
    signed, _, signature = proof.rpartition(".")
    claims = json.loads(base64.urlsafe_b64decode(signed.split(".")[1] + "=="))
    with tempfile.NamedTemporaryFile() as file:
        file.write(base64.urlsafe_b64decode(signature + "=="))
        file.flush()
        verify = ["openssl", "dgst", "-sha256", "-verify", app["public_key"],
                  "-signature", file.name]
        refused = subprocess.run(verify, input=signed.encode(), capture_output=True).returncode
    now = time.time()
    if refused or claims["iss"] != "77" or not claims["iat"] <= now < claims["exp"] <= now + 600:
        return 401, {"message": "A JSON web token could not be decoded"}, {}
    token = f"ghs_{uuid.uuid4().hex}"
    tokens[token] = now + app["life"]
    return 201, {"token": token, "expires_at": stamp(-app["life"])}, {}


def serve_repository(method, path, body):
    if (method, path) == ("POST", "issues"):
        number = 1 + max((one["number"] for one in issues.values()), default=0)
        issues[f"issues/{number}"] = {**new_item(LAB_LOGIN, ""), **body, "number": number,
                                      "state": "open", "labels": [], "comments": 0}
        return 201, issues[f"issues/{number}"], {}
    if method == "PATCH" and path in issues:
        issues[path].update(body)
        return 200, issues[path], {}
    if method == "GET" and path in pulls:
        return 200, pulls[path], {}
    if method == "POST" and (match := re.fullmatch(r"statuses/(\w{40})", path)):
        statuses[match[1]] = body
        return 201, body, {}
    if match := re.fullmatch(r"commits/(\w{40})/pulls", path):
        return 200, [one for one in pulls.values() if one.get("merge_commit_sha") == match[1]], {}
    return None


def serve_api(method, path, query, body):
    if "body" in body and not 0 < len(body["body"]) <= MAX_BODY_CHARACTERS:
        return 422, {"message": "Validation Failed"}, {}
    if answer := serve_repository(method, path.removeprefix(BY_NAME), body):
        return answer
    if (method, path) == ("GET", f"/repos/{REPO}/issues"):
        return list_issues(path, query)
    if match := re.fullmatch(rf"/repos/{REPO}/((issues|commits)/\w+)/comments", path):
        if method == "POST":
            return 201, add_comment(match[1], LAB_LOGIN, body["body"]), {}
        return paged([one for one in comments if one["place"] == match[1]], path, query)
    for comment in comments:
        family = "issues/comments" if comment["place"] in issues else "comments"
        if path == f"/repos/{REPO}/{family}/{comment['id']}":
            if method == "DELETE":
                comments.remove(comment)
                return 204, None, {}
            comment.update(body=body["body"], updated_at=stamp())
            return 200, comment, {}
    return 404, {"message": "Not Found"}, {}


def refusal(fault):
    status, headers = fault["status"], {}
    if "retry_after" in fault:
        headers["Retry-After"] = fault["retry_after"]
        limit["ends"] = time.time() + fault["retry_after"]
    if "reset_after" in fault:
        limit["ends"] = int(time.time()) + fault["reset_after"]
        headers.update({"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": limit["ends"]})
    return status, {"message": LIMIT_MESSAGES[status] if headers else "Refused"}, headers


def take_fault(method, path=""):
    fault = next((one for one in faults
                  if one["method"] == method and path.endswith(one.get("path", ""))), {})
    if fault:
        faults.remove(fault)
    return fault


def send(delivery, port, secret=SECRET, name=None):
    body = json.dumps(delivery["payload"]).encode()
    if delivery["form"]:
        body = urlencode({"payload": body}).encode()
    headers = {
        "Content-Type": "application/" + ("x-www-form-urlencoded" if delivery["form"] else "json"),
        "X-GitHub-Event": delivery["event"],
        "X-GitHub-Delivery": name or delivery["name"],
    }
    if secret:
        digest = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
        headers["X-Hub-Signature-256"] = "sha256=" + digest
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("POST", "/hooks/github", body, headers)
    answer = connection.getresponse()
    return {"status": answer.status, "body": answer.read().decode()}


class Control:
    """With `port`, what happens is also delivered to the lab there, signed with `secret`."""

    @staticmethod
    def announce(event, action, parts, login, port=None, secret=SECRET, form=False):
        payload = {"action": action, "repository": {"full_name": REPO},
                   "sender": {"login": login}, **parts}
        deliveries.append({"event": event, "payload": payload, "form": form,
                           "name": str(uuid.uuid4())})
        return send(deliveries[-1], port, secret) if port else {}

    def issue(self, number, login, body, label="perf", seconds_ago=0, **how):
        issue = {**new_item(login, body, seconds_ago), "number": number, "title": "Slower",
                 "html_url": f"https://git.example/{REPO}/issues/{number}",
                 "labels": [{"name": label}], "comments": 0}
        with lock:
            issues[f"issues/{number}"] = issue
        return self.announce("issues", "opened", {"issue": issue}, login, **how)

    def label(self, number, login, **how):
        parts = {"issue": issues[f"issues/{number}"]}
        return self.announce("issues", "labeled", parts, login, **how)

    def comment(self, number, login, body, times=1, **how):
        with lock:
            added = [add_comment(f"issues/{number}", login, body) for _ in range(times)]
        parts = {"issue": issues[f"issues/{number}"], "comment": added[-1]}
        return self.announce("issue_comment", "created", parts, login, **how)

    def review(self, number, login, body, **how):
        review = {"id": len(deliveries) + 1, "user": {"login": login}, "body": body}
        parts = {"pull_request": issues[f"issues/{number}"], "review": review}
        return self.announce("pull_request_review", "submitted", parts, login, **how)

    def commit_comment(self, commit, login, body, **how):
        with lock:
            comment = {**add_comment(f"commits/{commit}", login, body), "commit_id": commit}
        return self.announce("commit_comment", "created", {"comment": comment}, login, **how)

    def redeliver(self, port, name=None):
        return send(deliveries[-1], port, name=name)

    def fault(self, **fault):
        """Spoils the next call of `method` whose path ends in `path`, if that is given:
        with a `status`, or else by never answering.
        Its `effect` comes `before` that, `with the next` call that writes, or by default never."""
        faults.append(fault)

    def rename(self):
        """From now on the API redirects from the repository's name to its number."""
        renamed.set()

    def delete_answers(self):
        with lock:
            comments[:] = [one for one in comments if one["user"]["login"] != LAB_LOGIN]

    def state(self):
        with lock:
            return {"answers": [dict(one) for one in comments if one["user"]["login"] == LAB_LOGIN],
                    "calls": list(calls), "hooks": list(hooks),
                    "faults": len(faults), "limits_broken": limit["broken"]}


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, body, headers):
        with lock:
            data = b"" if status == 204 else json.dumps(body).encode()
        try:
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(data)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            pass  # The caller gave up, or was killed.

    def hook(self, raw):
        digest = hmac.new(SECRET.encode(), raw, hashlib.sha256).hexdigest()
        status = take_fault("HOOK").get("status", 200)
        hooks.append({"payload": json.loads(raw), "status": status,
                      "delivery": self.headers["X-Culprit-Delivery"],
                      "signed": self.headers["X-Culprit-Signature-256"] == "sha256=" + digest})
        return status, {}, {}

    def api(self, call):
        if not self.headers["User-Agent"]:
            return 403, {"message": "A User-Agent is required"}, {}
        with lock:
            calls.append(f"{self.command} {call[1]}")
            token = self.headers["Authorization"].removeprefix("Bearer ")
            if call[1] == "/app/installations/5/access_tokens":
                return grant_token(token)
            if tokens.get(token, 0) < time.time():
                return 401, {"message": "Bad credentials"}, {}
            limit["broken"] += time.time() < limit["ends"] - 0.01
            fault = take_fault(self.command, call[1])
            while late and self.command != "GET":
                serve_api(*late.pop())
            if not fault:
                return serve_api(*call)
            if fault.get("effect") == "before":
                serve_api(*call)
            if "status" in fault:
                return refusal(fault)
            if fault.get("effect") == "with the next":
                late.append(call)
        self.rfile.read()  # Until the caller hangs up.
        return 504, {"message": "Gateway Timeout"}, {}

    def serve(self):
        url = urlsplit(self.path)
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(raw or "{}")
        if url.path.startswith("/control/"):
            self.answer(200, getattr(Control(), url.path.split("/")[2])(**body) or {}, {})
        elif url.path == "/hook":
            self.answer(*self.hook(raw))
        elif renamed.is_set() and url.path.startswith(BY_NAME):
            self.answer(301 if self.command == "GET" else 307, {"message": "Moved Permanently"},
                        {"Location": self.path.replace(BY_NAME, BY_NUMBER)})
        else:
            path = url.path.replace(BY_NUMBER, BY_NAME)
            self.answer(*self.api((self.command, path, dict(parse_qsl(url.query)), body)))

    do_GET = do_POST = do_PATCH = do_DELETE = serve

    def log_message(self, *arguments):
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port)
    sys.stdout.flush()
    server.serve_forever()
