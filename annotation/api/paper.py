"""The gate and the paper's table."""

from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import StudyView
from annotation.pages.paper import chosen_results, is_blind, table_download
from annotation.results.gate import run_gate
from annotation.results.paper import PaperTable
from annotation.results.paper_layout import choices_from, lay_out_paper


def _repeated(name: str, description: str, *, required: bool = False) -> OpenApiParameter:
    return OpenApiParameter(name, str, many=True, description=description, required=required)


_ALSO = _repeated("also", "The slug of another study, whose results join this one's.")


@extend_schema(tags=["Reports"])
class Compare(StudyView):
    @extend_schema(
        operation_id="compare",
        parameters=[
            OpenApiParameter("new", required=True, description="The system that may ship."),
            OpenApiParameter("against", required=True, description="The one that it must not fall behind."),
            _repeated("margin", "METRIC=AMOUNT: how much worse it may be, such as wer=0.3.", required=True),
            _repeated("set", "Check only these test sets."),
            OpenApiParameter(
                "shared_items", bool, description="Allow a pass though `against` lacks many of the items."
            ),
            _ALSO,
        ],
        responses=OpenApiTypes.OBJECT,
    )
    def get(self, request: Request, slug: str) -> Response:
        """The gate of `earwitness compare`: its `verdict` and `checks`. While a listening test is open,
        only admins get `worst_items`."""
        query = request.query_params
        gate = run_gate(
            chosen_results(request, self.study),
            query.get("new", ""),
            query.get("against", ""),
            query.getlist("margin"),
            sets=query.getlist("set"),
            shared_items=query.get("shared_items", "").lower() in ("true", "1"),
            blind=is_blind(request, self.study),
        )
        return Response(gate.as_dict())


@extend_schema(tags=["Reports"])
class Table(StudyView):
    @extend_schema(
        operation_id="download_table",
        parameters=[
            OpenApiParameter("suffix", str, "path", enum=list(PaperTable.suffixes)),
            _repeated("rows", "The systems, in order."),
            _repeated("columns", "Metrics, sets or SET/METRIC, in order."),
            _repeated("reference", "Systems that stand apart, unranked. Blank for none."),
            _repeated("rename", "OLD=NEW, for a system, a column or a set."),
            _repeated("decimals", "N for all columns, or COLUMN=N."),
            OpenApiParameter("caption", description="The caption's first sentence."),
            _ALSO,
        ],
        responses={(200, "application/json"): OpenApiTypes.OBJECT, (200, "*/*"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, slug: str, suffix: str) -> HttpResponseBase:
        """The paper's table, as `earwitness table` writes it."""
        query = request.query_params
        choices = choices_from(
            rows=query.getlist("rows"),
            columns=query.getlist("columns"),
            reference=query.getlist("reference") or None,
            rename=query.getlist("rename"),
            decimals=query.getlist("decimals"),
            caption=query.get("caption", ""),
        )
        return table_download(
            request, self.study, lay_out_paper(chosen_results(request, self.study), choices), suffix
        )
