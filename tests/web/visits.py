"""What a person does in the browser. test_browser.c sets each scene in the current folder."""

import json
import subprocess
import sys
from pathlib import Path

from browser import browser
from selenium.webdriver.common.keys import Keys

MARKUP = "<img src=x onerror=alert(1)>"
PHONE_WIDTH = 360


def check_page(page):
    """Users' text made no element, no script failed, and nothing sticks out on a phone."""
    assert not page.find_all("main img"), page.current_url
    page.emulate(PHONE_WIDTH)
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
    page.find("[name=baseline]").send_keys("base", Keys.TAB, "tip", Keys.ENTER)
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


def report_files(page):
    for path in sorted(Path("reports").resolve().glob("*-5.html")):
        page.get(path.as_uri())
        assert MARKUP in page.text()
        check_page(page)

    page.get(Path("reports/compared-200.html").resolve().as_uri())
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


if __name__ == "__main__":
    with browser() as chromium:
        globals()[sys.argv[1]](chromium)
