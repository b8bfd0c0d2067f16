"""How large a batch may be."""

from dataclasses import dataclass

from autometrics.errors import InputError

_GB = 10**9


@dataclass(frozen=True)
class Limits:
    files: int = 200_000
    total_bytes: int = 50 * _GB
    file_bytes: int = 1 * _GB
    clip_seconds: float = 1800

    def check_batch(self, *, files: int, size: int) -> None:
        if files > self.files:
            raise InputError(f"The batch has more than {self.files:,} files. Split it into several batches.")
        if size > self.total_bytes:
            limit = f"{self.total_bytes / _GB:g} GB"
            raise InputError(f"The batch is larger than the limit of {limit}. Split it into several batches.")

    def check_file(self, name: str, size: int) -> None:
        if size > self.file_bytes:
            limit = f"{self.file_bytes / _GB:g} GB"
            raise InputError(f"{name}: is larger than the limit of {limit} for one file. Leave it out.")


LIMITS = Limits()
