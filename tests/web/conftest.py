import os
from contextlib import chdir, contextmanager
from unittest import mock

import pytest

import runband
from scripts import browser as chromium
from scripts.servers import Redis
from tests.fleet.stack import running_fleet
from tests.parts import local, new_database, require
from tests.project import Project
from tests.servers import running_provider
from tests.service.running import BOOTSTRAP, Service
from tests.web.checked import checked_jobs
from tests.web.dashboard import DashboardClient


@contextmanager
def running_site(folder, **env):
    with running_provider() as provider:
        prices = {model: {"input": 1, "output": 4} for model in ("acc-90", "acc-70", "acc-40")}
        lab = {"kind": "openai", "base_url": f"{provider.url}/v1", "prices": prices}
        backends = {"lab": lab | {"rpm": 600_000}, "slow": lab | {"rpm": 30}}
        backends["tight"] = lab | {"tpm": 120_000}
        webhooks = {"team": {"url_env": "TEAM_HOOK"}}
        config = {"webhooks": webhooks, "projects": {"capped": {"usd_per_month": 5}}}
        Project(folder).write("runband.yaml", {"backends": backends, **config})
        env["TEAM_HOOK"] = f"{provider.url}/no-such-hook"
        with Service(folder, RUNBAND_BOOTSTRAP_KEY=BOOTSTRAP, **env) as service:
            service.provider = provider
            yield service


@pytest.fixture(scope="session")
def sqlite_site(tmp_path_factory):
    with running_site(tmp_path_factory.mktemp("site")) as service:
        yield service


@pytest.fixture(scope="module")
def fleet_site(tmp_path_factory, postgres_server, postgres_template):
    """For one module only, since an idle fleet takes more CPU over a session than a new one."""
    project = Project(tmp_path_factory.mktemp("fleet-site"))
    with (
        new_database(postgres_server, like=postgres_template) as url,
        local(Redis) as redis,
        running_fleet(project, url, redis.url) as fleet,
        running_site(
            project.folder, RUNBAND_DATABASE_URL=url, RUNBAND_REDIS_URL=redis.url
        ) as service,
    ):
        fleet.workers(1)
        yield service


@pytest.fixture
def site(request):
    """Shared by all tests, each of which works in a project of its own. See `on_both`."""
    return request.getfixturevalue(f"{getattr(request, 'param', 'sqlite')}_site")


@pytest.fixture(scope="session")
def checked(tmp_path_factory):
    """A client of a service with no key, on a database whose jobs had a function as their judge."""
    folder = tmp_path_factory.mktemp("checked")
    plain = {name: value for name, value in os.environ.items() if not name.startswith("RUNBAND_")}
    with chdir(folder), mock.patch.dict(os.environ, plain, clear=True):
        reports = [runband.run(job) for job in checked_jobs()]
    with Service(folder) as service, runband.Client(service.url) as client:
        client.service, client.reports = service, reports
        yield client


@pytest.fixture
def me(site):
    with site.member() as member:
        yield member


@pytest.fixture
def dashboard(site, me):
    return DashboardClient(site, me.key)


@pytest.fixture(scope="module")
def browser():
    """For one module only, since Playwright's event loop is in the way of any other."""
    from playwright.sync_api import expect, sync_playwright

    program = require(chromium.find(), chromium.ADVICE)
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=chromium.FLAGS)


@pytest.fixture
def page(browser, site):
    """Fails the test if the console shows an error, or a request goes elsewhere."""
    with browser.new_context(base_url=site.url) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        ours = site.url, "file:", "data:"
        page.on("request", lambda each: each.url.startswith(ours) or faults.append(each.url))
        yield page
    assert faults == []
