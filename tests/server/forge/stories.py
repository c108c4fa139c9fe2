"""What people do on a forge, and what a real lab answers: stories.py StandIn|Gitea [STORY...]

It works in the current folder, which must be empty, with Culprit's programs on PATH.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import forges
import standin
from forges import sh, until

HOSTILE = "@all <img src=x> `|#1"
RECIPE_SECRET = "hunter2hunter2"


class Lab:
    def __init__(self, forge, hook_port):
        self.forge, self.programs = forge, {}
        sh(f"culprit lab init lab --listen tcp://127.0.0.1:{forges.free_port()} "
           f"--http 127.0.0.1:{hook_port} 2>&1")
        for member in ("user me --team perf --admin", "agent a1 --pool x", "agent a2 --pool y"):
            sh(f"culprit lab enroll lab {member} >{member.split()[1]}.key")
        Path("lab/secret").write_text(standin.SECRET)
        settings = {**forge.settings, "secret_file": "secret", "senders": ["monitor"],
                    "people": ["member"], "pause": "10ms", "gather": "100ms", "timeout": "5s"}
        with open("lab/lab.yaml", "a") as file:
            file.write(f"{forge.name}: {json.dumps(settings)}\n"
                       "alerts: [{project: rt, pool: x}]\n")
        here = Path.cwd()
        Path("lab/projects/rt.yaml").write_text(json.dumps({
            "repo": forge.url, "format": "lines", "bench": "cat cost",
            "env": {"API_TOKEN": RECIPE_SECRET, "CC": "cc"},
            "build": f"echo $CULPRIT_COMMIT $CC $API_TOKEN >>{here}/builds; "
                     f"while [ -e {here}/hold ]; do sleep 0.1; done",
            "track": {"branch": "main", "every": "200ms", "pools": ["x"], "issues": "acme/rt"},
            "pull_requests": {"repo": "acme/rt", "label": "perf", "pools": ["x", "y"],
                              "threshold": "5%", "tell": True}}))
        self.serve()
        for name in ("a1", "a2"):
            self.start(name, "culprit-agent", f"{name}.key", "--work", name, "--host", name)

    def start(self, name, *command):
        with open("log", "a") as log:
            self.programs[name] = subprocess.Popen(command, stdout=log, stderr=log)

    def serve(self):
        self.start("lab", "culprit", "lab", "serve", "lab")
        self.ask("jobs")

    def crash(self):
        self.programs["lab"].kill()
        self.programs["lab"].wait()
        self.serve()

    def ask(self, command):
        return json.loads(sh(f"culprit {command} --lab me.key --json"))

    def close(self):
        for program in self.programs.values():
            program.terminate()
            program.wait()

    def answer(self, number, part):
        """The one comment of the lab's that has the text."""
        found = until(lambda: [one for one in self.forge.answers(number) if part in one], part)
        assert len(found) == 1, found
        return found[0]

    def await_status(self, commit, state):
        until(lambda: self.forge.status(commit) == state, f"status {state}")

    def advance(self, cost=None):
        """Pushes a commit to main, and waits until the history has it."""
        tip = commit(cost)
        self.forge.push("main")
        until(lambda: tip in self.ask("history")["commits"], "measurement")
        return tip


def commit(cost=None, branch=None, title="Change"):
    if branch:
        sh(f"git -C work checkout -q -B {branch} main")
    if cost:
        Path("work/cost").write_text(f"parse: {cost} ms\n{HOSTILE}: 50 ms\n")
    Path("work/notes").write_text(os.urandom(8).hex())
    Path("title").write_text(title)
    return sh("cd work && git add . && git commit -q -F ../title && git rev-parse HEAD")


def an_alert_becomes_a_comment(lab, forge):
    base = commit(branch="release")
    commit()
    guilty = commit(150, title=HOSTILE)
    alert = {"baseline": base, "compare": commit(), "benchmarks": ["parse"]}
    forge.push("release")
    number = forge.open_issue("monitor", json.dumps(alert))
    assert "<img src" not in lab.answer(number, guilty[:7]).replace("\\<", "").split("```")[0]
    (regression,) = lab.ask("regressions")["regressions"]
    assert (regression["commit"], regression["state"]) == (guilty, "open"), regression
    sh(f"culprit triage {regression['id']} dismissed --lab me.key")

    forge.comment(number, "member", "/culprit comapre")
    lab.answer(number, "did you mean compare?")
    forge.comment(number, "member", "/culprit help")
    lab.answer(number, "Culprit's commands")


