"""Fetch one URL into a file, with progress and retries."""

import logging
import time
from pathlib import Path

import httpx
from rich.console import Console
from rich.progress import (
    BarColumn,
    DownloadColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)

log = logging.getLogger("deidbench")

SECONDS_BEFORE_ATTEMPT = (0, 1, 4)
TIMEOUT = httpx.Timeout(60, connect=10)
SECONDS_BETWEEN_LINES = 15
# Error pages, error messages and Git LFS pointers, which servers send with status 200.
NOT_WEIGHTS = (b"<!doctype", b"<html", b"<head", b"<?xml", b'{"error"', b"version https://git-lfs")


class DownloadError(Exception):
    """The message is the cause, in a few words."""


class Downloader:
    def __init__(self) -> None:
        # Without a network, a dozen files would each wait through every attempt.
        self._unreachable: dict[bytes, str] = {}

    def fetch(self, url: str, target: Path) -> None:
        """`target` is a scratch file: after an error its content means nothing."""
        host = httpx.URL(url).netloc
        if host in self._unreachable:
            raise DownloadError(self._unreachable[host])
        for pause in SECONDS_BEFORE_ATTEMPT:
            time.sleep(pause)
            unreachable = False
            try:
                _stream(url, target)
            except httpx.HTTPStatusError as error:
                status = error.response.status_code
                cause = f"HTTP {status}"
                if status < 500 and status not in (408, 429):
                    break
            except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError):
                cause, unreachable = f"{host.decode()} can't be reached", True
            except httpx.HTTPError as error:
                cause = f"the transfer broke off ({type(error).__name__})"
            except (ImportError, ValueError) as error:  # such as a SOCKS proxy without socksio
                raise DownloadError(f"check your proxy settings ({error})") from error
            else:
                return _refuse_pages(target)
        if unreachable:
            self._unreachable[host] = cause
        raise DownloadError(cause)


def _stream(url: str, target: Path) -> None:
    name, console = url.rpartition("/")[2], Console(stderr=True)
    columns = TextColumn(name, markup=False), BarColumn(), DownloadColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    with httpx.stream("GET", url, follow_redirects=True, timeout=TIMEOUT) as response:
        response.raise_for_status()
        log.info("Downloading %s", url)
        size = int(response.headers.get("Content-Length", 0)) or None
        task, last_line = bar.add_task(name, total=size), time.monotonic()
        with bar, target.open("wb") as file:
            for chunk in response.iter_bytes():
                file.write(chunk)
                done = response.num_bytes_downloaded
                bar.update(task, completed=done)
                if bar.disable and time.monotonic() - last_line >= SECONDS_BETWEEN_LINES:
                    last_line = time.monotonic()
                    log.info("%s: %d of %s MB", name, done // 10**6, size // 10**6 if size else "?")


def _refuse_pages(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(1024)
    if not start or start.lstrip(b"\xef\xbb\xbf \t\r\n").lower().startswith(NOT_WEIGHTS):
        raise DownloadError("the server sent a web page or nothing in the file's place")
