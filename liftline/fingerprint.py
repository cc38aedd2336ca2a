"""Short digests that tell when something kept from an earlier run can be used again."""

import hashlib
from functools import cache
from pathlib import Path


def fingerprint(*parts: bytes | str) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return digest.hexdigest()[:16]


@cache
def code_fingerprint(*subpackages: str) -> str:
    """Changes whenever the source of these parts of the library does."""
    library = Path(__file__).parent
    files = [path for name in subpackages for path in sorted((library / name).glob("*.py"))]
    return fingerprint(*(path.read_bytes() for path in files))
