"""The live heap under default options: right among churn, and harmless to the program."""

import json
import os
import re
import shutil
import signal
import subprocess

from live_support import NOBODY, LiveCase, await_idle
from support import PROFTUI, PROGRAMS, ROOT, Report, need, run

HEAP = PROGRAMS / "heap"
LIBRARY = "-shared", "-fPIC"


def selves(report):
    return {row["name"]: row["self"] for row in report["rows"] if row["self"]}


class DefaultsCase(LiveCase):
    @classmethod
    def setUpClass(cls):
        super(LiveCase, cls).setUpClass()
        cls.shared.chmod(0o755)

    @classmethod
    def compiled(cls, source, *flags):
        compiler = "g++" if source.endswith(".cpp") else "gcc"
        need(compiler)
        path = cls.shared / source.partition(".")[0]
        options = "-O1", "-fno-builtin", "-w", "-pthread", "-I", ROOT / "src"
        run(compiler, *options, HEAP / source, *flags, "-o", path)
        return path

    def record(self, metric, *command, before=(), view="flat"):
        viewer = shutil.copy(PROFTUI, self.dir) if before else PROFTUI
        words = "-m", metric, "-r", view, "--format", "json", "--", *command
        done = run(*before, viewer, *words, cwd=self.dir)
        report = Report(json.loads(done.stdout))
        report.output = done.stderr
        self.assertEqual(report["command"]["status"], 0, done.stderr)
        return report

    def users(self):
        yield ()
        if not os.geteuid() and shutil.which("setpriv"):
            self.dir.chmod(0o777)
            yield NOBODY


