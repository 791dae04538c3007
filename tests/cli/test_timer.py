"""The timer sampler, with perf_event_open refused as a sandbox refuses it."""

import json
import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from live_support import LiveCase, metrics_of, need_perf_events
from support import PROFTUI, PROGRAMS, Report, need, run

MEASURES = True
TIMER = PROGRAMS / "timer"
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


class TimerCase(LiveCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.shared.chmod(0o755)
        cls.forbid = cls.build("forbid", source="forbid.c")
        cls.habits = cls.habits_with("habits")
        cls.plugin = cls.build("plugin.so", "-O1", "-shared", "-fPIC", source=TIMER / "plugin.c")

    @classmethod
    def habits_with(cls, name, *flags):
        return cls.build(name, "-O1", "-pthread", *flags, source=TIMER / "habits.c")

    def forbidden(self, *arguments, view="flat", before=(), proftui=PROFTUI):
        report = ["--report", view, "--format", "json"]
        return [*before, self.forbid, "perf_event_open", proftui, *report, *arguments]

    def sample(self, *command, options=(), env=None, **choices):
        """The report, with the command's own output as `output`."""
        done = run(*self.forbidden(*options, "--", *command, **choices), cwd=self.dir, env=env)
        report = Report(json.loads(done.stdout))
        report.errors = done.stderr
        report.output = re.sub(r"proftui: .*\n", "", done.stderr)
        return report

    def assert_seconds(self, report, name, seconds):
        self.assertAlmostEqual(report.row(name)["total"], seconds, delta=seconds / 10)

    def assert_worked(self, report):
        """A busy machine may take samples from a function as short as this, but not most."""
        self.assertGreater(report.row("work")["total"], 0.05)


class Figures(TimerCase):
    def test_a_thread_and_a_child_have_their_known_times(self):
        report = self.sample(self.habits, "family")
        self.assertEqual(metrics_of(report), ["cpu-clock", "wall"])
        for name, seconds in ("work", 0.2), ("in_thread", 0.3), ("in_child", 0.4), ("main", 0.6):
            self.assert_seconds(report, name, seconds)
        self.assertNotIn("[truncated]", report.names())
        self.assertFalse({"unsampled", "live-limited", "lost-samples"} & set(report.codes()))

    def test_threads_shorter_than_a_tick_add_up(self):
        # At the low rate most get no sample, and all that is known is where they started.
        for options, name in (["-F", 999], "in_thread"), (["-F", 99, "--repeat", 5], "run_thread"):
            report = self.sample(self.habits, "short_threads", options=options)
            total = sum(row["self"] for row in report["rows"])
            # A thousand times 0.5 ms, and the cost of starting each.
            self.assertTrue(0.5 <= total < 1, total)
            self.assertGreater(report.row(name)["total"], total * 0.7)

    def test_time_before_an_exec_is_counted_once(self):
        report = self.sample(self.habits, "works_then_runs", self.habits, "plain", 200000)
        self.assert_seconds(report, "in_child", 0.2)
        self.assert_seconds(report, "work", 0.2)
        self.assertLess(report.row("[exec and linking]")["total"], 0.05)

    def test_a_large_frame_has_its_callers(self):
        report = self.sample(self.habits, "large_frame")
        self.assert_worked(report)
        self.assertGreaterEqual(report.row("main")["total"], report.row("work")["total"])

    def test_a_library_that_comes_and_goes_is_named(self):
        for microseconds in 20000, 200000:
            report = self.sample(self.habits, "loads", self.plugin, microseconds)
            self.assertEqual(report.row("in_plugin")["module"], "plugin.so")
            self.assertNotIn("[truncated]", report.names())

    def test_without_process_vm_readv(self):
        report = self.sample(self.habits, "large_frame", before=[self.forbid, "process_vm_readv"])
        self.assert_worked(report)
        self.assertNotIn("[truncated]", report.names())

    def test_a_pg_program_has_both_clocks(self):
        program = self.habits_with("profiled", "-pg")
        report = self.sample(program, "plain", 300000, options=["-m", "cpu-clock"])
        self.assert_seconds(report, "work", 0.3)
        written = self.report("gmon.out", program).row("work")
        self.assertEqual(written["calls"], 1)
        self.assertGreater(written["self"], 0.1)

    def test_the_saved_file_gives_the_same(self):
        live = self.sample(self.habits, "family", options=["--save", "kept"])
        saved = self.report("kept/perf.data")
        for name in "work", "in_thread", "in_child", "main", "[exec and linking]":
            self.assertEqual(saved.row(name)["total"], live.row(name)["total"])
        need("perf")
        done = run("perf", "script", "-F", "ip,sym", "-i", "kept/perf.data", cwd=self.dir)
        self.assertEqual(done.stderr, "")
        self.assertRegex(done.stdout, r"in_thread\n\s*\w+ run_thread\n")

    def test_a_stopped_watcher_costs_samples_and_never_blocks(self):
        script = f'exec {self.habits} outruns $(cut -d" " -f4 /proc/$PPID/stat)'
        report = self.sample("sh", "-c", script)
        self.assertEqual(report.output, "done\n")
        self.assertIn("could not be recorded", report.note("lost-samples"))
        self.assertLess(report.row("work")["total"], 1.9)


class Unwatched(TimerCase):
    def assert_undisturbed(self, expected, *arguments, program=None, env=None):
        command = [program or self.habits, *arguments]
        self.assertEqual(run(*command, cwd=self.dir, env=env).stdout, expected)
        report = self.sample(*command, env=env)
        self.assertEqual(report.output, expected)
        self.assertNotIn("command-failed", report.codes())
        self.assert_worked(report)
        return report

    def test_no_wait_is_interrupted_and_no_write_is_short(self):
        self.assert_undisturbed("0 interrupted, 0 short\n", "waits")

    def test_blocking_every_signal_and_waiting_for_any(self):
        self.assertIn("in_thread", self.assert_undisturbed("-1, 10\n", "blocks_all").names())

    def test_handling_every_signal(self):
        self.assert_undisturbed("1 caught\n", "handles_all")

    def test_resetting_every_handler(self):
        self.assert_undisturbed("alive\n", "resets_all")

    def test_its_own_timers(self):
        self.assert_undisturbed("2 caught\n", "own_timers")

    def test_cancelling_threads(self):
        self.assert_undisturbed("cleaned\ncancelled\n" * 2, "cancels")

    def test_a_musl_program(self):
        need("musl-gcc")
        source = TIMER / "habits.c"
        program = self.build("musl", "-O1", source=source, compiler="musl-gcc")
        self.assert_undisturbed("cleaned\ncancelled\n" * 2, "cancels", program=program)

    def test_c11_threads(self):
        self.assertIn("in_thread", self.assert_undisturbed("result 7\n", "c11_thread").names())

    def test_a_stack_with_no_room_for_a_signal(self):
        self.assert_undisturbed("back\n", "tiny_stack")

    def test_its_own_alternate_stack(self):
        self.assert_undisturbed("1 on it; flags 2, 2\n", "alternate_stack")

    def test_it_has_no_descriptor_of_ours(self):
        self.assert_undisturbed(". .. 0 1 2 3 ", "descriptors")

    def test_every_way_to_run_a_program_with_no_environment(self):
        for way in "fork", "vfork", "posix_spawn", "posix_spawnp":
            with self.subTest(way):
                self.assert_undisturbed("status 0\n", "runs", way, self.habits, "plain")
        for way in "execvp", "execl", "execlp", "execle", "fexecve":
            with self.subTest(way):
                self.assert_undisturbed("", "runs", way, self.habits, "plain")

    def test_the_users_own_preload(self):
        options = "verify_asan_link_order=0"  # For a sanitized proftui.
        env = {"LD_PRELOAD": str(self.plugin), "ASAN_OPTIONS": options}
        self.assert_undisturbed("4711\n", "parent", env=env)
        setting = f"LD_PRELOAD={self.plugin}"
        self.assert_undisturbed("4711\n", setting, self.habits, "parent", program="env")

    def test_a_sanitized_program(self):
        program = self.habits_with("sanitized", "-fsanitize=address")
        setting = "ASAN_OPTIONS=detect_leaks=1"
        self.assert_undisturbed("-1, 10\n", setting, program, "blocks_all", program="env")

    def test_a_limit_on_the_size_of_files(self):
        report = self.sample("sh", "-c", f"ulimit -f 1; {self.habits} resets_all")
        self.assertEqual(report.output, "alive\n")
        self.assertIn("not sampled", report.note("unsampled"))


class Reach(TimerCase):
    def test_a_static_command_is_named_before_it_runs(self):
        static = self.build("static", "-static")
        command = self.forbidden("--", static, "await", "heard")
        process = self.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.assertRegex(process.stderr.readline(), "static is not sampled.*statically.*Link it")
        self.write("heard", "")
        self.assertRegex(process.stderr.read(), "Nothing was measured.*statically")

    def test_a_static_pg_program_keeps_its_counters(self):
        report = self.sample(self.build("counting", "-static", "-pg"), "first", 100, "count", 8)
        self.assertEqual(metrics_of(report), ["time", "calls", "cpu-clock", "wall"])
        self.assertEqual(report["metric"], "time")
        self.assertEqual(report.row("counted")["calls"], 8)
        self.assertIn("statically", report.note("live-limited"))

    def test_a_static_child_is_named_and_said_to_hide_its_children(self):
        launcher = self.build("launcher", "-static", source="forbid.c")
        report = self.sample("env", launcher, "perf_event_open", self.habits, "plain")
        self.assertIn("launcher is not sampled", report.note("live-limited"))
        self.assertIn("its children", report.note("live-limited"))

    def test_a_program_for_another_architecture_is_left_alone(self):
        linker = "/usr/i686-linux-gnu/lib/ld-linux.so.2"
        need("i686-linux-gnu-gcc", linker)
        flags = f"-Wl,--dynamic-linker={linker},-rpath={os.path.dirname(linker)}"
        program = self.build("foreign", flags, compiler="i686-linux-gnu-gcc")
        report = self.sample("sh", "-c", f"{program} first 1 2>&1 | grep ld.so; true")
        self.assertEqual(report.output, "")
        self.assertIn("another architecture", report.note("live-limited"))

    def test_a_program_that_confines_itself_is_left_alive(self):
        for way in "prctl", "seccomp":
            report = self.sample(self.habits, "confines", way, self.habits, "resets_all")
            self.assertEqual(report.output, "alive\n")
            self.assertIn("seccomp", report.note("live-limited"))
            self.assert_worked(report)

    def test_attaching_gives_only_the_waits_and_the_remedy(self):
        target = self.start(self.plain, "await", "never")
        report = Report(
            json.loads(run(*self.forbidden("-p", target.pid, "--duration", 0.3)).stdout)
        )
        self.assertEqual(metrics_of(report), ["wall"])
        self.assertIn("proftui -- COMMAND", report.note("live-limited"))
        self.assertIn("-- COMMAND", self.refusal("-r", "flat", "--sampler=timer", "-p", target.pid))

    def test_perf_is_refused_before_the_run_if_it_was_asked_for(self):
        command = self.forbidden("--sampler", "perf", "--", "touch", "ran")
        done = run(*command, cwd=self.dir, check=False)
        self.assertEqual((done.returncode, os.listdir(self.dir)), (1, []))
        self.assertIn("perf_event_open", done.stderr)

    def test_info_names_the_sampler_and_what_was_set(self):
        need_perf_events()
        for sampler, is_preloaded in ("timer", True), ("perf", False), ("auto", False):
            info = self.proftui("-r", "info", "--sampler", sampler, "--", "true").stdout
            for word in "LD_PRELOAD", "PROFTUI_AGENT", "ASAN_OPTIONS", "CPU timer":
                self.assertEqual(word in info, is_preloaded, info)

    def test_one_proftui_inside_another(self):
        inner = [PROFTUI, "-r", "flat", "-f", "json", "-o", "inner.json", "--"]
        outer = self.sample(*inner, self.habits, "plain", 200000)
        self.assert_seconds(Report(json.loads((self.dir / "inner.json").read_text())), "work", 0.2)
        self.assertNotIn("work", outer.names())


class Library(TimerCase):
    def test_it_needs_only_what_old_systems_have(self):
        need("readelf")
        agent = PROFTUI.parent / "generated/timer-agent.so"
        listing = run("readelf", "-W", "--dyn-syms", "-d", "-V", agent).stdout
        self.assertIn("No version information", listing)
        self.assertEqual(
            set(re.findall(r"NEEDED.*\[(.*)\]", listing)), {"libdl.so.2", "libpthread.so.0"}
        )
        self.assertNotIn("RELR", listing)
        needed = set(re.findall(r"GLOBAL +DEFAULT +UND (\S+)", listing))
        # Each of these is in musl, and in the first glibc for x86-64 or, the last, for AArch64.
        old = """__errno_location dlsym environ getenv program_invocation_name bcmp memchr memcpy
            memmove memset stpcpy strchr strcmp strcpy strcspn strlen strncmp strspn strstr
            pthread_attr_getstacksize pthread_key_create pthread_setspecific __getauxval
            _pthread_cleanup_push _pthread_cleanup_pop waitpid sigaddset posix_spawnattr_init
            posix_spawnattr_setflags posix_spawnattr_setsigmask posix_spawnattr_setsigdefault
            getauxval dl_iterate_phdr siglongjmp pthread_attr_init pthread_attr_destroy
            pthread_attr_getguardsize pthread_setcancelstate pthread_setcanceltype"""
        self.assertIn("dlsym", needed)
        self.assertLessEqual(needed, set(old.split()))


@unittest.skipUnless(os.geteuid() == 0, "needs root, to change users")
class Users(TimerCase):
    def setUp(self):
        super().setUp()
        need("setpriv")
        self.dir.chmod(0o777)

    def test_a_command_that_becomes_another_user(self):
        report = self.sample(*AS_NOBODY, self.habits, "resets_all")
        self.assertEqual(report.output, "alive\n")
        self.assert_worked(report)

    def test_an_ordinary_user_needs_no_folder(self):
        copy = shutil.copy(PROFTUI, self.dir)
        script = f"grep -o -m1 /memfd:proftui-agent /proc/$$/maps; {self.habits} plain"
        env = {"TMPDIR": "/nonexistent", "LSAN_OPTIONS": "detect_leaks=0"}
        if run("unshare", "--mount", "true", check=False).returncode:
            self.skipTest("may not make a mount namespace")
        lock = "mount --bind . .; for f in /tmp /var/tmp; do mount --rbind $f $f; "
        lock += 'mount -o remount,bind,ro $f; done; exec "$@"'
        before = "unshare", "--mount", "sh", "-c", lock, "sh", *AS_NOBODY
        report = self.sample("sh", "-c", script, before=before, proftui=copy, env=env)
        self.assertEqual(report.output, "/memfd:proftui-agent\n")
        self.assert_worked(report)

    def test_a_setuid_child_is_named(self):
        program = Path(shutil.copy(self.habits, self.dir / "privileged"))
        os.chown(program, 65534, 65534)
        program.chmod(0o4755)
        report = self.report("--sampler", "timer", "--", "env", program, "plain")
        self.assertIn("gains privileges", report.note("live-limited"))
