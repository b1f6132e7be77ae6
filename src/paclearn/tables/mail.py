"""Mail as people keep it: a folder with one subfolder or mbox file for each label."""

import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import mktime_tz, parsedate_tz
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple

from paclearn.errors import InputError
from paclearn.tables.sources import Source, detected_encoding
from paclearn.tables.table import Table
from paclearn.wording import counted, listed, quoted

MOST_CHARACTERS = 20_000
"""How much of each message is read."""

_HEADERS = rb"(?:(?:[!-9;-~]+:|[ \t]).*\n)*?(?i:from|to|subject|date|received|message-id):"
_MESSAGE = re.compile(rb"(?:\xef\xbb\xbf)?\s*+((?:From .*\n)?%s)" % _HEADERS)
# A line of a body may start with "From " too, but no headers follow it.
_NEXT_MESSAGE = re.compile(rb"\n(?=From .*\n%s)" % _HEADERS)
_FOLDER_MARKS = re.compile(r"(?i)^\.|\.(mbox|mbx|sbd)$")
_FILTER_TAGS = re.compile(
    r"(\[|\*+|\{|\()\s*((suspected|possible|probable|likely) )?(spam|junk|bulk|phishing)\b"
    r"[^]*})]{0,20}(]|\*+|}|\))(\([\d.]+\))?:?|^spam:",
    re.IGNORECASE,
)
# Mail labelled with an old character set often uses the larger one that replaced it.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "iso-8859-1": "cp1252"}
_UNDECLARED = frozenset({"", "us-ascii", "unknown-8bit", "x-unknown"})


class _Mail(NamedTuple):
    sent: float
    text: str
    label: str | None
    file: str


def read_mail(path: Path) -> Table:
    """Read a folder of mail, an mbox file or one message.

    Where mail lies in two or more subfolders or mbox files, their names are the labels: the
    columns are ``text`` and ``label``, and the rows are in order of date. Otherwise the columns
    are ``file`` and ``text``, in the order of the files.

    The text is the subject and the body. No other header is read, and a spam filter's tag is
    taken off the subject, because those tell where a message was filed and not what it says.
    """
    root = path if path.is_dir() else path.parent
    mails: list[_Mail] = []
    skipped: list[str] = []
    deleted = 0
    for file in _files(path):
        found = _messages(file)
        kept = [one for one in found if not _is_deleted(file, one[1])]
        mails += (_mail(file.relative_to(root), *one) for one in kept)
        deleted += len(found) - len(kept)
        if not found:
            skipped.append(quoted(file.relative_to(root)))
    if not mails:
        raise InputError(
            f"{path} holds no mail. Give a folder with one subfolder or mbox file for each label."
        )
    notes = ["Of each message, only the subject and the body are read."]
    if skipped:
        examples = listed(skipped if len(skipped) <= 3 else [*skipped[:3], "others"])
        notes.append(f"Skipped {counted(len(skipped), 'file')} without mail: {examples}.")
    if deleted:
        notes.append(f"Skipped {counted(deleted, 'message')} marked as deleted.")
    if long := sum(len(mail.text) == MOST_CHARACTERS for mail in mails):
        notes.append(
            f"Read the first {MOST_CHARACTERS:,} characters of {counted(long, 'message')}."
        )
    labelled = len({mail.label for mail in mails} - {None}) > 1
    if labelled:
        mails.sort(key=lambda mail: (mail.sent, mail.text))
    names = ("text", "label") if labelled else ("file", "text")
    columns = {name: [getattr(mail, name) for mail in mails] for name in names}
    return Table.from_columns(columns, path.resolve().name, tuple(notes))


def _files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for entry in sorted(path.iterdir()):
        if entry.is_dir():
            # Maildir++ hides its folders behind a dot. Links could lead round in a circle.
            hidden = entry.name.startswith(".") and not (entry / "cur").is_dir()
            circular = entry.is_symlink() and path.resolve().is_relative_to(entry.resolve())
            if not (hidden or circular or entry.name == "__MACOSX"):
                yield from _files(entry)
        elif entry.is_file() and not entry.name.startswith("."):
            yield entry


