"""A client of Ollama's HTTP API."""

import os
from ipaddress import ip_address
from typing import Any

import httpx

from facemodels.errors import ModelError
from facemodels.language import Decoding
from facemodels.util.fingerprint import hash_values

PORT = 11434
PROMPT_TOKENS = 2048  # a record needs about 700, and Ollama silently cuts what doesn't fit


def server_url() -> httpx.URL:
    """OLLAMA_HOST as Ollama reads it: the scheme and the port may be left out."""
    host = os.environ.get("OLLAMA_HOST", "").strip() or "127.0.0.1"
    try:
        if "://" in host:
            return httpx.URL(host)
        url = httpx.URL(f"ollama://{host}")  # a scheme without a default port keeps :80
        return url.copy_with(scheme="http", host=url.host or "127.0.0.1", port=url.port or PORT)
    except httpx.InvalidURL as error:
        raise ModelError(f"OLLAMA_HOST={host} is not a valid address: {error}.") from None


def _is_this_machine(host: str) -> bool:
    try:
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return host == "localhost"


class Ollama:
    def __init__(self, model: str, decoding: Decoding, offline: bool) -> None:
        self._model, self._decoding, self._url = model, decoding, server_url()
        if offline and not _is_this_machine(self._url.host):
            raise ModelError("With --offline, OLLAMA_HOST must be this machine.")
        installed = self._request("GET", "tags").get("models") or []
        digests = [
            entry.get("digest")
            for entry in installed
            if isinstance(entry, dict) and entry.get("name") in (model, f"{model}:latest")
        ]
        if not any(digests):
            raise ModelError(f"Ollama has no model {model!r}. Run `ollama pull {model}`.")
        # A tag such as `latest` moves, so the digest says which weights answered.
        self.fingerprint = hash_values("ollama", digests[0])

    def reply(self, prompt: str, seed: int) -> tuple[str, bool]:
        options = {
            "seed": seed % 2**31,
            "temperature": self._decoding.temperature,
            "num_predict": self._decoding.max_tokens,
            "num_ctx": PROMPT_TOKENS + self._decoding.max_tokens,
        }
        body = {"model": self._model, "prompt": prompt, "stream": False, "options": options}
        answer = self._request("POST", "generate", body)
        if not isinstance(answer.get("response"), str) or not answer.get("done"):
            raise ModelError("Ollama's answer holds no finished response.")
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
