"""The app's files: its own, the touch page's and onnxruntime-web's. They are held in memory, compressed."""

import gzip
import hashlib
import json
from dataclasses import dataclass
from functools import cache
from http import HTTPStatus
from pathlib import Path, PurePosixPath

from flask import Blueprint, Response, abort, request

from pocketrec_shared import touch

_OWN = Path(__file__).parent / "static"
_WORKER = "sw.js"
# The system's own table may lack these or have them wrong, and a browser then refuses the file.
_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
    ".wasm": "application/wasm",
    ".webmanifest": "application/manifest+json",
}

blueprint = Blueprint("files", __name__)


@dataclass(frozen=True)
class _File:
    gzipped: bytes
    digest: str

    @classmethod
    def of(cls, content: bytes, gzipped: bool = False) -> _File:
        return cls(content if gzipped else gzip.compress(content), hashlib.sha256(content).hexdigest()[:32])


@blueprint.get("/", defaults={"name": "index.html"})
@blueprint.get("/<path:name>")
def file(name: str) -> Response:
    if (found := _files().get(name)) is None:
        abort(HTTPStatus.NOT_FOUND)
    accepted = request.accept_encodings["gzip"] > 0
    response = Response(
        found.gzipped if accepted else gzip.decompress(found.gzipped),
        headers={"Cache-Control": "no-cache", "Vary": "Accept-Encoding"},
        mimetype=_TYPES[PurePosixPath(name).suffix],
    )
    if accepted:
        response.content_encoding = "gzip"
    response.set_etag(found.digest, weak=True)
    response.make_conditional(request)
    return response


@cache
def _files() -> dict[str, _File]:
    """The service worker names a digest of all the others, so a browser takes a change to any as a new version."""
    paths = {path.relative_to(_OWN).as_posix(): path for path in _OWN.rglob("*.*") if path.name != _WORKER}
    paths |= {f"touch/{path.name}": path for path in touch.FOLDER.iterdir() if path.suffix in (".js", ".css", ".svg")}
    files = {
        name.removesuffix(".gz"): _File.of(path.read_bytes(), gzipped=path.suffix == ".gz")
        for name, path in sorted(paths.items())
    }
    app = {
        "version": hashlib.sha256("".join(one.digest for one in files.values()).encode()).hexdigest()[:16],
        "files": ["./" if name == "index.html" else name for name in files if not name.endswith(".txt")],
    }
    return files | {_WORKER: _File.of(f"const APP = {json.dumps(app)};\n".encode() + (_OWN / _WORKER).read_bytes())}
