"""Telling a failure of the database, the bucket or the disk from a fault in the code."""

import errno
import sys

from django.db import InterfaceError, OperationalError


class BusyError(Exception):
    """What was asked for must wait for a job."""


def describe_outage(error: BaseException) -> str:
    """One line on what is out of service. Empty if trying again later would not help."""
    cause = " ".join(str(error).split())
    if isinstance(error, OperationalError | InterfaceError):
        return f"The database is unavailable: {cause}"
    if isinstance(error, OSError) and error.errno in {errno.ENOSPC, errno.EDQUOT}:
        return f"The disk is full: {cause}"
    boto = sys.modules.get("botocore.exceptions")  # loaded only where the storage is S3
    if boto is None:
        return ""
    if isinstance(error, boto.ClientError):  # a gateway answers for the bucket while it is down
        is_down = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0) >= 500
    else:
        is_down = isinstance(error, boto.ConnectionError | boto.HTTPClientError | boto.IncompleteReadError)
    return f"The bucket is unavailable: {cause}" if is_down else ""