class Churn(DefaultsCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.churn = cls.compiled("churn.c")

    def test_a_rare_call_site_does_not_drown(self):
        for user in self.users():
            report = self.record("leak-bytes", self.churn, "leak", before=user)
            self.assertAlmostEqual(report.row("small_leak")["total"], 50000, delta=5000)
            self.assertEqual(report["total"], report.row("small_leak")["total"])

    def test_nor_among_thousands_of_busy_ones(self):
        report = self.record("leak-bytes", self.churn, "leak_among_many")
        self.assertAlmostEqual(report.row("small_leak")["total"], 50000, delta=12500)

    def test_none_found_says_what_could_hide(self):
        report = self.record("leak-bytes", self.churn, "no_leak")
        self.assertEqual(report["rows"], [])
        self.assertIn("0 B could hide", report.note("unsampled"))

    def test_a_leak_at_a_busy_site_is_found_or_its_size_is_given(self):
        """Twenty blocks of 104 bytes, among two million."""
        report = self.record("leak-bytes", self.churn, "same_site", view="info")
        hidden = report["info"]["heap"]["unsampled_leaks"]
        self.assertAlmostEqual(report["total"] + hidden, 2080, delta=104)
        if not report["total"]:
            self.assertRegex(report.note("unsampled"), "2.0 KiB may have .* --alloc-interval 1")

    def test_a_small_peak_is_not_overstated(self):
        for user in self.users():
            for how in "saw", "saw_in_thread", "random":
                report = self.record("peak-bytes", self.churn, how, before=user)
                self.assertAlmostEqual(report["total"], 50000, delta=5000, msg=how)

    def test_nor_by_what_a_child_inherits(self):
        for forks in ["child"], ["child", "grandchild"]:
            for how in "saw", "saw_in_thread":
                report = self.record("peak-bytes", self.churn, how, *forks)
                self.assertAlmostEqual(report.row("fills_and_drains")["self"], 50000, delta=5000)

    def test_what_a_child_inherits_is_no_hidden_leak(self):
        report = self.record("leak-bytes", self.churn, "no_leak", "child", view="info")
        self.assertEqual(report["total"], 2000000)
        self.assertEqual(report["info"]["heap"]["unsampled_leaks"], 0)

    def test_and_what_was_allocated_is_still_whole(self):
        report = self.record("alloc-bytes", self.churn, "saw")
        self.assertAlmostEqual(report["total"] / 1e9, 1, delta=0.15)

    def test_frees_while_proftui_is_stopped_make_no_leaks(self):
        words = "-m", "leak-bytes", "-r", "flat", "--format", "json", "--", self.churn, "unheard"
        watcher = self.start(PROFTUI, *words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.await_file("ready")
        watcher.send_signal(signal.SIGSTOP)
        self.write("stopped", "")
        self.await_file("done")
        watcher.send_signal(signal.SIGCONT)
        await_idle(watcher)
        self.write("continued", "")
        report = Report(json.load(watcher.stdout))
        self.assertIn("dropped", report.note("lost-samples"))
        self.assertNotIn("held_before", report.names())
        self.assertEqual(report.row("small_leak")["total"], 100)


class OtherWays(DefaultsCase):
    def test_a_plugin_keeps_its_own_new(self):
        plain = self.compiled("plugin.cpp", *LIBRARY)
        command = self.compiled("host.c"), "plain", plain, self.compiled("own_new.cpp", *LIBRARY)
        alone = run(*command).stdout
        self.assertRegex(alone, "called [12] times\nno more names")
        report = self.record("leak-bytes", *command)
        self.assertTrue(report.output.startswith(alone), report.output)

    def test_a_library_that_binds_to_libc_itself(self):
        command = self.compiled("host.c"), "deep", self.compiled("bound_plugin.c", *LIBRARY)
        for user in self.users():
            found = selves(self.record("leak-bytes", *command, before=user))
            self.assertEqual(found["plug_keep"], 30000)
            self.assertNotIn("hands_over", found)

    def test_a_library_by_a_relative_path(self):
        self.compiled("host.c")
        self.compiled("bound_plugin.c", *LIBRARY)
        script = f"cd {self.shared}; exec ./host plain ./bound_plugin"
        self.assertEqual(selves(self.record("leak-bytes", "sh", "-c", script))["plug_keep"], 30000)

    def test_the_functions_of_jemalloc(self):
        jemalloc = run("gcc", "-print-file-name=libjemalloc.so.2").stdout.strip()
        need(jemalloc)
        for binding in "-Wl,-z,lazy", "-Wl,-z,now":
            found = selves(
                self.record("leak-bytes", self.compiled("extended.c", jemalloc, binding))
            )
            found.pop("[runtime]", None)
            self.assertEqual(found, {"keep_x": 3000000, "grown_x": 700000, "grown_in_place": 1020})

    def test_free_sized(self):
        allocator = self.compiled("sized_allocator.c", *LIBRARY)
        text = "void *malloc(long); void free_sized(void *, long);"
        text += "int main() { free_sized(malloc(900000), 900000); malloc(70); }"
        run("gcc", "-w", "-fno-builtin", self.write("a.c", text), allocator, "-o", self.dir / "a")
        self.assertEqual(selves(self.record("leak-bytes", "./a")), {"main": 70})

    def test_another_network_namespace(self):
        program = self.compiled("churn.c")
        for user in self.users():
            unshare = "unshare", "-rn" if user or os.geteuid() else "-n"
            if run(*user, *unshare, "true", check=False).returncode:
                self.skipTest("may not make a network namespace")
            report = self.record("peak-bytes", *unshare, program, "saw", before=user)
            self.assertAlmostEqual(report.row("fills_and_drains")["self"], 50000, delta=5000)

    def test_a_seccomp_filter_finds_no_call_to_kill_for(self):
        program, plugin = self.compiled("confined.c"), self.compiled("bound_plugin.c", *LIBRARY)
        for user in self.users():
            for way in "direct", "thread", "prctl":
                report = self.record("alloc-bytes", program, way, plugin, before=user)
                self.assertIn("ok\n", report.output)
                found = selves(report)
                self.assertEqual((found["deep_down"], found["plug_keep"]), (7000, 30000))


class Words(DefaultsCase):
    def test_a_runtime_with_a_heap_of_its_own_is_named_at_once(self):
        """The command waits for the notice, and runs under another name."""
        for name, program, arguments in (
            ("Python", "/usr/bin/python3", "-c 1"),
            ("Node", "node", "--version"),
            ("Java", "java", "-version"),
        ):
            with self.subTest(name):
                need(program)
                (self.dir / name).symlink_to(shutil.which(program))
                wait = "until grep -q 'own heap' said; do sleep 0.02; done"
                script = f'./{name} {arguments} >/dev/null 2>&1; timeout 20 sh -c "{wait}"'
                with open(self.dir / "said", "w") as said:
                    words = "-m", "heap-bytes", "-r", "flat", "--format", "json", "--", "sh", "-c"
                    watcher = self.start(
                        PROFTUI, *words, script, stdout=subprocess.PIPE, stderr=said
                    )
                    report = Report(json.load(watcher.stdout))
                self.assertEqual(report["command"]["status"], 0)
                self.assertIn(f"{name}'s own heap is not shown", report.note("live-limited"))

    def test_a_word_is_not_a_runtime(self):
        shutil.copy("/bin/echo", self.dir / "node")
        self.assertNotIn("own heap", self.record("heap-bytes", "./node", "java", "python").output)

    def test_a_running_process_is_offered_page_faults(self):
        message = self.refusal("-m", "heap-bytes", "-p", os.getpid())
        self.assertIn(f"`proftui -m page-faults -p {os.getpid()}`", message)

    def test_the_share_with_no_symbols_is_that_of_the_chosen_metric(self):
        start, bare = "#include <stdlib.h>\n", self.dir / "libbare.so"
        library = "static void a() { free(malloc(970000)); malloc(7500); } void enter() { a(); }"
        program = "void enter(); int main() { malloc(22500); enter(); }"
        compiler = "gcc", "-w", "-fno-builtin"
        run(*compiler, "-s", *LIBRARY, self.write("bare.c", start + library), "-o", bare)
        run(*compiler, self.write("app.c", start + program), bare, "-o", self.dir / "app")
        for metric, share in (
            ("alloc-bytes", 97.75),
            ("heap-bytes", 25),
            ("leak-bytes", 25),
            ("peak-bytes", 97.73),
        ):
            note = self.record(metric, "./app").note("no-symbols")
            self.assertAlmostEqual(float(re.match(r"[\d.]+", note)[0]), share, delta=0.1)
