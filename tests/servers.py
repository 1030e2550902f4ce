"""Servers on loopback that stand in for a mirror or a hub."""

import io
import tarfile
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer


@contextmanager
def loopback_server(handler):
    """Gives its URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def archive(members):
    """The bytes of a .tar.gz, from each member's name and bytes."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz", compresslevel=1) as tar:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return data.getvalue()