def a_pull_request_gets_its_table_and_status(lab, forge):
    commit(branch="slow")
    guilty = commit(130)
    head = commit()
    number = forge.open_pull("slow", HOSTILE)
    Path("hold").touch()
    forge.comment(number, "member", "/culprit compare")
    lab.await_status(head, "pending")
    lab.crash()
    Path("hold").unlink()
    lab.await_status(head, "failure")
    table = lab.answer(number, "+30.0%")
    assert "| x | y |" in table and table.index("parse") < table.index("img"), table
    assert len(forge.answers(number)) == 1

    forge.comment(number, "member", "/culprit bisect")
    lab.answer(number, guilty[:7])

    commit()
    forge.push("slow")
    lab.answer(number, "Out of date")
    forge.label(number, "member")
    lab.await_status(sh("git -C work rev-parse HEAD"), "failure")

    Path("hold").touch()
    abandoned = commit()
    forge.push("slow")
    lab.await_status(abandoned, "pending")
    mended = commit(102)
    forge.push("slow")
    until(lambda: lab.ask("jobs --status cancelled")["jobs"], "cancelled job")
    Path("hold").unlink()
    lab.await_status(mended, "success")
    assert len(forge.answers(number)) == 2


def a_fork_runs_only_as_a_person_saw_it(lab, forge):
    head = commit(140, branch="theirs")
    number = forge.open_pull("theirs", "From a fork", fork=True)
    forge.comment(number, "stranger", "/culprit compare")
    forge.label(number, "acme")
    lab.answer(number, "only when one of the lab's people asks")
    forge.comment(number, "member", "/culprit compare 0000000")
    lab.answer(number, "has been pushed to since")
    assert not lab.ask(f"jobs --commit {head}")["jobs"]

    forge.comment(number, "member", f"/culprit compare {head} --pool x")
    lab.await_status(head, "failure")
    builds = Path("builds").read_text()
    base = sh("git -C work rev-parse main")
    assert f"{head} cc\n" in builds and f"{head} cc {RECIPE_SECRET}" not in builds, builds
    assert f"{base} cc\n" in builds and f"{base} cc {RECIPE_SECRET}" in builds, builds

    later = commit(100)
    forge.push("theirs", fork=True)
    lab.answer(number, "Out of date")
    assert not lab.ask(f"jobs --commit {later}")["jobs"]
    refused = subprocess.run(f"culprit compare main {head} --pool x --lab me.key", shell=True,
                             capture_output=True, text=True)
    assert refused.returncode == 2 and "fork" in refused.stdout + refused.stderr, refused


def a_tracked_regression_files_and_closes_its_issue(lab, forge):
    sh("git -C work checkout -q main")
    for _ in range(4):
        lab.advance()
    guilty = commit(160, branch="landed")
    number = forge.open_pull("landed", "Slow it down")
    forge.merge(number)
    for _ in range(3):
        lab.advance()
    (issue,) = until(forge.filed, "issue")
    assert guilty in issue["body"] and "+60.0%" in issue["title"], issue
    assert "culprit bisect" in issue["body"] and RECIPE_SECRET not in issue["body"], issue
    lab.answer(number, "traced a regression to this pull request")

    lab.crash()
    fix = lab.advance(100)
    for _ in range(2):
        lab.advance()
    until(lambda: forge.filed()[0]["state"] == "closed", "closed issue")
    (issue,) = forge.filed()
    assert fix[:7] in issue["body"] and len(forge.answers(number)) == 1, issue


STORIES = (an_alert_becomes_a_comment, a_pull_request_gets_its_table_and_status,
           a_fork_runs_only_as_a_person_saw_it, a_tracked_regression_files_and_closes_its_issue)


def main():
    os.environ |= {"no_proxy": "*", "GIT_CONFIG_GLOBAL": os.devnull}
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.invalid"}
    hook_port = forges.free_port()
    forge = getattr(forges, sys.argv[1])(hook_port)
    lab = None
    try:
        sh("git init -q -b main work")
        lab = Lab(forge, hook_port)
        lab.advance(100)
        for story in STORIES:
            if story.__name__ in sys.argv[2:] or not sys.argv[2:]:
                story(lab, forge)
                print(f"{sys.argv[1]}: {story.__name__}", flush=True)
    except BaseException:
        print(sh("tail -n 15 log 2>&1 || true"), file=sys.stderr)
        raise
    finally:
        if lab:
            lab.close()
        forge.close()


if __name__ == "__main__":
    main()
