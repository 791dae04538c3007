"""The real program on a pseudo-terminal, read through libvterm."""

import ctypes
import ctypes.util
import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import time

import support

KEYS = {
    "Enter": "\r",
    # In the form that nothing can join onto: with the next key, a bare one is Alt and that key.
    "Esc": "\x1b[27u",
    "Tab": "\t",
    "Space": " ",
    "Backspace": "\x7f",
    "Up": "\x1bOA",
    "Down": "\x1bOB",
    "Right": "\x1bOC",
    "Left": "\x1bOD",
    "PgUp": "\x1b[5~",
    "PgDn": "\x1b[6~",
    **{f"Ctrl-{chr(64 + code)}": chr(code) for code in range(1, 27)},
}
# Only a failing test waits this long.
PATIENCE = 60


class Rect(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int) for name in ("top", "bottom", "left", "right")]


class Position(ctypes.Structure):
    _fields_ = [("row", ctypes.c_int), ("column", ctypes.c_int)]


class Cell(ctypes.Structure):
    _fields_ = [
        ("characters", ctypes.c_uint32 * 6),
        ("width", ctypes.c_int8),
        ("attributes", ctypes.c_uint32),
        ("ink", ctypes.c_uint8 * 4),
        ("paper", ctypes.c_uint8 * 4),
    ]

    @property
    def text(self):
        first = self.characters[0]
        return "" if first == 0xFFFFFFFF else chr(first or 32)

    @property
    def bold(self):
        return bool(self.attributes & 1)

    @property
    def reverse(self):
        return bool(self.attributes & 32)

    @property
    def colours(self):
        """Ink and paper as palette numbers; None for the terminal's own."""
        return tuple(None if colour[0] & 6 else colour[1] for colour in (self.ink, self.paper))


vterm = ctypes.CDLL(ctypes.util.find_library("vterm") or "libvterm.so.0")
vterm.vterm_new.restype = vterm.vterm_obtain_screen.restype = ctypes.c_void_p


def take_terminal():
    fcntl.ioctl(1, termios.TIOCSCTTY, 0)


