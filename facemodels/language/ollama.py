"""A client of Ollama's HTTP API."""

import logging
import os
import re
from contextlib import suppress
from ipaddress import IPv6Address, ip_address
from typing import Any

import httpx

from facemodels.errors import ModelError
from facemodels.language import Decoding
from facemodels.util.fingerprint import hash_values

log = logging.getLogger("deidbench")

PORT = 11434
# A server listens on these, and a client can't connect to them on Windows.
LOOPBACK_FOR = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}
CLOUD_TAG = re.compile(r":([^:/]*-)?cloud$", re.IGNORECASE)
PROMPT_TOKENS = 2048  # a record needs about 700, and Ollama silently cuts what doesn't fit


def server_url() -> httpx.URL:
    """OLLAMA_HOST as Ollama's client reads it: the scheme and the port may be left out."""
    given = os.environ.get("OLLAMA_HOST", "").strip().strip("\"'")
    scheme, _, rest = given.rpartition("://")
    with suppress(ValueError):
        rest = f"[{IPv6Address(rest)}]"
    try:
        url = httpx.URL(f"ollama://{rest}")  # a scheme without a default port keeps :80
        host = LOOPBACK_FOR.get(url.host, url.host)
        port = url.port or (None if scheme else PORT)
        return url.copy_with(scheme=scheme or "http", host=host, port=port)
    except httpx.InvalidURL as error:
        raise ModelError(f"OLLAMA_HOST={given} is no address: {error}.") from None


def _is_this_machine(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Ollama:
    def __init__(self, model: str, decoding: Decoding, offline: bool) -> None:
        self._model, self._decoding, self._url = model, decoding, server_url()
        if offline and not _is_this_machine(self._url.host):
            raise ModelError("With --offline, OLLAMA_HOST must be this machine.")
        installed = self._request("GET", "tags").get("models") or []
        entries = (each for each in installed if isinstance(each, dict))
        entry = next((e for e in entries if e.get("name") in (model, f"{model}:latest")), {})
        # The server forwards a model with such a tag, whatever is installed under that name.
        remote = entry.get("remote_host") or (CLOUD_TAG.search(model) and "Ollama's cloud")
        if remote and offline:
            raise ModelError(
                f"Ollama would send each person's description to {remote}, where {model} runs. "
                "With --offline, choose a local model with -p llm=ollama:MODEL."
            )
        if not entry.get("digest"):
            raise ModelError(f"Ollama has no model {model!r}. Run `ollama pull {model}`.")
        if remote:
            log.warning(
                "Ollama sends each person's description to %s, where %s runs", remote, model
            )
        # A tag such as `latest` moves, so the digest says which weights answered.
        self.fingerprint = hash_values("ollama", entry["digest"])

    def reply(self, prompt: str, seed: int) -> tuple[str, bool]:
        options = {
            "seed": seed % 2**31,
            "temperature": self._decoding.temperature,
            "num_predict": self._decoding.max_tokens,
            "num_ctx": PROMPT_TOKENS + self._decoding.max_tokens,
        }
        body = {"model": self._model, "prompt": prompt, "stream": False, "options": options}
        # A reasoning model would spend its tokens on thinking, and leave the response empty.
        answer = self._request("POST", "generate", body | {"think": False})
        if not isinstance(answer.get("response"), str) or not answer.get("done"):
            raise ModelError("Ollama's answer holds no finished response.")
        if answer.get("thinking") and not answer["response"].strip():  # gpt-oss ignores `think`
            raise ModelError(f"{self._model} only thought. Raise -p llm_max_tokens.")
        return answer["response"], answer.get("done_reason") != "length"

    def _request(self, verb: str, route: str, body: object = None) -> dict[str, Any]:
        url = self._url.copy_with(path=f"{self._url.path.rstrip('/')}/api/{route}")
        try:
            # A prompt describes a real person, so it takes no proxy from the environment.
            response = httpx.request(
                verb, url, json=body, timeout=self._decoding.timeout_s, trust_env=False
            )
        except httpx.TimeoutException:
            raise ModelError(
                f"Ollama was silent for {self._decoding.timeout_s:g} s. Raise -p llm_timeout."
            ) from None
        except httpx.HTTPError as error:
            raise ModelError(
                f"Can't reach Ollama ({error}). Run `ollama serve`, set OLLAMA_HOST, or give a "
                "transformers model with -p llm=NAME."
            ) from None
        try:
            answer = response.json()
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            raise ModelError(
                f"The server's answer (HTTP {response.status_code}) is not Ollama's. "
                "Check OLLAMA_HOST."
            )
        if not response.is_success or "error" in answer:
            raise ModelError(f"Ollama answered HTTP {response.status_code}: {answer.get('error')}")
        return answer
