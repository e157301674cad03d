"""Keeping secrets out of reports and snapshots, which no runner masks."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, TypeVar, cast

import msgspec
import numpy as np
from msgspec import Struct

MASK = "***"
_CHUNK = 2**18
SHORTEST_SECRET = 8  # a shorter value is too likely to be a word of the report's own
_SURE = ("secret", "secrets", "token", "password", "passwd", "passphrase", "apikey")  # as endings
_SURE_PHRASES = re.compile(r"api_?key$|_pwd$|connection_?string|webhook(_url)?$", re.IGNORECASE)
_LIKELY = {"key", "keys", "auth", "authorization", "credential", "credentials", "pat", "pass"}
_ABOUT = {"file", "path", "dir", "sock", "url", "name", "type", "limit", "count"}


def _key(least: int, characters: str = r"\w-") -> str:
    """A key's random part, or what is left of it where a text was cut short."""
    return rf"(?=[\w-]{{0,80}}[0-9A-Z])(?:[{characters}]{{{least},}}|[{characters}]{{6,}}(?=…))"


def _apart(start: str) -> str:
    """A start that is no part of a word. It may follow a colour code, a `\\n` or a `%3D`."""
    return rf"(?:(?<![A-Za-z0-9]{start})|(?<=\dm{start})|(?<=\\[nrt]{start})|(?<=%\w\w{start}))"


# Each shape is looked for only in text that holds its first characters, which is many times
# quicker than one pattern for all. What follows them is masked.
_SHAPES = {
    "sk-": _apart("sk-") + _key(20),  # OpenAI, Anthropic and others
    "k_live_": _key(16),
    "gh": r"[pousr]_" + _key(20, "A-Za-z0-9"),
    "github_pat_": _key(20),
    "glpat-": _key(20),
    "hf_": _key(30, "A-Za-z0-9"),
    "gsk_": _key(30),
    "xai-": _key(30),
    "pplx-": _key(30),
    "nvapi-": _key(30),
    "lsv2_": _key(30),
    "xox": r"[abeprs]-" + _key(20),
    "AIza": _key(35),
    "AKIA": _key(16, "A-Z0-9"),
    "ASIA": _key(16, "A-Z0-9"),
    "eyJ": _apart("eyJ") + r"[\w-]{8,}(?:\.eyJ[\w.-]+|(?=…))",  # a JSON Web Token
    **dict.fromkeys(("Bearer ", "bearer "), _key(20, r"\w.~+/=-")),
    "Basic ": r"(?=\w*[0-9+/=])(?=\w*[a-z])[A-Za-z0-9+/]{16,}=*",
    "PRIVATE KEY-----": r"(?:\\[rn]|[\s+/=A-Za-z0-9]){40,}",
}
_KEY_NAMES = ("api_key", "API_KEY", "apiKey", "api-key")
# Here the secret comes after what the first group matches.
_LABELLED = {
    "://": r"([^\s/:@]{0,80}:)[^\s/@\\\"]{1,200}(?=@)",
    **dict.fromkeys(
        _KEY_NAMES,
        r"([\\\"']* ?[:=] ?[\\\"']*)" + rf"(?:{_key(16)}|(?<=[\"'])[\w-]{{8,}})",
    ),
}

T = TypeVar("T")


