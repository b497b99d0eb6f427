"""Who sent a message: SPF, DKIM, DMARC, DNS lists, standing and impersonation."""
