"""Files served over HTTP on loopback, to stand in for a host of public files."""

import hashlib
import io
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


@contextmanager
def serving(folder):
    """Serve a folder's files. Yield the base URL and the list of paths that were asked for."""
    paths = [path for path in folder.rglob("*") if path.is_file()]
    files = {f"/{path.relative_to(folder).as_posix()}": path.read_bytes() for path in paths}
    requests = []
    with file_server(files, on_request=requests.append) as url:
        yield url, requests


@contextmanager
def file_server(files, on_request=lambda path: None):
    """Serve {URL path: bytes or an HTTP status}, and yield the base URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            on_request(self.path)
            content = files.get(unquote(self.path), 404)
            found = isinstance(content, bytes)
            body = content if found else b""
            self.send_response(200 if found else content)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
            self.send_header("X-Repo-Commit", self.path.partition("/resolve/")[2][:40])
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def hub(monkeypatch, cache, repository, revision, files):
    """Point the Hub's client at a data set with these {name: bytes or an HTTP status}."""
    root = f"/datasets/{repository}/resolve/{revision}"
    with file_server({f"{root}/{name}": content for name, content in files.items()}) as url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        monkeypatch.setenv("HF_HUB_CACHE", str(cache))
        monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", cache / "datasets")
        yield url


def parquet(rows):
    import pyarrow
    import pyarrow.parquet

    content = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), content)
    return content.getvalue()