def _words(name: str) -> list[str]:
    """Return a name's words, or none if it only says where a secret is or what kind."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return words if _ABOUT.isdisjoint(words[-1:]) else []


@cache
def names_a_secret(name: str) -> bool:
    return any(word.endswith(_SURE) for word in _words(name)) or bool(_SURE_PHRASES.search(name))


def _may_be_secret(name: str, value: str) -> bool:
    """A sort key or a cache key is often a plain word, and `must-pass` holds ids."""
    is_random = len(value) >= 16 or any(map(str.isdigit, value))
    return is_random and not _LIKELY.isdisjoint(words := _words(name)) and "must" not in words


class Secrets:
    """The well-known shapes of keys, and some known values."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._forms: dict[str, list[str]] = {}  # by their first characters
        for form in {form for value in values for form in _forms_of(value)}:
            self._forms.setdefault(form[:SHORTEST_SECRET], []).append(form)

    @classmethod
    def of(cls, environment: Mapping[str, str]) -> "Secrets":
        named = [
            value
            for name, value in environment.items()
            if names_a_secret(name) or _may_be_secret(name, value)
        ]
        in_urls = re.findall(r"://[^\s/:@]*:([^\s/@]+)@", " ".join(environment.values()))
        return cls([*named, *in_urls])

    def unlike_words(self) -> "Secrets":
        """Leave out a dummy such as `postgres`, where masking it would rename a case or a tag."""
        forms = (form for each in self._forms.values() for form in each)
        return Secrets(form for form in forms if not re.fullmatch("[a-z]{,15}", form))

    def masked(self, text: str) -> str:
        for start, forms in self._forms.items():
            if start in text:
                text = "".join(_without(text, start, forms))
        for start, rest in _SHAPES.items():
            if start in text:
                text = re.sub(re.escape(start) + rest, MASK, text)
        for start, rest in _LABELLED.items():
            if start in text:
                text = re.sub(re.escape(start) + rest, rf"{start}\1{MASK}", text)
        return text

    def occur_in(self, value: Any) -> bool:
        data = msgspec.json.encode(value, enc_hook=str)
        short = (*self._forms, *_KEY_NAMES)  # these can start a secret that is no long word
        if len(data) > _CHUNK and not any(start.encode() in data for start in short):
            data = b" ".join(_long_words(data))
        text = data.decode(errors="replace")
        return self.masked(text).count(MASK) > text.count(MASK)

    def hidden_in(self, value: T) -> T:
        """Return a report, or any part of one, with every text in it masked."""
        return cast(T, self._rewritten(value)) if self.occur_in(value) else value

    def _rewritten(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.masked(value)
        if isinstance(value, Struct):
            fields = msgspec.structs.asdict(value).items()
            return type(value)(**{name: self._rewritten(each) for name, each in fields})
        if isinstance(value, dict):
            return dict(map(self._rewritten, value.items()))
        is_list = isinstance(value, tuple | list)
        return type(value)(map(self._rewritten, value)) if is_list else value


def _long_words(data: bytes) -> Iterator[bytes]:
    """Yield what could hold a key, with its surroundings: in prose, a small part of the whole."""
    for start in range(0, len(data), _CHUNK):
        chunk = np.frombuffer(data[max(start - _CHUNK // 64, 0) : start + _CHUNK], np.uint8)
        found = (chunk > 32) & (chunk < 127)
        for shift in (1, 2, 4, 4):  # to where 12 such bytes follow
            found = found[:-shift] & found[shift:]
        found = np.concatenate((found, np.zeros(11, bool)))[: len(chunk)]
        found[1:] |= (chunk[:-1] == 0x80) & (chunk[1:] == 0xA6)  # an … may have cut a key short
        if found.any():
            for shift in (1, 2, 4, 8, 8):  # and 23 bytes on each side of those
                found[shift:] |= found[:-shift].copy()
                found[:-shift] |= found[shift:].copy()
            yield chunk[found].tobytes()


def _forms_of(value: str) -> Iterator[str]:
    """Yield each line of a secret, as it may stand in JSON, a URL or a sentence."""
    for line in value.encode(errors="replace").decode().splitlines():
        once = msgspec.json.encode(line := line.strip()).decode()[1:-1]
        in_url = re.sub(r"[+/=@:&?#% ]", lambda found: f"%{ord(found[0]):02X}", line)
        forms = line, once, msgspec.json.encode(once).decode()[1:-1], in_url
        if len(line) >= SHORTEST_SECRET:
            yield from (*forms, *(" ".join(each.split()).replace("`", "'") for each in forms))


def _without(text: str, start: str, forms: list[str]) -> Iterator[str]:
    """Yield a text's pieces, with a mask for each whole secret and each that was cut short."""
    done, found = 0, text.find(start)
    while found >= 0:
        ahead = text[found : found + max(map(len, forms)) + 1]
        before_cut, cut, _ = ahead.partition("…")
        lengths = [len(each) for each in forms if ahead.startswith(each)]
        lengths += [len(before_cut) for each in forms if cut and each.startswith(before_cut)]
        if lengths:
            yield from (text[done:found], MASK)
            done = found + max(lengths)
        found = text.find(start, max(done, found + 1))
    yield text[done:]
