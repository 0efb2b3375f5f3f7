"""How an endpoint is declared. The routes, the checks and the OpenAPI description all come from that one statement."""

from collections.abc import Callable
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from pocketrec_server.store.database import Connection, Store

Method = Literal["GET", "POST", "PATCH", "DELETE"]


class Shape(BaseModel):
    """A request or an answer. An unknown field is an error, so that a misspelt one does not pass for absent."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Nothing(Shape):
    pass


@dataclass(frozen=True)
class Call:
    store: Store
    #: It can write in a POST or PATCH that changes things. A DELETE makes its own transaction.
    connection: Connection
    now_s: int
    has_key: bool


@dataclass(frozen=True)
class Endpoint:
    method: Method
    #: In Flask's notation.
    path: str
    #: It takes the `Call`, the request's shape and the path's values. Its docstring describes the endpoint.
    handler: Callable[..., Any]
    #: The query of a GET or DELETE, and otherwise the body.
    takes: type[Shape]
    gives: type[Shape]
    status: HTTPStatus
    #: Whether it needs an admin's token.
    changes: bool

    @property
    def has_body(self) -> bool:
        return self.method in ("POST", "PATCH")


@dataclass(frozen=True)
class Endpoints:
    tag: str
    declared: list[Endpoint] = field(default_factory=list)

    def __call__[Handler: Callable[..., Any]](
        self,
        method: Method,
        path: str,
        takes: type[Shape] = Nothing,
        *,
        gives: type[Shape],
        status: HTTPStatus = HTTPStatus.OK,
        reads_only: bool = False,
    ) -> Callable[[Handler], Handler]:
        def declare(handler: Handler) -> Handler:
            changes = method != "GET" and not reads_only
            self.declared.append(Endpoint(method, path, handler, takes, gives, status, changes))
            return handler

        return declare
