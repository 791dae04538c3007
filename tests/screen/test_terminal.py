"""The terminal: what it can show, what it is sent, and the state that it is left in."""

import os
import random
import re
import signal
import subprocess
from pathlib import Path

from planted import EDITOR, two_phases
from support import PROFTUI, SANITIZED
from terminal import KEYS, ScreenCase

MAP = "std::map<std::pair<int, long>, std::vector<{}, std::allocator<char> > >::insert(int, long)"


def colours_of(screen):
    cells = (screen.cell(row, column) for row in range(screen.height) for column in range(80))
    return {colour for cell in cells for colour in cell.colours} - {None}


def wake_ups(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/status")
    texts = [path.read_text() for path in tasks]
    ours = [text for text in texts if "Name:\tproftui" in text][: None if not SANITIZED else 1]
    return sum(int(count) for text in ours for count in re.findall(r"switches:\s+(\d+)", text))


class Looks(ScreenCase):
    def test_256_colours_keep_the_terminals_own_background(self):
        screen = self.open(EDITOR)
        self.assertEqual(screen.cell(*screen.find("measure")).colours, (None, None))
        self.assertGreater(max(colours_of(screen)), 15)

    def test_8_colours(self):
        screen = self.open(EDITOR, env={"TERM": "xterm"})
        screen.expect("q quit")
        self.assertTrue(set() < colours_of(screen) <= set(range(16)))

    def test_no_colour_still_shows_the_selection(self):
        for env in {"NO_COLOR": "1"}, {"TERM": "vt100"}:
            screen = self.open(EDITOR, env=env)
            screen.expect("q quit")
            self.assertEqual(colours_of(screen), set())
            self.assertTrue(screen.cell(*screen.find(" read")).reverse)
            self.assertFalse(screen.cell(*screen.find("measure")).reverse)

    def test_ascii(self):
        self.write("f", "main;größe 5\n")
        for arguments, env in (["--ascii"], {}), ([], {"LC_ALL": "C"}):
            screen = self.open(*arguments, "f", env=env)
            screen.expect(r"^>.*######.*gr\?\?e")
            for key, sign in ("4", "- main"), ("5", r"\|main"), ("9", "Format"), ("?", "Moving"):
                screen.press(key).expect(sign)
            self.assertTrue(screen.received.isascii())

    def test_wide_characters_keep_their_columns(self):
        self.write("f", "main;" + "計算" * 40 + " 5\nmain;plain 3\n")
        screen = self.open("f")
        row, column = screen.find("計算")
        self.assertEqual(screen.cell(row, column).width, 2)
        self.assertRegex(screen.lines()[row], "…$")
        self.assertEqual(screen.find("plain"), (row + 1, column))

    def test_names_never_become_controls(self):
        self.write("f", b"main;\x1b]0;owned\x07\x1b[31mred\xc2\x9b2J\xff 5\n")
        screen = self.open("f")
        screen.expect("�]0", "red�2J�")
        for hostile in b"\x1b]0", b"\x07", b"\xc2\x9b", b"\xff":
            self.assertNotIn(hostile, screen.received)

    def test_templates_shorten_apart_and_the_footer_has_the_whole_name(self):
        self.write("f", f"main;{MAP.format('float')} 5\nmain;{MAP.format('double')} 3\n")
        screen = self.open("f")
        screen.expect(r"std::map<…>::insert\(.*\) \{float\}$", r"insert\(.*\) \{double\}$")
        whole = MAP.format("float").replace(" ", "")
        screen.until(lambda: whole in "".join(screen.text().split()), "the whole name")

    def test_operators_are_not_brackets(self):
        name = "std::vector<some::very::long::element_name, other::thing>::operator<<(int) const"
        self.write("f", f"main;{name} 5\n")
        self.open("f").expect_selected(r"std::vector<…>::operator<<\(int\) const$")

    def test_every_view_fits_a_tiny_window_and_grows_back(self):
        screen = self.open(self.write("app.txt", two_phases()), size=(24, 5))
        screen.expect("solve")
        for size in (1, 1), (3, 2), (12, 9), (50, 12), (300, 4):
            screen.resize(*size)
            screen.press(*"2345678", "?", "9", "1")
            screen.pump(0.2)
        screen.resize(160, 50)
        screen.expect(r"Function +─ Called by", "q quit")


class Manners(ScreenCase):
    def test_idle_means_no_bytes_and_no_work(self):
        screen = self.open(EDITOR)
        screen.expect(r"35\.0% +parse")
        while screen.pump(0.5):
            continue
        before = wake_ups(screen.process.pid)
        self.assertEqual(screen.pump(1.5), 0)
        self.assertEqual(wake_ups(screen.process.pid), before)

    def test_a_cursor_move_sends_only_what_changed(self):
        screen = self.open(EDITOR)
        screen.expect(r"35\.0% +parse", "q quit")
        whole = len(screen.received)
        screen.press("j").expect(r"25\.0% +layout")
        self.assertNotIn(b"Callers", screen.received[whole:])
        self.assertLess(len(screen.received) - whole, whole / 2)

    def test_every_way_out_restores_the_terminal(self):
        ways = [("q", 0), ("Ctrl-C", 0)]
        ways += [(sent, -sent) for sent in (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)]
        ways += [] if SANITIZED else [(sent, -sent) for sent in (signal.SIGSEGV, signal.SIGABRT)]
        for way, status in ways:
            with self.subTest(way):
                screen = self.open(EDITOR)
                screen.expect("q quit")
                self.assertFalse(screen.is_restored())
                screen.press(way) if isinstance(way, str) else screen.process.send_signal(way)
                self.assertEqual(screen.status(), status)
                self.assertTrue(screen.is_restored())

    def test_ctrl_z_and_fg(self):
        script = f"set -m; {PROFTUI} {EDITOR}; echo suspended; read; fg"
        screen = self.open("-c", script, program="bash")
        screen.expect("q quit")
        screen.press("Ctrl-Z").expect("suspended")
        self.assertTrue(screen.is_restored())
        screen.press("Enter").expect("q quit")
        screen.press("Down").expect_selected("measure")
        self.assertEqual(screen.press("q").status(), 0)

    def test_the_terminal_going_away_ends_it(self):
        screen = self.open(EDITOR)
        screen.expect("q quit")
        screen.hang_up()
        self.assertEqual(screen.process.wait(60), -signal.SIGHUP)

    def test_terminals_that_will_not_do(self):
        for term in "no-such-terminal", "dumb", "":
            screen = self.open(EDITOR, env={"TERM": term}, size=(200, 24))
            self.assertEqual(screen.status(), 1)
            screen.expect(f"proftui: TERM='{term}'.*--report")
            self.assertTrue(screen.is_restored())

    def test_a_bad_file_leaves_its_message_on_the_shells_screen(self):
        screen = self.open(self.write("notes", "Dear diary,\n").name, size=(200, 24))
        self.assertEqual(screen.status(), 1)
        screen.expect("proftui: notes: not a profile")
        self.assertTrue(screen.is_restored())

    def test_keys_come_from_the_terminal_when_the_profile_is_piped(self):
        with EDITOR.open() as text:
            screen = self.open("-", stdin=text)
        screen.expect("standard input", "samples 100")
        screen.press("j").expect_selected("measure")

    def test_a_storm_of_keys_and_resizes_during_a_load(self):
        chance = random.Random(1)
        feeder = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.addCleanup(feeder.wait)
        screen = self.open("-", stdin=feeder.stdout)
        feeder.stdout.close()
        keys = [*"123456789hjklgGenNfixursmbvadzwrIMZ[]<>?/T ", "Tab", "Enter", "Backspace"]
        for _ in range(40):
            feeder.stdin.write(two_phases().encode())
            screen.press(*chance.choices(keys + list(KEYS)[5:11], k=25))
            screen.resize(chance.randint(1, 200), chance.randint(1, 60))
            screen.pump(0.02)
        feeder.stdin.close()
        screen.resize(100, 30)
        screen.press("Enter", "Enter", "9").expect(r"cpu-clock: [\d.]+ s")
        os.kill(screen.process.pid, signal.SIGTERM)
        self.assertEqual(screen.status(), -signal.SIGTERM)
        self.assertTrue(screen.is_restored())
