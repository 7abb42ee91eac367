"""Posts the messages that wait in the webhook outbox, and schedules their retries.

A webhook's URL is a secret, so no error here may quote one.
"""

import asyncio
import hmac
import os
import time
from collections.abc import Sequence

from runband.backends.config import Config
from runband.backends.network import network_settings
from runband.backends.urls import NOT_A_URL, is_url
from runband.errors import InputError, suggest
from runband.logs import log
from runband.models.schedule import Event, Notice
from runband.settings import read_variable
from runband.store import webhook_outbox
from runband.store.database import Database
from runband.store.webhook_outbox import Pending
from runband.text import excerpt, printable, to_json, truncate

SIGNATURE = "X-Runband-Signature"
MAX_BATCH = 20
REQUEST_TIMEOUT = 10
CLAIM_TIMEOUT = 30
MAX_BACKOFF = 600
MAX_ATTEMPTS = 150  # about a day
MAX_TEXT_LENGTH = 3000

_HEADLINES: dict[Event, str] = {
    "regression": "has regressed",
    "recovery": "has recovered",
    "failure": "has failed",
    "baseline": "has a new baseline",
}
# Slack reads mentions and links only between angle brackets.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def check(config: Config, name: str) -> None:
    """Raise `InputError` unless the config names this webhook, and its variables are set."""
    try:
        _url_and_secret(config, name)
    except InputError as error:
        raise InputError.at("schedule", ("webhook",), str(error)) from None


def body_of(notice: Notice, public_url: str | None = None) -> bytes:
    """The JSON to post: the notice's fields, and a summary in the form that Slack shows."""
    url = f"{public_url}/jobs/{notice.job_id}" if public_url and notice.job_id else None
    headline = f"Runband: schedule {notice.schedule} {_HEADLINES[notice.event]}"
    where = f"project {notice.project}" + (f", job {notice.job_id}" if notice.job_id else "")
    text = "\n".join(map(printable, [f"{headline} ({where}).", *notice.details]))
    text = truncate(text, MAX_TEXT_LENGTH) + (f"\n{url}" if url else "")
    for_slack = {"text": text.translate(_ENTITIES), "mrkdwn": False, "unfurl_links": False}
    return to_json(for_slack | notice.model_dump(mode="json") | {"url": url})


def deliver(database: Database, config: Config) -> None:
    """Try once each message that is due. Safe to run in any number of processes at once."""
    with database.reading() as connection:
        due = webhook_outbox.due(connection, time.time(), MAX_BATCH)
    if not due:
        return
    with database.writing() as connection:
        claimed = [
            one for one in due if webhook_outbox.claim(connection, one, time.time() + CLAIM_TIMEOUT)
        ]
    for pending, error in zip(claimed, asyncio.run(_post_all(config, claimed)), strict=True):
        with database.writing() as connection:
            if error is None:
                webhook_outbox.delivered(connection, pending)
                continue
            retry_at = time.time() + min(2**pending.attempts, MAX_BACKOFF)
            given_up = pending.attempts + 1 >= MAX_ATTEMPTS
            webhook_outbox.failed(connection, pending, error, None if given_up else retry_at)
        log.warning("webhook not delivered", extra={"webhook": pending.webhook, "cause": error})


async def _post_all(config: Config, messages: Sequence[Pending]) -> list[str | None]:
    return await asyncio.gather(*(_post(config, pending) for pending in messages))


async def _post(config: Config, pending: Pending) -> str | None:
    """Post one message. Returns what went wrong, or None if it was delivered."""
    # Importing aiohttp is slow, and most commands have nothing to deliver.
    from aiohttp import ClientTimeout

    from runband.backends.sessions import open_session

    body = body_of(pending.notice, config.public_url)
    headers = {"Content-Type": "application/json"}
    try:
        url, secret = _url_and_secret(config, pending.webhook)
        if secret:
            headers[SIGNATURE] = f"sha256={hmac.digest(os.fsencode(secret), body, 'sha256').hex()}"
        async with (
            open_session(network_settings(url), ClientTimeout(total=REQUEST_TIMEOUT)) as session,
            session.post(url, data=body, headers=headers, allow_redirects=False) as reply,
        ):
            cause = None if 200 <= reply.status < 300 else f"it answered {reply.status}."
    except InputError as error:
        cause = str(error)
    except Exception as error:
        cause = f"it did not answer ({type(error).__name__})."
    return cause and f"Webhook '{pending.webhook}': {cause}"


def _url_and_secret(config: Config, name: str) -> tuple[str, str | None]:
    if (webhook := config.webhooks.get(name)) is None:
        hint = suggest(name, config.webhooks) if config.webhooks else "Add it under 'webhooks'."
        raise InputError(f"the service's config names no webhook {excerpt(name)}. {hint}")
    if not is_url(url := _required_variable(webhook.url_env)):
        raise InputError(f"{webhook.url_env} {NOT_A_URL}")
    return url, webhook.secret_env and _required_variable(webhook.secret_env)


def _required_variable(name: str) -> str:
    if not (value := read_variable(name)):
        raise InputError(f"{name} is not set in the service's environment. Set it there.")
    return value
