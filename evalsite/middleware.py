"""What every request passes through. Raters wait on it, so it touches no database."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase, HttpResponsePermanentRedirect
from django.middleware.common import CommonMiddleware

_Handler = Callable[[HttpRequest], HttpResponseBase]

_PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self' blob:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# Charts and downloads carry their styles and pictures inside them, and never run a script.
_FILE_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
)


def content_security_policy(get_response: _Handler) -> _Handler:
    """A view that needs another policy sets the header itself."""

    def add_policy(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        headers = response.headers
        is_chart = headers.get("Content-Type", "").startswith("image/svg")
        is_download = headers.get("Content-Disposition", "").startswith("attachment")
        headers.setdefault(
            "Content-Security-Policy", _FILE_POLICY if is_chart or is_download else _PAGE_POLICY
        )
        return response

    return add_policy


def keep_method_on_redirect(get_response: _Handler) -> _Handler:
    """After a 301 for a missing slash or for HTTPS, a POST would become a GET and seem to have worked."""

    def redirect_strictly(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if response.status_code == 301 and request.method not in ("GET", "HEAD"):
            response.status_code = 308
        return response

    return redirect_strictly


class CommonExceptHealthMiddleware(CommonMiddleware):
    """A load balancer asks for /health/ by a machine's address, which is not among the allowed hosts."""

    def process_request(self, request: HttpRequest) -> HttpResponsePermanentRedirect | None:
        return None if request.path_info == "/health/" else super().process_request(request)
