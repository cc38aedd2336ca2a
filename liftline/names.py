"""How names that people typed are matched."""

from unicodedata import normalize


def name_key(name: str) -> str:
    """Names match whatever their letter case and word separators."""
    return " ".join(normalize("NFKC", name).replace("_", " ").replace("-", " ").split()).casefold()
