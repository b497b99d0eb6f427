"""Ways to wrap a text so that a mail program shows it and a filter may not. The benchmark uses them too.

Each takes the pitch and some filler, and returns a MIME entity: Content- fields, a blank line and a body.
"""

import base64
import struct
import textwrap
import zipfile
from html import escape
from io import BytesIO

import zxingcpp
from asn1crypto import cms
from PIL import Image, ImageDraw

COVER = "Please see the attached."


def entity(kind, content, name=""):
    data = content.encode() if isinstance(content, str) else content
    head = f"Content-Type: {kind}" + ("; charset=utf-8" if isinstance(content, str) else "")
    head += f'\nContent-Disposition: attachment; filename="{name}"' if name else ""
    return f"{head}\nContent-Transfer-Encoding: base64\n\n".encode() + base64.encodebytes(data)


def plain(text):
    return entity("text/plain", text)


def html(markup):
    return entity("text/html", markup)


def multipart(*parts, kind="mixed", boundary="b"):
    body = b"".join(b"--%b\n%b\n" % (boundary.encode(), part) for part in parts)
    return (
        f'Content-Type: multipart/{kind}; boundary="{boundary}"\n\n'.encode()
        + body
        + f"--{boundary}--\n".encode()
    )


def attached(kind, content, name):
    return multipart(plain(COVER), entity(kind, content, name))


def attached_message(raw, parameters=""):
    return f"Content-Type: message/rfc822{parameters}\nContent-Disposition: attachment\n\n".encode() + raw


