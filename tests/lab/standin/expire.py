"""The lab's way to let a year pass: signs certificates again, with an end that lies in the past.

Keys are kept and files are overwritten in place, so that running pods, which mount single files,
load the change without a restart.
"""

import argparse
import base64
import json
import re
import sys
from datetime import timedelta
from pathlib import Path

from cryptography import x509

from . import pki, serving_cert
from .https import Api
from .layout import COMPONENT_PORTS, ETC, Layout
from .server_files import AUTHORITIES


def _expired(chain: bytes, authorities: list[pki.Authority]) -> bytes:
    cert = pki.first_cert(chain)
    if pki.expires_within(cert, 0) or cert.subject == cert.issuer:
        return chain
    issuer = next((authority for authority in authorities if authority.cert.subject == cert.issuer), None)
    # A component that issues its own pair discards the key of the CA, which expires with the leaf.
    issuer = issuer or pki.Authority.create("localhost-ca", pki.new_rsa_key(), days=365)
    kept = [
        (e.value, e.critical) for e in cert.extensions if not isinstance(e.value, x509.AuthorityKeyIdentifier)
    ]
    return issuer.sign(
        cert.subject, cert.public_key(), kept, issuer.cert.not_valid_before + timedelta(days=365)
    )


def _expire_files(files: list[Path], authorities: list[pki.Authority]) -> None:
    for file in files:
        chain = file.read_bytes()
        if (aged := _expired(chain, authorities)) != chain:
            with file.open("r+b") as output:
                output.write(aged)
                output.truncate()


def _expire_secret(layout: Layout, authorities: list[pki.Authority]) -> None:
    """Prints the secret, for every server to cache."""
    api = Api(layout.tls / "server-ca.crt", layout.tls / "client-admin")
    stored = api.get(serving_cert.SECRET)
    chain = _expired(serving_cert.field(stored, "tls.crt"), authorities)
    secret = serving_cert.build(chain, serving_cert.field(stored, "tls.key"))
    print(json.dumps(serving_cert.upload(api, secret, stored)))


def _embed_admin_cert(layout: Layout) -> None:
    file = ETC / "rke2.yaml"
    encoded = base64.b64encode((layout.tls / "client-admin.crt").read_bytes()).decode()
    file.write_text(re.sub(r"(?<=client-certificate-data: )\S+", encoded, file.read_text()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="expire")
    parser.add_argument("what", choices=["secret", "server", "agent", "components"])
    parser.add_argument("data_dir", type=Layout)
    parser.add_argument("--authorities", type=Path, help="a copy of a server's tls folder")
    options = parser.parse_args()
    layout: Layout = options.data_dir
    authorities = [pki.Authority.load(options.authorities or layout.tls, name) for name in AUTHORITIES]
    match options.what:
        case "secret":
            _expire_secret(layout, authorities)
        case "server":
            serving_cert.save(layout.dynamic_cert, json.load(sys.stdin))
            _expire_files([*layout.tls.rglob("*.crt"), *layout.agent.glob("*.crt")], authorities)
            _embed_admin_cert(layout)
        case "agent":
            _expire_files(list(layout.agent.glob("*.crt")), authorities)
        case "components":
            _expire_files([layout.tls / name / f"{name}.crt" for name in COMPONENT_PORTS], authorities)
