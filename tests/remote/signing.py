"""JSON Web Tokens, by the openssl command."""

import base64
import json
import tempfile
from pathlib import Path

from servers import run


class Signer:
    def __init__(self, directory):
        self.certificate, self.key = directory / "signer.pem", directory / "signer.key"
        run(
            *["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"],
            *["-out", self.certificate, "-keyout", self.key],
        )

    def signature(self, message):
        with tempfile.TemporaryDirectory() as directory:
            text, signed = Path(directory, "text"), Path(directory, "signed")
            text.write_text(message)
            run("openssl", "dgst", "-sha256", "-sign", self.key, "-out", signed, text)
            return encode(signed.read_bytes())

    def sign(self, claims):
        header = {"alg": "RS256", "x5c": ["".join(self.certificate.read_text().splitlines()[1:-1])]}
        message = ".".join(encode(json.dumps(part).encode()) for part in (header, claims))
        return f"{message}.{self.signature(message)}"

    def verify(self, token):
        """Returns its header and its claims. RS256 signs one text in only one way."""
        message, _, signature = token.rpartition(".")
        assert signature == self.signature(message)
        return [json.loads(base64.urlsafe_b64decode(part + "==")) for part in message.split(".")]


def encode(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
