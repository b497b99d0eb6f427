"""Knows the domains at which anyone can get an address."""

# Under any of their suffixes.
_BRANDS = frozenset(
    """
    126 139 163 aim aol att bigpond bk bluewin bol btinternet charter comcast cox daum disroot duck earthlink
    email fastmail free freemail freenet gmail gmx googlemail hanmail hey hotmail hushmail icloud inbox
    interia juno laposte libero list live mac mail mailbox mailfence me msn naver netzero o2 onet
    onmicrosoft op orange outlook pm posteo proton protonmail qq rambler rediffmail riseup rocketmail runbox
    sbcglobal seznam sfr sina sky sohu t-online terra tiscali tuta tutamail tutanota ukr uol verizon virgilio
    wanadoo web wp ya yahoo yandex yeah ymail zoho zohomail
    """.split()  # noqa: SIM905
)


def is_webmail(domain: str) -> bool:
    return domain.partition(".")[0] in _BRANDS
