"""The browser that the dashboard's tests drive. Run as a script, it installs one where it can."""

import os
import shutil

from scripts.servers import install

ADVICE = (
    "Install Chromium ('apt-get install chromium'), or set RUNBAND_TEST_BROWSER to the path of "
    "Chromium or Chrome."
)
# The first is Chromium without its windows, which takes far less CPU.
NAMES = "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
"""So that it talks to nothing but the pages."""


def find() -> str | None:
    names = [chosen] if (chosen := os.environ.get("RUNBAND_TEST_BROWSER")) else NAMES
    return next(filter(None, map(shutil.which, names)), None)


if __name__ == "__main__" and not find():
    install("chromium-headless-shell fonts-dejavu-core", ADVICE)
