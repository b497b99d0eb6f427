"""Mail built to exhaust a parser. Each holds SPAM_TEXT where a reader would see it."""

from tests.samples import spam

HEAD, _, SPAM_TEXT = spam(999).partition(b"\r\n\r\n")
MANY = 10_000


def typed(media_type, body):
    return HEAD + b"\r\nContent-Type: " + media_type + b"\r\n\r\n" + body


def multipart(*parts, kind=b"mixed"):
    body = b"".join(b"--b\r\n" + part + b"\r\n" for part in parts) + b"--b--\r\n"
    return typed(b"multipart/" + kind + b"; boundary=b", body)


def nested(depth):
    inner = b"--b%d\r\nContent-Type: multipart/mixed; boundary=b%d\r\n\r\n"
    levels = b"".join(inner % (level, level + 1) for level in range(depth))
    return typed(b"multipart/mixed; boundary=b0", levels + b"--b%d\r\n\r\n" % depth + SPAM_TEXT)


def html(*markup):
    return typed(b"text/html", b"".join(markup))


def numbered(template, count=MANY):
    return b"".join(template % number for number in range(count))


def reopened(tags):
    return html(b"<style>*, .a {color:red}</style>", SPAM_TEXT, b"<p>", tags, b"<p>x" * MANY)


def attachment(megabytes):
    lines = (b"QUJD" * 19 + b"\r\n") * (megabytes * 13_000)
    return b"Content-Type: application/zip\r\nContent-Transfer-Encoding: base64\r\n\r\n" + lines


AWKWARD = {
    "100 MB attachment": lambda: multipart(attachment(100), b"\r\n" + SPAM_TEXT),
    "20 MB line": lambda: typed(b"text/plain", SPAM_TEXT + b"a " * 10_000_000),
    "20 MB word": lambda: typed(b"text/plain", SPAM_TEXT + "é".encode() * 10_000_000),
    "10,000 headers": lambda: numbered(b"X-Filler-%d: value\r\n") + typed(b"text/plain", SPAM_TEXT),
    "10,000 equal headers": lambda: numbered(b"To: u%d@a.example\r\n") + typed(b"text/plain", SPAM_TEXT),
    "10,000 addresses": lambda: (
        b"Cc: " + numbered(b"u%d@a.example, ") + b"\r\n" + typed(b"text/plain", SPAM_TEXT)
    ),
    "10,000 encoded words": lambda: b"Cc: " + numbered(b"=?utf-8?q?%d?= ") + b"\r\n" + html(SPAM_TEXT),
    "10,000 parts": lambda: multipart(*[b"\r\n"] * MANY, b"\r\n" + SPAM_TEXT),
    "10,000 broken parts": lambda: multipart(b"\r\n" + SPAM_TEXT, *[b" x\r\n"] * MANY),
    "MIME nested 250 deep": lambda: nested(250) + b"more\r\n" * 100_000,
    "MIME nested 10,000 deep": lambda: nested(MANY),
    "HTML nested 10,000 deep": lambda: html(b"<div>" * MANY, SPAM_TEXT),
    "misnested formatting": lambda: html(numbered(b"<b a=%d>"), b"<p> " * MANY, SPAM_TEXT),
    "a header of encoded words that never end": lambda: b"Cc:" + b" =?a" * 95_000 + b"\r\n" + html(SPAM_TEXT),
    "a file name of them": lambda: multipart(
        b"Content-Type: a/b; name=" + b" =?a" * 90_000, b"\r\n" + SPAM_TEXT
    ),
    "a long style on an unclosed tag": lambda: reopened(b'<b style="%b">' % (b"color:red;" * 15_000)),
    "a long link that is never closed": lambda: reopened(b'<a href="http://a/%b">' % (b"=http" * 30_000)),
    "many classes on an unclosed tag": lambda: reopened(b'<b class="%b">' % (b"a " * 75_000)),
    "a long attribute name on an unclosed tag": lambda: reopened(b"<b %b>" % (b"a" * 300_000)),
    "500 unclosed tags": lambda: reopened(numbered(b"<b a=%d>", 500)),
    "4,000 rules for 10,000 elements": lambda: html(
        b"<style>", b"*{color:red}" * 4000, b"</style>", SPAM_TEXT, b"<p>" * MANY
    ),
    "variables that double": lambda: html(
        b"<style>*{--0:a;color:var(--9);",
        b"".join(b"--%d:%b;" % (n + 1, b"var(--%d)" % n * 50) for n in range(9)),
        b"}</style>",
        SPAM_TEXT,
        b"<p>x" * MANY,
    ),
    "10,000 rules inside a long one": lambda: html(
        b"<style>", b"p," * 50_000, b"p{", b"color:red;&&{&&{}}" * MANY, b"</style>", SPAM_TEXT
    ),
    "messages nested 10,000 deep": lambda: multipart(
        b"\r\n" + SPAM_TEXT, b"Content-Type: message/rfc822\r\n\r\n" * MANY
    ),
    "50,000 attributes": lambda: html(b"<p", numbered(b" a%d", 50_000), b">", SPAM_TEXT),
    "200,000 open brackets": lambda: html(SPAM_TEXT, b"< &" * 200_000),
    "200,000 dashes": lambda: html(SPAM_TEXT, b"<!--", b"- " * 200_000),
    "unclosed hidden elements": lambda: html(SPAM_TEXT, b'<i style="display:none"><i><i></i>' * 20_000),
    "50,000 links": lambda: html(SPAM_TEXT, numbered(b'<a href="http://h%d.example/">x</a>', 50_000)),
    "50,000 plain links": lambda: typed(b"text/plain", SPAM_TEXT + numbered(b"http://%d.a ", 50_000)),
    "letters that expand": lambda: typed(b"text/plain; charset=utf-8", SPAM_TEXT + "ﷺ".encode() * 100_000),
    "NUL and 8-bit header": lambda: b"X-Mailer: \0\xff\xfe\r\nTo\0\x80: \0\r\n" + html(SPAM_TEXT),
    "no header": lambda: b"\r\n" + SPAM_TEXT,
}
