"""Make one message fit one service. Apprise would send it in many slow pieces, or cut off its link."""

import re
from bisect import bisect_left
from typing import Any, NamedTuple

from apprise import NotifyFormat
from apprise.conversion import convert_between

from fullcount.effects.model import Values

_CUT = "..."  # one letter outside GSM's alphabet would halve what a text message holds
_LEAST_TITLE = 20
_WEB_LINK = re.compile(r"(https?://[^\s()]+)")


class Fitted(NamedTuple):
    title: str
    body: str
    format: str


def fitted(service: Any, message: Values) -> Fitted:
    """Take the fullest wording that fits. Failing that, cut the shortest, and then the title, but not the link."""
    fitter, title = _Fitter(service), message["title"]
    text, _, links = message["body"].rpartition("\n\n")
    if "://" not in links:
        text, links = message["body"], ""
    wordings, link = [text, *message.get("shorter", ())], links.rpartition("\n")[2]
    if not fitter.fits(title[:_LEAST_TITLE] if _WEB_LINK.match(link) else title, "", link):
        link = ""  # it would leave no room for the news
    for wording in wordings:
        for ending in (links, link):
            if fitter.fits(title, wording, ending):
                return fitter.made(title, wording, ending)
    text = wordings[-1]
    if fitter.fits(title, "", link):
        kept = bisect_left(range(len(text)), True, key=lambda n: not fitter.fits(title, _cut(text, n + 1), link))
        return fitter.made(title, _cut(text, kept), link)
    kept = bisect_left(range(len(title)), True, key=lambda n: not fitter.fits(_cut(title, n + 1), "", link))
    return fitter.made(_cut(title, kept), "", link)


def _cut(text: str, length: int) -> str:
    return text[:length].rstrip() + _CUT if length else ""


class _Fitter:
    def __init__(self, service: Any) -> None:
        self._service, self._format = service, service.resolve_format(NotifyFormat.TEXT)

    def made(self, title: str, text: str, links: str) -> Fitted:
        """All but our own links goes as text, or markup and mentions in a user's file would take effect."""
        if lines := self._service.body_max_line_count:
            text, links = (" ".join(part.split()) for part in (text, links))
            return Fitted(*((title, f"{text} {links}") if lines > 1 else ("", f"{title} {text} {links}")), "text")
        if self._format != NotifyFormat.MARKDOWN:
            body = "\n\n".join(filter(None, [text, links]))
            return Fitted(title, body, "text") if body else Fitted("", title, "text")
        parts = _WEB_LINK.split(links)
        links = "".join(f"[{self._escaped(p)}]({p})" if at % 2 else self._escaped(p) for at, p in enumerate(parts))
        return Fitted(title, "\n\n".join(filter(None, [self._escaped(text), links])) or _CUT, "markdown")

    def fits(self, title: str, text: str, links: str) -> bool:
        service, (title, body, format_) = self._service, self.made(title, text, links)
        whole = body if format_ == "markdown" else self._escaped(body)
        if service.title_maxlen <= 0 or service.overflow_amalgamate_title:
            markup = "" if self._format == NotifyFormat.TEXT else "<b></b><br />"
            whole = f"{self._escaped(title)}{markup}\r\n{whole}"
        size = len(whole.encode(errors="replace")) if service.maxlen_in_bytes else len(whole)
        return bool(size <= service.body_maxlen - service.overflow_buffer)

    def _escaped(self, text: str) -> str:
        return str(convert_between(NotifyFormat.TEXT, self._format, text)) if text else ""  # type: ignore[no-untyped-call]
