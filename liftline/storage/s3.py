"""Objects on S3, with the part of `pathlib.Path` that the output needs.

An object appears whole or not at all. Boto3 finds the credentials and endpoint, and retries.
"""

import errno
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any, NamedTuple, Self

from liftline.config.locations import bucket_and_key
from liftline.errors import InputError

ATTEMPTS = 6  # half a minute of waiting at most
CONNECT_SECONDS, READ_SECONDS = 10, 30
# What a conditional write is told when another writer came first.
CONFLICTS = ("PreconditionFailed", "ConditionalRequestConflict")
CREDENTIALS = "Check the AWS_* credentials, and what they may read, write, list and delete."


class StorageError(OSError):
    """A failed request. It omits Boto3's message, which may quote a secret in the endpoint."""


class Stat(NamedTuple):
    st_size: int
    st_mtime: float
    etag: str

    @classmethod
    def of(cls, reply: dict[str, Any]) -> Self:
        size = reply.get("Size", reply.get("ContentLength", 0))
        return cls(size, reply["LastModified"].timestamp(), reply["ETag"])


@dataclass(frozen=True, order=True)
class S3Path:
    """It is not `os.PathLike`, so that nothing can mistake it for a local file."""

    bucket: str
    key: str = ""
    listed: Stat | None = field(default=None, compare=False, repr=False)  # saves a request

    @classmethod
    def parse(cls, url: str) -> Self:
        try:
            return cls(*bucket_and_key(url))
        except ValueError as error:
            raise InputError(f"A URL cannot be used: {error}.") from None

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.key}".removesuffix("/")

    def __truediv__(self, name: str) -> "S3Path":
        return S3Path(self.bucket, self._prefix + name)

    @property
    def parent(self) -> "S3Path":
        return S3Path(self.bucket, self.key.rpartition("/")[0])

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    def relative_to(self, folder: "S3Path") -> str:
        return self.key.removeprefix(folder._prefix)

    def exists(self) -> bool:
        try:
            self._head()
        except FileNotFoundError:
            return False
        return True

    def stat(self) -> Stat:
        return self.listed or Stat.of(self._head())

    def glob(self, pattern: str) -> list["S3Path"]:
        """As in a shell: `*` and `?` within a name, `**` for any folders, and no hidden names."""
        start, wanted = self._prefix + re.split(r"[*?]", pattern)[0], _regex(pattern)

        def objects(client: Any) -> Iterator[S3Path]:
            pages = client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self.bucket, Prefix=start):
                for item in page.get("Contents", ()):
                    yield S3Path(self.bucket, item["Key"], Stat.of(item))

        found = self._request("list", lambda client: list(objects(client)))
        return [path for path in found if wanted.fullmatch(path.relative_to(self))]

    def read_bytes(self) -> bytes:
        return self.get()["Body"]

    def get(self) -> dict[str, Any]:
        """S3's reply, with its `Body` read. Boto3 does not retry a body that breaks off."""

        def download(client: Any, retries: int = ATTEMPTS - 1) -> dict[str, Any]:
            from botocore.exceptions import BotoCoreError

            reply = client.get_object(**self._address)
            try:
                return reply | {"Body": reply["Body"].read()}
            except BotoCoreError:
                if not retries:
                    raise
                return download(client, retries - 1)

        return self._request("read", download)

    def write_bytes(self, content: bytes, **condition: str) -> str:
        """Returns the new ETag. Raises `FileExistsError` if `IfMatch` or `IfNoneMatch` fails."""
        kind = {".html": "text/html; charset=utf-8", ".json": "application/json"}.get(
            PurePosixPath(self.name).suffix, "application/octet-stream"
        )
        request = self._address | condition | {"Body": content, "ContentType": kind}
        try:
            return self._request("write", lambda client: client.put_object(**request))["ETag"]
        except FileExistsError:
            # If a reply was lost, the retry conflicts with our own first write.
            if self.exists() and (stored := self.get())["Body"] == content:
                return stored["ETag"]
            raise

    def unlink(self, missing_ok: bool = True) -> None:
        """Deleting a missing object is no error on S3, whatever `missing_ok` says."""
        self._request("delete", lambda client: client.delete_object(**self._address))

    @property
    def _prefix(self) -> str:
        return f"{self.key}/" if self.key else ""

    @property
    def _address(self) -> dict[str, Any]:
        return {"Bucket": self.bucket, "Key": self.key}

    def _head(self) -> dict[str, Any]:
        return self._request("read", lambda client: client.head_object(**self._address))

    def _request[T](self, verb: str, send: Callable[[Any], T]) -> T:
        try:
            from botocore.exceptions import BotoCoreError, ClientError
        except ImportError:
            raise InputError(f"{self} needs the extra `liftline[s3]`. Install it.") from None
        settings = tuple(item for item in os.environ.items() if item[0].startswith("AWS_"))
        try:
            return send(_client(os.getpid(), settings))
        except ClientError as error:
            code = error.response["Error"].get("Code", "")
        except (BotoCoreError, ValueError) as error:  # a malformed endpoint is a ValueError
            code = type(error).__name__
        # Raised out here, so that Boto3's error is not chained to it for a log to print.
        if code in ("404", "NoSuchKey"):
            raise FileNotFoundError(errno.ENOENT, "No such object", str(self))
        if code in CONFLICTS:
            raise FileExistsError(errno.EEXIST, "Another writer came first", str(self))
        raise StorageError(f"Cannot {verb} {self} ({code}). {_mend(code)}")


@lru_cache(maxsize=1)
def _client(process: int, settings: tuple[tuple[str, str], ...]) -> Any:
    """Keyed by process, since a forked one must not share its parent's connections."""
    import boto3
    from botocore.config import Config

    retries = {} if "AWS_MAX_ATTEMPTS" in dict(settings) else {"total_max_attempts": ATTEMPTS}
    config = Config(
        retries={"mode": os.environ.get("AWS_RETRY_MODE", "standard"), **retries},
        connect_timeout=CONNECT_SECONDS,
        read_timeout=READ_SECONDS,
    )
    return boto3.Session(region_name=os.environ.get("AWS_REGION")).client("s3", config=config)


def _mend(code: str) -> str:
    if code == "NoSuchBucket":
        return "Create the bucket, or check its name."
    if re.search("403|Access|Credential|Signature|Token|Profile", code):
        return CREDENTIALS
    if code == "ParamValidationError":
        return "Check that the URL names a file."
    if code == "NotImplemented":
        return "The server must support conditional writes."
    return "Check AWS_ENDPOINT_URL, AWS_REGION and that the server is up, then run again."


def _regex(pattern: str) -> re.Pattern[str]:
    def name(part: str) -> str:
        visible = r"(?=[^./])" if part.startswith(("*", "?")) else ""
        return visible + re.escape(part).replace(r"\*", "[^/]*").replace(r"\?", "[^/]")

    parts = re.sub(r"(^|/)\*\*$", r"\1**/*", pattern).split("/")
    folders = (f"(?:{name('*')}/)*" if part == "**" else f"{name(part)}/" for part in parts[:-1])
    return re.compile("".join(folders) + name(parts[-1]))
