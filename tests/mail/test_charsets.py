import pytest

from spamd.mail.charsets import decode, decode_html, decode_words


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("cp932", "cp932", "本日限定①"),
        ("Shift_JIS", "cp932", "本日限定①"),
        ("iso-2022-jp", "iso2022_jp", "本日限定"),
        ("gb2312", "gb18030", "發票𠀀"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("cp949", "cp949", "똠방각하"),
        ("iso-2022-kr", "iso2022_kr", "한국"),
        ("iso-8859-1", "cp1252", "5 €"),
        ("windows-874", "cp874", "ไทย"),
        ("utf-7", "utf-7", "приз"),
        ("utf-8", "utf-16", "приз"),
        ("koi8-r", "utf-8-sig", "приз"),
        *((label, "utf-8", "приз") for label in ("", "us-ascii", "unknown-8bit", "base64", "idna", "a\0")),
        *((label, "cp1252", "café") for label in ("", "us-ascii", "default")),
    ],
)
def test_text_is_decoded_by_its_label(label, codec, text):
    assert decode(text.encode(codec), label) == text


@pytest.mark.parametrize(
    "meta", ["<meta charset=koi8-r>", '<META http-equiv=x content="text/html; charset=KOI8-R">']
)
def test_html_names_its_charset_unless_the_header_does(meta):
    assert decode_html(f"{meta}приз".encode("koi8-r"), "us-ascii").endswith("приз")
    assert decode_html(f"{meta}приз".encode(), "utf-8").endswith("приз")


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("=?utf-8?q?a_b?= \n =?UTF-8?B?w6k?= c", "a bé c"),
        ("=?utf-8?q?=C3?= =?utf-8?q?=A9?=", "é"),
        ("é=?koi8-r*ru?q?=C4=C1?=!", "éда!"),
        ("=?iso-2022-jp?B?GyRCS1wbKEI=?= =?iso-2022-jp?B?GyRCRnwbKEI=?=", "本日"),
        ("=?a =?b?x?c?=", "=?a =?b?x?c?="),
    ],
)
def test_encoded_words_are_decoded(written, text):
    assert decode_words(written) == text


@pytest.mark.parametrize("label", ["unicode", "UTF-16LE", "ucs-2", "utf-32"])
def test_a_meta_tag_that_can_be_read_is_not_in_a_wide_charset(label):
    page = f'<meta http-equiv=Content-Type content="text/html; charset={label}">приз'
    assert decode_html(page.encode()) == page