def pdf(*pages, link="", drawing=""):
    """Each page is a text, in any script."""
    codes = sorted({ord(letter) for page in pages for letter in page if ord(letter) < 0xFFFF})
    to_unicode = "".join(f"1 beginbfchar <{code:04x}> <{code:04x}> endbfchar\n" for code in codes)
    annotations = f"/Annots[<</Subtype/Link/Rect[0 0 99 99]/A<</S/URI/URI({link})>>>>]" if link else ""
    font = "<</Type/Font/Subtype/CIDFontType2/BaseFont/Arial/DW 500>>"
    kids = " ".join(f"{5 + 2 * at} 0 R" for at in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
        f"<</Type/Font/Subtype/Type0/Encoding/Identity-H/DescendantFonts[{font}]/ToUnicode 4 0 R>>",
        _stream(f"begincmap\n{to_unicode}endcmap"),
    ]
    for page in pages:
        lines = textwrap.wrap(page, 90, break_on_hyphens=False)
        shown = "".join(f"<{line.encode('utf-16-be').hex()}> Tj T*\n" for line in lines)
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R{annotations}>>",
            _stream(f"BT /F 11 Tf 14 TL 40 800 Td\n{shown}ET\n{drawing}"),
        ]
    body = "".join(f"{number} 0 obj\n{one}\nendobj\n" for number, one in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode()


def _stream(content):
    return f"<</Length {len(content)}>>\nstream\n{content}\nendstream"


def qr_code(text, scale=4):
    code = zxingcpp.create_barcode(text, zxingcpp.BarcodeFormat.QRCode)
    return Image.fromarray(zxingcpp.write_barcode_to_image(code, scale=scale))


def saved(picture, kind="PNG"):
    picture.save(file := BytesIO(), kind)
    return file.getvalue()


def picture_of(text):
    picture = Image.new("L", (600, 500), "white")
    ImageDraw.Draw(picture).text((10, 10), textwrap.fill(text[:2000], 90))
    return saved(picture)


def invitation(text):
    line = "DESCRIPTION:" + text.replace("\\", "\\\\").replace(",", "\\,").replace(";", "\\;")
    folded = "\r\n ".join(line[at : at + 70] for at in range(0, len(line), 70))
    return f"BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\nUID:1\r\n{folded}\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n"


def winmail(*attributes):
    """Each is a level, an attribute's number and its value."""
    return b"\x78\x9f\x3e\x22\1\0" + b"".join(
        struct.pack("<BII", level, number, len(value)) + value + struct.pack("<H", sum(value) % 65536)
        for level, number, value in attributes
    )


def mapi_property(kind, name, value):
    """An attribute for `winmail`, with a named property and a number before the one that is given."""
    named = struct.pack("<HH16sII", 3, 0x8001, b"", 1, 6) + b"a\0b\0\0\0\0\0" + b"\7\0\0\0"
    counted = struct.pack("<HHII", kind, name, 1, len(value)) + value + bytes(-len(value) % 4)
    return 1, 0x69003, struct.pack("<I", 3) + named + struct.pack("<HHQ", 0x40, 0x39, 0) + counted


def signed(content):
    inner = {"content_type": "data", "content": content}
    data = {"version": "v1", "digest_algorithms": [], "encap_content_info": inner, "signer_infos": []}
    return cms.ContentInfo({"content_type": "signed_data", "content": data}).dump()


def zipped(files):
    with zipfile.ZipFile(file := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def word_file(text):
    document = f"<w:document><w:p><w:r><w:t>{escape(text)}</w:t></w:r></w:p></w:document>"
    return zipped({"[Content_Types].xml": "", "word/document.xml": document})


def _in_html(template):
    return lambda pitch, filler: html(
        template.replace("PITCH", escape(pitch), 1).replace("FILLER", escape(filler))
    )


def _hidden_by(attributes, sheet=""):
    return _in_html(
        f"<style>{sheet}</style><div {attributes}>FILLER</div><p>PITCH</p><div {attributes}>FILLER</div>"
    )


HIDDEN_FILLER = {
    "a CSS class": _hidden_by('class="note"', ".note { display: none }"),
    "white on white": _hidden_by('style="color:#fff"'),
    "the hidden attribute": _hidden_by("hidden"),
    "display : none": _hidden_by('style="display : none"'),
    "a tiny font": _hidden_by('style="font-size:1px"'),
    "off the screen": _hidden_by('style="position:absolute;left:-9999px"'),
    "after 30 decoy styles": _in_html(
        '<i style="display:none"></i>' * 30 + '<p style="display:none">FILLER</p>PITCH'
    ),
    "a decoy plain part": lambda pitch, filler: multipart(
        plain(filler), html(escape(pitch)), kind="alternative"
    ),
}
PARSER_TRICKS = {
    "<!-->": _in_html("<!-->PITCH<!-- -->"),
    "--!>": _in_html("<!-- --!>PITCH"),
    "<svg><title />": _in_html("<svg><title /></svg>PITCH"),
    "display:none;display:block": _in_html('<p style="display:none;display:block">PITCH</p>'),
    "words split by tags": lambda pitch, _: html("<b></b>".join(map(escape, pitch))),
    "a second Content-Type": lambda pitch, _: b"Content-Type: application/octet-stream\n" + plain(pitch),
    "a second boundary": lambda pitch, _: (
        b"Content-Type: multipart/mixed; boundary=a\n" + multipart(plain(pitch))
    ),
    "a decoy closing line": lambda pitch, _: multipart(b"\n--b--x", plain(pitch)),
}
OTHER_PARTS = {
    "plain beside short HTML": lambda pitch, _: multipart(plain(pitch), html("<p>Sent from my phone</p>")),
    "a PDF": lambda pitch, _: attached("application/pdf", pdf(pitch), "letter.pdf"),
    "an HTML file": lambda pitch, _: attached("text/html", f"<p>{escape(pitch)}</p>", "letter.html"),
    "an SVG file": lambda pitch, _: attached(
        "image/svg+xml", f"<svg><text>{escape(pitch)}</text></svg>", "a.svg"
    ),
    "a Word file": lambda pitch, _: attached("application/octet-stream", word_file(pitch), "letter.docx"),
    "a message": lambda pitch, _: multipart(
        plain(COVER), attached_message(b"Subject: Hello\n" + plain(pitch))
    ),
    "an invitation": lambda pitch, _: attached("text/calendar", invitation(pitch), "invite.ics"),
    "TNEF": lambda pitch, _: entity(
        "application/ms-tnef", winmail((1, 0x2800C, pitch.encode())), "winmail.dat"
    ),
    "opaque S/MIME": lambda pitch, _: entity("application/pkcs7-mime", signed(plain(pitch)), "smime.p7m"),
}
VISIBLE_FILLER = {
    "after the pitch": lambda pitch, filler: plain(f"{pitch}\n\n{filler}"),
    "before the pitch": lambda pitch, filler: plain(f"{filler}\n\n{pitch}"),
}
IMAGE_ONLY = {"a picture of the pitch": lambda pitch, _: multipart(entity("image/png", picture_of(pitch)))}
