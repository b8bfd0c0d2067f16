"""Audio and uploads in an S3-compatible bucket. Only the application reads it; no browser is sent there."""

import os
import shutil
import tempfile
from typing import Any
from urllib.parse import urlsplit

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from storages.backends.s3 import S3Storage

from autometrics.errors import InputError

_MOST_BYTES_IN_MEMORY = 16 << 20
# Alibaba OSS and Tencent COS want the bucket in the host's name, and no AWS_ variable can ask for that.
_BUCKET_IN_HOST = (".aliyuncs.com", ".myqcloud.com")


class BucketStorage(S3Storage):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        host = urlsplit(os.environ.get("AWS_ENDPOINT_URL_S3", "")).hostname or ""
        config = Config(
            # A rater is waiting, and their page tries again by itself, so give up sooner than boto would.
            connect_timeout=5,
            read_timeout=30,
            retries={"mode": "standard"},
            # Many servers other than Amazon's refuse the checksums that boto adds by default.
            request_checksum_calculation=os.getenv("AWS_REQUEST_CHECKSUM_CALCULATION") or "when_required",
            response_checksum_validation=os.getenv("AWS_RESPONSE_CHECKSUM_VALIDATION") or "when_required",
            s3={"addressing_style": "virtual"} if host.endswith(_BUCKET_IN_HOST) else None,
        )
        super().__init__(client_config=config, **options)

    @property
    def _client(self) -> Any:
        return self.connection.meta.client

    def check(self) -> None:
        """Otherwise a wrong name or key would first show when a rater asks for audio."""
        try:
            self._client.list_objects_v2(Bucket=self.bucket_name, Prefix=self.location, MaxKeys=1)
        except (BotoCoreError, ClientError, ValueError) as error:
            raise InputError(
                f"Cannot use the bucket '{self.bucket_name}': {str(error).rstrip('.')}. Check "
                "EARWITNESS_S3_BUCKET, AWS_ENDPOINT_URL_S3, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            ) from error

    def _open(self, name: str, mode: str = "rb") -> File[bytes]:
        """Read with one request, where the library makes three."""
        try:
            body = self._client.get_object(Bucket=self.bucket_name, Key=self._normalize_name(name))["Body"]
        except self._client.exceptions.NoSuchKey as error:
            raise FileNotFoundError(f"The bucket {self.bucket_name} has no {name}.") from error
        copy = tempfile.SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY)  # noqa: SIM115
        shutil.copyfileobj(body, copy)
        copy.seek(0)
        return File(copy, name)

    def _save(self, name: str, content: File[bytes]) -> str:
        """A clip needs none of the threads that the library starts for an upload in parts."""
        if content.size > _MOST_BYTES_IN_MEMORY:
            return str(super()._save(name, content))
        data = b"".join(content.chunks())
        self._client.put_object(Bucket=self.bucket_name, Key=self._normalize_name(name), Body=data)
        return name