def _messages(file: Path) -> list[tuple[int | None, Message]]:
    """The messages of a file, numbered if it is an mbox. A single one often starts like an mbox."""
    with Source(str(file), file).opened() as opened:
        start = opened.read(2**20)
        boxed, found = start.startswith(b"From "), _MESSAGE.match(start)
        if not (boxed or found):
            return []
        content = start[found.start(1) if found else 0 :] + opened.read()
    pieces = _NEXT_MESSAGE.split(content) if boxed else [content]
    several = len(pieces) > 1 or (boxed and file.suffix.lower() in {".mbox", ".mbx"})
    try:
        messages = enumerate(map(message_from_bytes, pieces), 1)
        return [(number if several else None, message) for number, message in messages]
    except RecursionError as error:
        raise InputError(f"{file} holds a message nested too deeply. Remove it.") from error


def _is_deleted(file: Path, message: Message) -> bool:
    """Mail programs mark a deleted message, and remove it only when the folder is compacted."""
    mozilla = re.match(r"\s*([0-9a-fA-F]{4})\b", str(message.get("X-Mozilla-Status", "")))
    return bool(
        (mozilla and int(mozilla[1], 16) & 8)
        or re.fullmatch(r"[AFT\s]*D[AFT\s]*", str(message.get("X-Status", "")))
        or re.search(r"[:;!]2,[A-S]*T[A-Za-z]*$", file.name)
    )


def _mail(place: Path, number: int | None, message: Message) -> _Mail:
    # SpamAssassin wraps what it catches in a report of its own.
    for part in message.walk():
        if part.get_param("x-spam-type") == "original" and part.is_multipart():
            message = list(part.walk())[1]
            break
    sent = 0.0
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(str(message.get("Date", ""))):
            sent = mktime_tz((*date[:9], date[9] or 0))
    text = f"{_FILTER_TAGS.sub('', _subject(message)).strip()}\n{_body(message)}"
    # The label is the subfolder or the mbox file. A loose message has none.
    first, *below = place.parts
    label = "inbox" if first in ("cur", "new", "tmp") else _FOLDER_MARKS.sub("", first)
    name = place.as_posix().encode(errors="replace").decode() + (f"#{number}" if number else "")
    return _Mail(sent, text.strip()[:MOST_CHARACTERS], label if below or number else None, name)


def _subject(message: Message) -> str:
    header = message.get("Subject", "")
    try:
        pieces = decode_header(header)
    except HeaderParseError:
        return str(header)
    return "".join(
        piece if isinstance(piece, str) else _decoded(piece, charset) for piece, charset in pieces
    )


def _body(part: Message) -> str:
    """The text that a reader would see: no attachments, and one of any alternatives."""
    payload = part.get_payload()
    if part.get_content_disposition() == "attachment":
        return ""
    if isinstance(payload, list):
        texts = [_body(one) for one in payload if isinstance(one, Message)]
        if part.get_content_subtype() == "alternative":
            return next(filter(str.strip, reversed(texts)), "")
        return "\n".join(texts)
    data = part.get_payload(decode=True)
    if part.get_content_maintype() not in {"text", "multipart"} or not isinstance(data, bytes):
        return ""
    text = _decoded(data, part.get_content_charset())
    if part.get_content_subtype() != "html":
        return text
    page = _VisibleText()
    page.feed(text.replace("<![", "<!"))  # The parser refuses unknown marked sections.
    page.close()
    return " ".join("".join(page.pieces).split())


def _decoded(data: bytes, charset: str | None) -> str:
    if charset is None or charset in _UNDECLARED:
        charset = "ascii" if data.isascii() else (detected_encoding(data) or "utf-8").lower()
    try:
        text = data.decode(_SUPERSETS.get(charset, charset), "replace")
    except (LookupError, ValueError):
        text = data.decode("utf-8", "replace")
    return text.encode(errors="replace").decode()  # UTF-7 can spell lone surrogates.


class _VisibleText(HTMLParser):
    _INLINE = frozenset({"a", "b", "em", "font", "i", "span", "strong", "u"})

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._hidden = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_endtag(tag)
        self._hidden = tag in {"script", "style"}

    def handle_endtag(self, tag: str) -> None:
        self._hidden = False
        if tag not in self._INLINE:
            self.pieces.append(" ")

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.pieces.append(data)
