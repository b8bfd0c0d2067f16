"""Finishing the OpenAPI schema."""

from typing import Any

_ERROR = {
    "type": "object",
    "required": ["detail"],
    "properties": {
        "detail": {"type": "string", "description": "What went wrong, for a person to read."},
        "fields": {"type": "object", "description": "The same by field, when the input was refused."},
    },
}
_MEANINGS = {
    "400": "The input is refused, or the step is not possible now.",
    "401": "The token is missing or revoked.",
    "403": "Only the study's admins may do this.",
    "404": "It does not exist, or you are not a member of its study.",
    "429": "Too many requests. Wait for the seconds in Retry-After.",
}


def describe_errors(result: dict[str, Any], **_: object) -> dict[str, Any]:
    result["components"]["schemas"]["Error"] = _ERROR
    for operations in result["paths"].values():
        for operation in operations.values():
            for status, meaning in _MEANINGS.items():
                content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
                operation["responses"][status] = {"description": meaning, "content": content}
    return result