class Terminal:
    def __init__(self, command, cwd, size=(80, 24), env=None, stdin=None):
        self.width, self.height = size
        self.received = b""
        self.model = ctypes.c_void_p(vterm.vterm_new(self.height, self.width))
        vterm.vterm_set_utf8(self.model, 1)
        self.cells = ctypes.c_void_p(vterm.vterm_obtain_screen(self.model))
        vterm.vterm_screen_enable_altscreen(self.cells, 1)
        vterm.vterm_screen_reset(self.cells, 1)
        self.master, self.slave = pty.openpty()
        self.resize(*size)
        self.first_modes = self.modes()
        unwanted = ("LINES", "COLUMNS", "NO_COLOR", "VISUAL", "GMON_OUT_PREFIX", "TMUX")
        environment = {key: value for key, value in os.environ.items() if key not in unwanted}
        # With TERM=linux, curses would look for this machine's own mouse daemon.
        environment["NCURSES_GPM_TERMS"] = "none"
        self.process = subprocess.Popen(
            [str(word) for word in command],
            cwd=cwd,
            env={
                **environment,
                "TERM": "xterm-256color",
                "LC_ALL": "C.UTF-8",
                "XDG_CONFIG_HOME": str(cwd),
                **(env or {}),
            },
            stdin=self.slave if stdin is None else stdin,
            stdout=self.slave,
            stderr=self.slave,
            start_new_session=True,
            preexec_fn=take_terminal,
        )

    def close(self):
        """Ends the program as a user would, so that the sanitizers get their say."""
        if self.process.poll() is None:
            self.send("\x03")
            deadline = time.monotonic() + PATIENCE
            while self.process.poll() is None and time.monotonic() < deadline:
                self.pump(0.2)
                self.send("\x03")
            hung = self.process.poll() is None
            self.process.kill()
            status = self.process.wait()
            self.pump(0)
            assert not hung and status in (0, -signal.SIGINT), (status, self.received[-6000:])
        self.hang_up()

    def hang_up(self):
        for name in ("master", "slave"):
            if getattr(self, name) is not None:
                os.close(getattr(self, name))
                setattr(self, name, None)

    def modes(self):
        return termios.tcgetattr(self.slave)[:4]

    def resize(self, width, height):
        self.width, self.height = width, height
        vterm.vterm_set_size(self.model, height, width)
        self.claim_size(width, height)

    def claim_size(self, width, height):
        """Tells the program alone, since libvterm corrupts its memory at the smallest sizes."""
        self.claimed_size = width, height
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", height, width, 0, 0))

    def is_readable(self, seconds):
        return bool(select.select([self.master], [], [], seconds)[0])

    def pump(self, seconds):
        """Takes what has been written, waiting that long for the first of it."""
        count = 0
        while self.is_readable(0 if count else seconds):
            data = os.read(self.master, 65536)
            vterm.vterm_input_write(self.model, data, ctypes.c_size_t(len(data)))
            self.received += data
            count += len(data)
        return count

    def send(self, text):
        os.write(self.master, text.encode())

    def press(self, *keys):
        for key in keys:
            self.send(KEYS.get(key, key))
        return self

    def click(self, text, offset=0):
        row, column = self.find(text)
        place = f"{column + offset + 1};{row + 1}"
        self.send(f"\x1b[<0;{place}M\x1b[<0;{place}m")
        return self

    def wheel_down(self):
        self.send("\x1b[<65;10;10M")
        return self

    def lines(self):
        buffer = ctypes.create_string_buffer(self.width * 24)
        lines = []
        for row in range(self.height):
            rect = Rect(row, row + 1, 0, self.width)
            size = vterm.vterm_screen_get_text(
                self.cells, buffer, ctypes.c_size_t(len(buffer)), rect
            )
            lines.append(buffer.raw[:size].decode(errors="replace").rstrip())
        return lines

    def text(self):
        return "\n".join(self.lines())

    def cell(self, row, column):
        cell = Cell()
        vterm.vterm_screen_get_cell(self.cells, Position(row, column), ctypes.byref(cell))
        return cell

    def find(self, text):
        """The row and column of the first place that shows the text."""
        self.expect(re.escape(text))
        row, line = next((row, line) for row, line in enumerate(self.lines()) if text in line)
        return row, line.index(text)

    def until(self, condition, what):
        deadline = time.monotonic() + PATIENCE
        self.pump(0)
        while not (result := condition()):
            ended = self.process.poll() is not None
            if (not self.pump(0.05) and ended and not condition()) or time.monotonic() > deadline:
                raise AssertionError(f"never saw {what}:\n{self.text()}")
        # One paint can come in several writes.
        self.pump(0.02)
        return result

    def expect(self, *patterns, absent=None):
        """Waits for one screen that has every pattern. Returns the first one's match."""

        def matches():
            text = self.text()
            found = [re.search(pattern, text, re.M) for pattern in patterns]
            return all(found) and not (absent and re.search(absent, text, re.M)) and found[0]

        return self.until(matches, f"{patterns} without {absent}")

    def expect_and(self, *patterns, absent=None):
        self.expect(*patterns, absent=absent)
        return self

    def expect_selected(self, pattern):
        return self.expect(rf"^[▌>].*{pattern}")

    def status(self):
        self.until(lambda: self.process.poll() is not None, "the program end")
        self.pump(0)
        return self.process.returncode

    def is_restored(self):
        """Whether the shell would find the terminal as it left it."""
        self.pump(0)

        def last(sequence):
            return self.received.rfind(sequence)

        return (
            self.modes() == self.first_modes
            and last(b"\x1b[?1049l") >= last(b"\x1b[?1049h")
            and last(b"\x1b[?25h") >= last(b"\x1b[?25l")
            and last(b"1000l") >= last(b"1000h")
            and last(b"2004l") >= last(b"2004h")
        )


TERMINALS = (
    ("xterm-256color", (80, 24)),
    ("xterm-256color", (200, 50)),
    ("screen", (80, 24)),
    ("linux", (200, 50)),
    ("vt100", (80, 24)),
)


def on_every_terminal(test):
    """Runs the test once for each, with a function that opens the viewer there."""

    def run_on_each(case):
        for term, size in TERMINALS:

            def open_there(*arguments, env=None):
                return case.open(*arguments, size=size, env={"TERM": term, **(env or {})})

            with case.subTest(term=term, size=size):
                test(case, open_there)

    return run_on_each


class ScreenCase(support.Case):
    def open(self, *arguments, cwd=None, program=support.PROFTUI, **options):
        terminal = Terminal([program, *arguments], cwd or self.dir, **options)
        self.addCleanup(terminal.close)
        return terminal
