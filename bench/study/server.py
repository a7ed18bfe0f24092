"""The study's page, on loopback. It serves the study's images and no other file."""

import logging
import re
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs

from jinja2 import Environment, PackageLoader, StrictUndefined

from bench.errors import UsageError
from bench.study.answers import Sheets
from bench.study.design import load_study
from facemodels.errors import FileError

log = logging.getLogger("deidbench")

HOST = "127.0.0.1"
SHEET = re.compile(r"/sheet/([0-9a-f]{16})")
LONGEST_FORM = 200
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; img-src 'self'; style-src 'unsafe-inline'; "
    "form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class StudyServer(ThreadingHTTPServer):
    def __init__(self, folder: Path, port: int) -> None:
        self.folder, self.study, self.sheets = folder, load_study(folder), Sheets(folder)
        names = {name for trial in self.study.trials for name in (trial.image, *trial.choices)}
        stored = {path.name: path for path in (folder / "images").glob("*.png")}
        if lost := names - stored.keys():
            raise UsageError(
                f"{folder} lacks the image {min(lost)}. Restore it, or make a new study."
            )
        self.images = {f"/images/{name}": stored[name] for name in names}
        loader = PackageLoader("bench.study", ".")
        environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
        self.template = environment.get_template("page.html")
        try:
            super().__init__((HOST, port), _Handler)
        except OSError as error:
            raise UsageError(f"Port {port}: {error.strerror}. Choose another --port.") from None

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.server_port}/"


class _Handler(BaseHTTPRequestHandler):
    server: StudyServer
    timeout = 30

    def do_GET(self) -> None:
        self._respond(self._show, "The page can't be shown")

    def do_POST(self) -> None:
        self._respond(self._save, "Your answer was not saved")

    def log_message(self, format: str, *args: object) -> None:
        """A participant may be looking at the terminal."""

    def _respond(self, action: Callable[[], None], failure: str) -> None:
        if not self._is_our_own_page():
            self.send_error(HTTPStatus.FORBIDDEN)
            return
        try:
            action()
        except ConnectionError:  # the browser has moved on, as after a double click
            pass
        except (OSError, FileError, UsageError) as error:
            log.error("%s: %s", failure, error)
            self._page("failure", HTTPStatus.INSUFFICIENT_STORAGE, failure=failure)

    def _show(self) -> None:
        server, token = self.server, SHEET.fullmatch(self.path)
        if self.path in server.images:
            self._send(server.images[self.path].read_bytes(), "image/png")
        elif self.path == "/":
            self._page("start", unfinished=server.sheets.unfinished(len(server.study.trials)))
        elif token and (sheet := server.sheets.get(token[1])):
            for step, index in enumerate(server.study.order(sheet.participant)):
                if index not in sheet.answers:
                    trial = server.study.trials[index]
                    self._page("trial", step=step, trial=trial, participant=sheet.participant)
                    return
            self._page("end")
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _save(self) -> None:
        # Answers to the old pictures would be counted for the new study's methods.
        if load_study(self.server.folder) != self.server.study:
            raise UsageError(f"{self.server.folder} now holds another study. Serve it again.")
        if self.path == "/":
            self._go_to(f"/sheet/{self.server.sheets.start()}")
        else:
            self._answer()

    def _answer(self) -> None:
        study, token = self.server.study, SHEET.fullmatch(self.path)
        if not (token and (sheet := self.server.sheets.get(token[1]))):
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        try:
            length = int(self.headers.get("Content-Length", 0))
            form = parse_qs(self.rfile.read(max(0, min(length, LONGEST_FORM))).decode())
            # The form holds the step and not the trial, whose number would give its method away.
            trial = dict(enumerate(study.order(sheet.participant)))[int(form["step"][0])]
            choice = range(len(study.trials[trial].choices) or 2).index(int(form["choice"][0]))
        except (KeyError, ValueError):
            self.send_error(HTTPStatus.BAD_REQUEST)
            return
        self.server.sheets.record(token[1], trial, choice)
        self._go_to(self.path)

    def _is_our_own_page(self) -> bool:
        """Another site that is open in the browser must neither see faces nor answer."""
        host = self.headers.get("Host", "")
        own = re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", host)
        return bool(own) and self.headers.get("Origin", f"http://{host}") == f"http://{host}"

    def _page(self, view: str, status: HTTPStatus = HTTPStatus.OK, **values: object) -> None:
        study = self.server.study
        values |= {"view": view, "mode": study.mode, "total": len(study.trials)}
        self._send(self.server.template.render(values).encode(), "text/html; charset=utf-8", status)

    def _go_to(self, path: str) -> None:
        self._send(b"", "text/plain", HTTPStatus.SEE_OTHER, Location=path)

    def _send(
        self, body: bytes, kind: str, status: HTTPStatus = HTTPStatus.OK, **more: str
    ) -> None:
        self.send_response(status)
        for name, value in {
            **HEADERS,
            "Content-Type": kind,
            "Content-Length": len(body),
            **more,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
