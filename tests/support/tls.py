"""Certificates for a test's Redis."""

import subprocess

FOR_LOOPBACK = ("-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1")
_NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256")  # RSA takes up to a second.


def openssl(key, certificate, *options):
    request = ["openssl", "req", "-x509", *_NEW_KEY, "-nodes", *options]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)


def self_signed(folder):
    """A server's settings."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    openssl(key, certificate, *FOR_LOOPBACK)
    return {
        "tls-auth-clients": "no",
        "tls-key-file": key,
        **dict.fromkeys(("tls-cert-file", "tls-ca-cert-file"), certificate),
    }


def as_options(settings):
    return [word for name, value in settings.items() for word in (f"--{name}", value)]
