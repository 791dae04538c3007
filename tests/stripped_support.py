"""A stripped program, a recording of it, and servers on 127.0.0.1 that have its debug file."""

import http.server
import os
import re
import socket
import subprocess
import threading
import urllib.request

from cli.perf_files import Recording
from live_support import wait_until
from support import PROGRAMS, need, run

SOURCES = PROGRAMS / "symbols"
LOADED_AT = 0x555500000000
SPINNER = """#include <unistd.h>
volatile long sum;
__attribute__((noinline)) static void secret(void) { for (int i = 0; i < 3000000; i++) sum += i; }
int main(int count, char **words) {
    for (int i = 0; count > 1 ? access(words[1], F_OK) : i < 60; i++) { secret(); usleep(2000); }
}
"""


def split(folder, *sources, name="prog"):
    """Builds FOLDER/NAME stripped, and FOLDER/served/NAME whole. Returns nm's addresses."""
    whole = folder / "served" / name
    whole.parent.mkdir(exist_ok=True)
    run(
        "gcc",
        "-O2",
        "-g",
        "-gdwarf-4",
        *(sources or ["left.c", "right.c"]),
        "-o",
        whole,
        cwd=SOURCES,
    )
    run("strip", "-o", folder / name, whole)
    listed = re.findall(r"^(\w+) [Tt] (\S+)$", run("nm", whole).stdout, re.M)
    return {symbol: int(address, 16) for address, symbol in listed}


def record(folder, addresses):
    """`right` has three samples below `main`, which has one of its own."""
    recording = Recording()
    recording.map(str(folder / "prog"), LOADED_AT, 0x10000)
    main, right = LOADED_AT + addresses["main"], LOADED_AT + addresses["right"]
    for stack in [(right, main + 9)] * 3 + [(main,)]:
        recording.sample(*stack)
    (folder / "perf.data").write_bytes(recording.file())
    return recording


def client_settings(folder, port):
    return {
        "DEBUGINFOD_URLS": f"http://127.0.0.1:{port}",
        "DEBUGINFOD_CACHE_PATH": str(folder / "cache"),
        "no_proxy": "127.0.0.1",
        "HOME": str(folder),
    }


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def start_debuginfod(case, folder):
    """Serves FOLDER/served. Returns the client's environment."""
    need("debuginfod", "debuginfod-find")
    run("gcc", "-shared", "-fPIC", SOURCES / "loopback.c", "-o", folder / "loopback.so")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = subprocess.Popen(
        ["debuginfod", "-p", str(port), "-d", folder / "index", "-c", "1", "-F", folder / "served"],
        env={**os.environ, "LD_PRELOAD": str(folder / "loopback.so")},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    case.addCleanup(server.wait)
    case.addCleanup(server.kill)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def serves(wanted):
        try:
            opener.open(f"http://127.0.0.1:{port}/buildid/{wanted}/debuginfo").close()
        except OSError:
            return False
        return True

    for wanted in map(build_id, (folder / "served").iterdir()):
        wait_until(lambda: serves(wanted), "debuginfod to index its files")
    return client_settings(folder, port)


class SlowServer(http.server.ThreadingHTTPServer):
    """Lists what it is asked, and answers only once `released` is set."""

    def __init__(self, case, folder):
        need("debuginfod-find")
        super().__init__(("127.0.0.1", 0), SlowHandler)
        self.files = {build_id(path): path for path in (folder / "served").iterdir()}
        self.asked, self.released = [], threading.Event()
        self.settings = client_settings(folder, self.server_port)
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()
        for cleanup in self.server_close, self.shutdown, self.released.set:
            case.addCleanup(cleanup)

    def handle_error(self, *_):
        """A client that has quit is no fault."""


class SlowHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.released.wait()
        path = self.server.files.get(self.path.split("/")[2])
        content = path.read_bytes() if path else b""
        self.send_response(200 if path else 404)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
