"""A certificate authority, made with the openssl command."""

import subprocess

from rig.system import program

_NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes")


class Authority:
    def __init__(self, folder):
        folder.mkdir()
        self._folder = folder
        self.certificate = folder / "ca.crt"
        subject = ("-subj", f"/CN={folder.name}", "-days", "2")
        self._openssl("req", "-x509", *_NEW_KEY, *subject, "-keyout", "ca.key", "-out", "ca.crt")

    def issue(self, name, address="127.0.0.1"):
        """The paths of a new certificate, and of its key."""
        key, request, certificate, extensions = (
            self._folder / f"{name}.{suffix}" for suffix in ("key", "csr", "crt", "ext")
        )
        extensions.write_text(f"subjectAltName=IP:{address}\n")
        self._openssl("req", *_NEW_KEY, "-subj", f"/CN={name}", "-keyout", key, "-out", request)
        signer = ("-CA", "ca.crt", "-CAkey", "ca.key", "-CAcreateserial", "-days", "2")
        self._openssl(
            "x509", "-req", "-in", request, *signer, "-extfile", extensions, "-out", certificate
        )
        return certificate, key

    def listener(self, address="127.0.0.1"):
        """Mosquitto's settings for TLS, with a certificate for `address`."""
        certificate, key = self.issue("broker", address)
        return f"cafile {self.certificate}", f"certfile {certificate}", f"keyfile {key}"

    def _openssl(self, *args):
        command = [program("openssl"), *args]
        subprocess.run(command, cwd=self._folder, check=True, capture_output=True)
