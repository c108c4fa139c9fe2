"""What a person does in the browser. test_browser.c sets each scene in the current folder."""

import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from browser import browser
from selenium.webdriver.common.keys import Keys

MARKUP = "<img src=x onerror=alert(1)>"
PHONE_WIDTH = 360
PHONE_HEIGHT = 740


def photograph(page):
    """SCREENSHOTS=FOLDER keeps a picture of each page that is checked."""
    if "SCREENSHOTS" in os.environ:
        folder = Path(os.environ["SCREENSHOTS"])
        page.save_screenshot(str(folder / f"{sys.argv[1]}-{time.time_ns()}.png"))


def check_page(page):
    """Users' text made no element, no script failed, and nothing sticks out on a phone."""
    assert not page.find_all("main img"), page.current_url
    photograph(page)
    page.emulate(PHONE_WIDTH, height=PHONE_HEIGHT)
    photograph(page)
    assert not page.overflows(), page.current_url
    page.emulate(1200)
    assert page.complaints() == [], page.current_url


def follow(page, selector, heading):
    page.click(selector)
    page.wait_for_text(heading, "h1")
    check_page(page)


def sign_in(page):
    link = Path("link").read_text().strip()
    page.get(link.partition("login")[0])
    assert "not signed in" in page.text()
    page.get(link)
    page.find("button.primary").send_keys(Keys.ENTER)
    page.wait_for_text("No jobs yet")
    page.root = link.partition("login")[0]


def watch_to_the_end(page):
    """The page is never loaded again: a mark on its window outlives the job."""
    page.execute_script("window.unreloaded = true")
    page.wait_for_text(f"compiling {MARKUP}")
    assert page.text(".badge") == "Running"
    check_page(page)
    Path("go").touch()
    page.wait_for_text("Found", ".badge")
    assert page.execute_script("return window.unreloaded")

    assert page.find(".culprit .commit").get_attribute("title") == Path("culprit-id").read_text()
    assert f"Slow it down {MARKUP}" in page.text(".culprit h2")
    assert f"work {MARKUP}" in page.text(".culprit table")
    assert "+50.0% slower" in page.text(".culprit table")
    assert page.find_all(".plot .blamed")
    assert not page.find_all("#cancel")
    check_page(page)


def bisect_here(page):
    sign_in(page)
    follow(page, ".account .primary", "New job")
    page.fill(baseline="tip", compare="base")
    page.leave_by("#start")
    assert "The range is reversed" in page.text("[role=alert]")
    page.fill(baseline="base", compare="tip" + Keys.ENTER)
    page.wait(lambda: page.current_url.endswith("/jobs/1"), "the job's page")
    watch_to_the_end(page)

    page.click("a[href$=logs]")
    page.click(".log summary")
    page.wait_for_text(f"compiling {MARKUP}")
    check_page(page)
    follow(page, "nav [href$=culprits]", "Culprits")
    assert f"Slow it down {MARKUP}" in page.text()


def bisect_in_a_lab(page):
    bisect_here(page)
    follow(page, "nav [href$=machines]", "Machines")
    assert "a1" in page.text("table")
    follow(page, "nav [href$=queue]", "Queue")
    follow(page, "nav [href$=usage]", "Share against use")
    assert "100%" in page.text("table")

    follow(page, "nav [href$=jobs]", "Jobs")
    page.find("[name=benchmark]").send_keys(f'">{MARKUP}', Keys.ENTER)
    page.wait_for_text("No job matches")
    check_page(page)
    page.click(".filters a")
    page.find("#jobs")
    page.find("[name=commit]").send_keys(Path("culprit-id").read_text()[:7], Keys.ENTER)
    page.wait(lambda: "commit=" in page.current_url, "the filtered list")
    assert "Found" in page.text("#jobs")
    follow(page, ".account form button", "Sign in")


def commit_of(revision):
    return subprocess.check_output(["git", "-C", "repo", "rev-parse", revision], text=True).strip()


def paste(page, text, button):
    page.execute_script("arguments[0].value = arguments[1]", page.find("textarea"), text)
    page.click(button)


