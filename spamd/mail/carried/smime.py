"""The message inside an opaque S/MIME signature. The signature is not checked."""


def signed_content(data: bytes) -> bytes:
    """Nothing if it is encrypted, damaged, or only a signature."""
    from asn1crypto.cms import ContentInfo

    try:
        envelope = ContentInfo.load(data)
        if envelope["content_type"].native != "signed_data":
            return b""
        content = envelope["content"]["encap_content_info"]["content"].native
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        return b""
    return content if isinstance(content, bytes) else b""
