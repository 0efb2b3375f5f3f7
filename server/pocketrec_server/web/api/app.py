"""The API's application: who may call it, how often, and that a repeated POST counts once."""

import hashlib
import json
import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import Any

from flask import Flask, Response, abort, g, jsonify, request
from pydantic import ValidationError

from pocketrec_server.api_tokens import recognise
from pocketrec_server.store import tokens
from pocketrec_server.store.actions import log_action
from pocketrec_server.store.database import Connection, Store
from pocketrec_server.web.api import data, devices, jobs, lists, releases
from pocketrec_server.web.api.endpoints import Call, Endpoint, Shape
from pocketrec_server.web.api.metrics import metrics
from pocketrec_server.web.api.openapi import KEY_HEADER, describe
from pocketrec_server.web.device_routes import answer_errors_in_json
from pocketrec_shared.sync.events import MAX_VALUE_CHARS, text

PREFIX = "/api"
MAX_BODY_BYTES = 8 * 1024 * 1024
MAX_REQUESTS_PER_S = 200
SECTIONS = (data.endpoint, lists.endpoint, devices.endpoint, jobs.endpoint, releases.endpoint)


def create_api(store: Store, clock: Callable[[], float] = time.time) -> Flask:
    app, rate = Flask(__name__, static_folder=None), _Rate()
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES
    answer_errors_in_json(app)

    @app.before_request
    def require_token() -> None:
        secret = request.authorization and request.authorization.type == "bearer" and request.authorization.token
        with store.read() as connection:
            g.token = recognise(connection, secret) if secret else None
        if g.token is None:
            abort(HTTPStatus.UNAUTHORIZED, "send `Authorization: Bearer TOKEN`, from `pocketrec-server tokens create`")
        if not rate.allows(g.token.name, int(clock())):
            abort(HTTPStatus.TOO_MANY_REQUESTS, f"a token may make {MAX_REQUESTS_PER_S} requests a second")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
        if response.status_code == HTTPStatus.UNAUTHORIZED:
            response.headers["WWW-Authenticate"] = "Bearer"
        if response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
            response.headers["Retry-After"] = "1"
        return response

    for endpoint in (endpoint for section in SECTIONS for endpoint in section.declared):
        view = partial(_answer, store, clock, endpoint)
        app.add_url_rule(f"/v1{endpoint.path}", endpoint.handler.__name__, view, methods=[endpoint.method])
    app.add_url_rule("/v1/openapi.json", "openapi", lambda: describe(SECTIONS, PREFIX))
    app.add_url_rule("/metrics", "metrics", lambda: metrics(store, int(clock())))
    return app


class _Rate:
    def __init__(self) -> None:
        self._turn, self._second = threading.Lock(), 0
        self._counts: Counter[str] = Counter()

    def allows(self, name: str, second: int) -> bool:
        with self._turn:
            if second != self._second:
                self._second, self._counts = second, Counter()
            self._counts[name] += 1
            return self._counts[name] <= MAX_REQUESTS_PER_S


def _answer(store: Store, clock: Callable[[], float], endpoint: Endpoint, /, **path: Any) -> Response:
    if endpoint.changes and g.token.role != "admin":
        abort(HTTPStatus.FORBIDDEN, "this token can only read")
    asked, now_s, writes = _parsed(endpoint), int(clock()), endpoint.changes and endpoint.has_body
    key = request.headers.get(KEY_HEADER) if writes and endpoint.method == "POST" else None
    with store.write() if writes else store.read() as connection:
        if key is not None and (earlier := _earlier_answer(connection, key)) is not None:
            return _json(earlier, endpoint, {"Idempotent-Replayed": "true"})
        given = endpoint.handler(Call(store, connection, now_s, key is not None), asked, **path)
        body = endpoint.gives.model_validate(given).model_dump(mode="json")
        if key is not None:  # In the same commit as the change, so that neither is ever there without the other.
            tokens.keep_reply(connection, g.token.name, key, _request_hash(), body, now_s)
    if endpoint.changes and endpoint.handler is not data.add_events:  # Events would drown everything else.
        with store.write() as connection:
            what = f"{endpoint.method} {PREFIX}{request.path}"
            log_action(connection, f"token {g.token.name}", request.remote_addr or "", what, now_s)
    return _json(body, endpoint, {})


def _parsed(endpoint: Endpoint) -> Shape:
    try:
        if endpoint.has_body:
            return endpoint.takes.model_validate_json(request.get_data() or b"{}")
        return endpoint.takes.model_validate(request.args.to_dict())
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        where = ".".join(map(str, first["loc"])) or "the request"
        abort(HTTPStatus.BAD_REQUEST, f"{where[:MAX_VALUE_CHARS]}: {first['msg']}")


def _earlier_answer(connection: Connection, key: str) -> Any:
    if (earlier := tokens.earlier_reply(connection, g.token.name, text(key, KEY_HEADER, MAX_VALUE_CHARS))) is None:
        return None
    request_hash, body = earlier
    if request_hash != _request_hash():
        abort(HTTPStatus.UNPROCESSABLE_ENTITY, f"this {KEY_HEADER} was used for another request")
    return body


def _request_hash() -> str:
    body = json.dumps(json.loads(request.get_data() or b"{}"), sort_keys=True)
    return hashlib.sha256(f"{request.path}\n{body}".encode()).hexdigest()


def _json(body: Any, endpoint: Endpoint, headers: dict[str, str]) -> Response:
    response = jsonify(body)
    response.status_code = endpoint.status
    response.headers.update(headers)
    return response
