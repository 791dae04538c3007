"""Daemons on loopback. A script in daemons/ starts, uses, reloads and stops one while proftui
watches, and starts it again. Once proftui has gone, it does the rest to that one."""

import secrets
import shutil
import socket
from functools import partial
from pathlib import Path

from runner import Case, Failure, Missing, Outcome, Runner, text_of

SCRIPTS = Path(__file__).resolve().with_name("daemons")
# nginx stays root, as it usually is, so that its workers change their user.
SERVERS = ("nginx", "nginx", False), ("redis", "redis-server", True), ("postgresql", "pg_ctl", True)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def run(name: str, program: str, runner: Runner) -> Outcome:
    environment = runner.environment
    for folder in sorted(Path("/usr/lib/postgresql").glob("*/bin")):
        environment["PATH"] = f"{folder}:{environment['PATH']}"
    if not shutil.which(program, path=environment["PATH"]):
        raise Missing(f"needs {name}")
    environment.update(PORT=str(free_port()), PASSWORD=secrets.token_hex(16))
    for script in "steps", name:
        Path(shutil.copy(SCRIPTS / script, runner.folder / f"{script}.sh")).chmod(0o644)

    status, output = runner.watched("sh", "steps.sh", name, "first")
    runner.await_library_removal()
    later_status, later_output = runner.plain("sh", "steps.sh", name, "later")
    if not runner.mode and (status or later_status):
        raise Failure(text_of(output) + text_of(later_output))
    return {
        "while watched": f"{text_of(output)}status {status}",
        "after proftui": f"{text_of(later_output)}status {later_status}",
    }


def cases() -> list[Case]:
    return [
        Case(f"daemon/{name}", partial(run, name, program), drops_root)
        for name, program, drops_root in SERVERS
    ]
