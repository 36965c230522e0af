"""Keeps this laptop's own certificate authority. It vouches only for private addresses, so it risks no website."""

import ipaddress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from okulo.vault.durable import write_durably
from okulo.vault.key_folder import KeyFolder

PRIVATE_NETWORKS = tuple(map(ipaddress.ip_network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8")))
AUTHORITY_LIFETIME = timedelta(days=3650)
SERVER_LIFETIME = timedelta(days=300)
# Phones' clocks are often days wrong.
BACKDATED = timedelta(days=60)
# GnuTLS, which WebKit on Linux uses, holds this to the authority's limits as if it were a host name.
SERVER_NAME = "okulo.invalid"

Key = ec.EllipticCurvePrivateKey


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _start(subject: x509.Name, issuer: x509.Name, key: Key, lifetime: timedelta) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), now - BACKDATED, now + lifetime
    )
    return builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _pem(key: Key, certificate: x509.Certificate) -> bytes:
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return private + certificate.public_bytes(serialization.Encoding.PEM)


def authority(folder: Path) -> tuple[Key, x509.Certificate]:
    """Returns the authority's key and certificate, making them on first use."""
    keys = KeyFolder(folder)
    path = folder / "lan-authority.secret"
    if not path.exists():
        key = ec.generate_private_key(ec.SECP256R1())
        name = _name(f"Okulo camp {x509.random_serial_number():x}"[:17])
        permitted = [x509.DNSName("invalid"), *map(x509.IPAddress, PRIVATE_NETWORKS)]
        usage = x509.KeyUsage(
            digital_signature=False,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            key_cert_sign=True,
            crl_sign=True,
            encipher_only=False,
            decipher_only=False,
        )
        builder = (
            _start(name, name, key, AUTHORITY_LIFETIME)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(usage, critical=True)
            .add_extension(x509.NameConstraints(permitted, None), critical=True)
        )
        keys.write(path.name, _pem(key, builder.sign(key, hashes.SHA256())))
    stored = serialization.load_pem_private_key(keys.read(path.name), None)
    if not isinstance(stored, Key):
        raise TypeError(f"{path} holds no elliptic-curve key.")
    return stored, x509.load_pem_x509_certificate(keys.read(path.name))


def issue(folder: Path, address: str) -> Path:
    """Writes a file with the server's key and certificate, and returns its path. It is made afresh at each start."""
    signer, root = authority(folder)
    key = ec.generate_private_key(ec.SECP256R1())
    builder = (
        _start(_name(SERVER_NAME), root.subject, key, SERVER_LIFETIME)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
    )
    path = folder / "lan-server.tls"
    write_durably(path, _pem(key, builder.sign(signer, hashes.SHA256())))
    return path