def alert_in_a_lab(page):
    sign_in(page)
    follow(page, ".account .primary", "New job")
    page.click(".tabs [href$=alert]")
    page.find("#preview")
    paste(page, f"</textarea>{MARKUP}", "#start")
    page.wait_for_text("Nothing was started")
    assert page.find("textarea").get_attribute("value") == f"</textarea>{MARKUP}"
    check_page(page)

    row = {"benchmark": f"work {MARKUP}", "unit": "ns", "before": 100, "after": 140}
    request = {"baseline": commit_of("base"), "compare": commit_of("tip"), "benchmarks": [row]}
    paste(page, json.dumps({"requests": [request]}, indent=2), "#preview")
    page.wait_for_text("goes to demo on main", "#understood")
    check_page(page)
    page.click("#start")
    page.click("#cancel")
    page.wait_for_text("Cancelled", ".badge")
    page.click("#resume")
    page.find("#cancel")
    watch_to_the_end(page)
    assert "+40.0%" in page.text(".culprit table")


def culprit(*words):
    """As the admin at a terminal. Gives the JSON, whatever the job's ending."""
    command = ["culprit", *words, "--lab", "admin.key", "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout or "{}")


def latest_job():
    return max((job["job"] for job in culprit("jobs")["jobs"]), default=0)


def start(page):
    """Sends the form, which must make a new job. Gives its number."""
    job = latest_job() + 1
    page.leave_by("#start")
    assert page.current_url.endswith(f"/jobs/{job}"), (page.current_url, page.text())
    return job


def on_a_phone(page, script):
    page.emulate(PHONE_WIDTH, height=PHONE_HEIGHT)
    result = page.execute_script(script)
    page.emulate(1200)
    return result


def back_and_start_again(page):
    page.get(page.root + "new?project=demo")
    page.fill(baseline="base", compare="tip")
    page.execute_script("window.cached = true")
    start(page)
    page.back()
    page.fill(compare="tip~1")
    assert page.execute_script("return window.cached"), "the back/forward cache is off"
    job = start(page)
    assert culprit("show", str(job))["compare"] == commit_of("tip~1")

    # Nothing is edited this time, and the form may have to be loaded anew.
    page.back()
    page.wait(lambda: page.find("#start").is_displayed(), "the form")
    assert page.value("compare") == "tip~1"
    start(page)
    page.wait_for_text("Found", ".badge")


def mistakes_stay_on_the_form(page):
    jobs = latest_job()
    page.get(page.root + "new?project=demo&expect=10%25&revert=false")
    for baseline, compare, message in [
        ("base", "nope", "No revision 'nope'"),
        ("tip", "tip", "The range is empty"),
        ("base..tip", "base", "leave Compare empty"),
        ("tip", "base", "add “Improvements” to"),
    ]:
        page.fill(baseline=baseline, compare=compare)
        page.leave_by("#start")
        assert message in page.text("[role=alert]"), page.text()
        kept = [page.value(name) for name in ("project", "baseline", "compare", "expect")]
        assert kept == ["demo", baseline, compare, "10%"]
    assert not page.find("[name=revert]").is_selected()
    check_page(page)
    assert latest_job() == jobs

    for field in ("project", "pool"):
        page.get(page.root + f"new?{field}=nope&baseline=base&compare=tip")
        assert f"no {field} 'nope'" in page.text("[role=alert]")
        assert page.value(field) == "nope"
    page.leave_by("#start")
    assert "Nothing was started" in page.text("[role=alert]")
    assert latest_job() == jobs


def a_failed_job_is_edited(page):
    pattern = "No.Such." * 40 + "Benchmark"
    flags = ["--project", "demo", "--benchmark", pattern, "--budget", "7261s", "--first-parent"]
    job = culprit("bisect", "base...tip", *flags)["job"]
    page.get(page.root + f"jobs/{job}")
    assert page.text(".badge") == "Failed"
    assert "“Check” without “Benchmarks”" in page.text(".verdict"), page.text()
    bottom = "return document.querySelector('.verdict').getBoundingClientRect().bottom"
    assert on_a_phone(page, bottom) < 0.75 * PHONE_HEIGHT
    check_page(page)

    page.leave_by("#edit")
    kept = [page.value(name) for name in ("project", "baseline", "benchmarks", "budget_seconds")]
    assert kept == ["demo", "base...tip", pattern, "7261s"], kept
    assert page.find("[name=first_parent]").is_selected()
    check_page(page)
    page.fill(benchmarks="*Second*", budget_seconds="1ms")
    start(page)

    page.wait_for_text("Inconclusive", ".badge")
    assert "“Resume” with “Budget” set to" in page.text(".advice")
    check_page(page)
    page.fill(budget_seconds="1h")
    page.leave_by("#resume")
    page.wait_for_text("Found", ".badge")


def logs_are_whole(page):
    job = culprit("bisect", "base", "tip", "--project", "broken")["job"]
    page.get(page.root + f"jobs/{job}")
    advice = page.text(".advice")
    assert "the recipe's with" in advice and "--" not in advice, advice
    check_page(page)
    page.leave_by(".card a[href$=logs]")
    lines = page.text(".log pre").splitlines()
    assert lines[:700] == [f"line {number}" for number in range(1, 701)]


def results_are_downloaded(page):
    culprit("watch", "1")
    page.get(page.root + "jobs/1")
    check_page(page)
    job = json.loads(page.download("[href$='.json']", "job-1.json"))
    assert job["status"] == "found"
    text = page.download("[href$='launches.csv']", "job-1-launches.csv")
    rows = [row for row in csv.DictReader(text.splitlines()) if "Second" in row["benchmark"]]
    assert len(rows) == job["cost"]["runs"], (len(rows), job["cost"])
    values = {row["commit"]: (row["value"], row["unit"], row["agent"]) for row in rows}
    assert values[commit_of("base")] == ("100", "ns", "a1")
    assert values[commit_of("tip")] == ("150", "ns", "a1")


def lists_are_filtered_and_read_on_a_phone(page):
    page.get(page.root + "jobs")
    page.fill(team="OPS", user="Admin")
    page.leave_by(".filters button")
    assert len(page.find_all("#jobs tbody tr")) == latest_job()
    check_page(page)
    page.fill(user="nobody")
    page.leave_by(".filters button")
    assert "No job matches" in page.text()
    page.get(page.root + "jobs?project=gone")
    assert page.value("project") == "gone"

    page.get(page.root + "culprits")
    cut = """return [...document.querySelectorAll('.blames .name')].map((name) =>
        name.getBoundingClientRect().right > name.closest('td').getBoundingClientRect().right)"""
    cuts = on_a_phone(page, cut)
    assert cuts and not any(cuts)
    check_page(page)


def back_after_signing_out(page):
    for path in ("new", "jobs/1"):
        page.get(page.root + path)
    page.leave_by(".account form button")
    for path in ("jobs/1", "new"):
        page.back()
        page.wait(lambda: path in page.current_url, path)
        page.wait_for_text("not signed in")


def everyday_use(page):
    sign_in(page)
    back_and_start_again(page)
    mistakes_stay_on_the_form(page)
    a_failed_job_is_edited(page)
    logs_are_whole(page)
    results_are_downloaded(page)
    lists_are_filtered_and_read_on_a_phone(page)
    back_after_signing_out(page)


def process_id(name):
    return int(Path(f"{name}.pid").read_text())


def the_only_agent_dies(page):
    page.get(page.root + "new?baseline=base&compare=tip")
    start(page)
    page.wait(lambda: Path("stuck").exists(), "build between the ends")
    page.wait_for_text("to go", "h1")
    os.kill(process_id("agent"), signal.SIGKILL)
    page.wait_for_text("agent of pool main is ready")
    assert "to go" not in page.text()
    check_page(page)
    page.get(page.root + "jobs")
    assert "agent of pool main is ready" in page.text() and "to go" not in page.text()
    check_page(page)


def the_coordinator_hangs(page):
    os.kill(process_id("coordinator"), signal.SIGSTOP)
    page.wait_for_text("does not answer", "#stale")
    os.kill(process_id("coordinator"), signal.SIGCONT)
    page.wait(lambda: not page.find("#stale").is_displayed(), "end of the notice")


def the_coordinator_restarts(page):
    def waited_seconds():
        return culprit("lab", "queue")["jobs"][0]["waited_seconds"]

    def fraction_shown():
        page.get(page.root + "jobs/1")
        return page.execute_script("return document.querySelector('progress').value")

    fraction = fraction_shown()
    assert fraction > 0
    waited = waited_seconds()
    assert waited > 3
    os.kill(process_id("coordinator"), signal.SIGKILL)
    page.wait_for_text("does not answer", "#stale")
    quiet = subprocess.DEVNULL
    subprocess.Popen(["culprit", "lab", "serve", "lab"], stdout=quiet, stderr=quiet)
    page.wait(lambda: not page.find("#stale").is_displayed(), "end of the notice")
    assert waited_seconds() >= waited - 1
    assert fraction_shown() == fraction

    page.get(page.root + "queue")
    shown = page.text("tbody td:nth-child(5)")
    assert "min" in shown or float(shown.split()[0]) >= waited - 2, shown
    check_page(page)
    page.get(page.root + "machines")
    assert "Last seen" in page.text("table")
    check_page(page)


def somebody_else_resumes(page):
    culprit("cancel", "1")
    page.get(page.root + "jobs/1")
    assert page.text(".badge") == "Cancelled"
    assert "Cancelled by\nadmin" in page.text("dl")
    page.execute_script("window.unreloaded = true")
    culprit("resume", "1", "--detach")
    page.find("#cancel")
    culprit("cancel", "1")
    page.wait_for_text("Cancelled", ".badge")
    assert page.execute_script("return window.unreloaded")


def outages(page):
    sign_in(page)
    the_only_agent_dies(page)
    the_coordinator_hangs(page)
    the_coordinator_restarts(page)
    somebody_else_resumes(page)


def report_files(page):
    for path in sorted(Path("reports").resolve().glob("*-5.html")):
        page.get(path.as_uri())
        assert MARKUP in page.text()
        check_page(page)

    page.get(Path("reports/compared-200.html").resolve().as_uri())
    assert page.text(".checked") == f"Checked: Two builds agree. Each ran {MARKUP}."
    check_page(page)
    change = page.find_all("#comparison th button")[3]
    change.send_keys(Keys.ENTER)
    assert "+12.0%" in page.text("#comparison tbody tr")
    change.send_keys(Keys.ENTER)
    assert "-20.0%" in page.text("#comparison tbody tr")
    assert "missing" in page.text("#comparison tbody tr:last-child")
    page.find(".row-filter input").send_keys("slower")
    assert len(page.find_all("#comparison tbody tr:not([hidden])")) == 4
    assert "4 of 200 rows" in page.text(".row-filter")

    background = "return getComputedStyle(document.body).backgroundColor"
    light = page.execute_script(background)
    page.emulate(1200, dark=True)
    assert page.execute_script(background) != light


def flame_graph(page):
    page.get(Path("report.html").resolve().as_uri())
    check_page(page)
    page.find(".flame input").send_keys("ONERROR")
    assert page.text(".flame output") == "1 found"
    page.find(".frame.match").send_keys(Keys.ENTER)
    assert page.find(".frame.match").get_dom_attribute("width").startswith(("100", "99.9"))
    assert len(page.find_all(".frame.away")) == 1
    page.click(".unzoom")
    assert not page.find_all(".frame.away")
    assert f"main;{MARKUP} 4000 9000" in page.download(".save-flame", "profiles.folded")


def history_and_triage(page):
    link = Path("link").read_text().strip()
    page.get(link)
    page.leave_by("button.primary")
    root = link.partition("login")[0]
    page.get(root + "history")
    check_page(page)
    assert "+50.0%" in page.text("#moved tbody tr")
    follow(page, "#moved a", "work")
    assert page.find_all(".course line.step.open")
    points = len(page.find_all(".course circle"))
    page.find("[name=baseline]").send_keys(Keys.DOWN, Keys.DOWN)
    page.leave_by("button.zoom")
    assert len(page.find_all(".course circle")) == points - 2
    baseline = page.value("baseline")
    page.leave_by(".course button.primary")
    assert (page.value("baseline"), page.value("benchmarks")) == (baseline, f"work {MARKUP}")

    page.get(root + "regressions")
    check_page(page)
    page.fill(note=f"worth it {MARKUP}")
    page.leave_by(".triage [value=accepted]")
    assert page.text(".regression .badge").lower() == "accepted"
    assert f"admin: accepted. worth it {MARKUP}" in page.text()
    page.emulate(1200, dark=True)
    photograph(page)


if __name__ == "__main__":
    with browser() as chromium:
        globals()[sys.argv[1]](chromium)
