"""Running the real server in a test."""

import re
import time

import requests

from benchmarks.server import server_log


def printed(home, label):
    """A value from the lines that the server prints as it starts, such as "Password"."""
    return re.search(rf"^ +{label}: +(\S+)", server_log(home), re.MULTILINE)[1]


def log_in(url, username, password):
    session = requests.Session()
    token = session.get(f"{url}/login/").cookies["csrftoken"]
    form = {"username": username, "password": password, "csrfmiddlewaretoken": token}
    assert session.post(f"{url}/login/", form, allow_redirects=False).status_code == 302
    return session


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.1)
    return result
