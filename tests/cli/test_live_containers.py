"""Processes whose paths lead to other files than ours do."""

import shutil
import subprocess

from live_support import LiveCase, need_perf_events

IN_VOLUME = 'mount --bind "the volume" inside'
IN_MEMORY = 'mount -t tmpfs none inside && cp "the volume/program" inside'
ENDLESS = "say up first 60000"


class Containers(LiveCase):
    def setUp(self):
        super().setUp()
        need_perf_events()
        self.need_mounts()
        for folder in "the volume", "inside":
            (self.dir / folder).mkdir()
        shutil.copy(self.plain, self.dir / "the volume/program")

    def command(self, mount, script):
        return "unshare", "--mount", "sh", "-c", f"{mount} && exec inside/program {script}"

    def running(self, *command):
        process = self.start(*command, stdout=subprocess.PIPE)
        process.stdout.readline()
        return process

    def save_attached(self, *command):
        """The live report. The process has ended when this returns."""
        process = self.running(*command)
        live = self.report("--save", "saved", "-p", process.pid, "--duration", "0.3")
        process.kill()
        process.wait()
        self.assertIn("first", live.names())
        return live

    def put_another_build_inside(self):
        other = self.build("other", "-Dfirst=impostor")
        shutil.copy(other, self.dir / "inside/program")

    def test_an_attached_program_in_a_volume_is_named_when_reopened(self):
        live = self.save_attached(*self.command(IN_VOLUME, ENDLESS))
        self.assertNotIn("live-limited", live.codes())
        self.assertIn("first", self.report("saved/perf.data").names())

    def test_a_launched_one_is_too(self):
        for sampler in "perf", "timer":
            command = self.command(IN_VOLUME, "first 200 sleep 300")
            self.report("--sampler", sampler, "--save", sampler, "--", *command)
            self.assertIn("first", self.report(f"{sampler}/perf.data").names())

    def test_one_that_is_out_of_reach_gets_a_remedy_that_works(self):
        live = self.save_attached(*self.command(IN_MEMORY, ENDLESS))
        self.assertRegex(live.note("live-limited"), "inside/program .*--symfs.*snapshot")
        saved = self.report("saved/perf.data")
        self.assertNotIn("first", saved.names())
        self.assertIn("--symfs", str(saved["notes"]))
        self.assertIn("first", self.report("--symfs", "the volume", "saved/perf.data").names())

    def test_our_file_at_the_same_path_gives_no_false_names(self):
        self.put_another_build_inside()
        self.save_attached(*self.command(IN_MEMORY, ENDLESS))
        self.assertNotIn("impostor", self.report("saved/perf.data").names())

    def test_nor_does_a_rebuild_after_attaching(self):
        self.save_attached(shutil.copy(self.plain, self.dir / "inside/program"), *ENDLESS.split())
        self.put_another_build_inside()
        self.assertNotIn("impostor", self.report("saved/perf.data").names())

    def test_two_programs_at_one_path_each_have_their_own_names(self):
        self.put_another_build_inside()
        outside = self.running(self.dir / "inside/program", *ENDLESS.split())
        inside = self.running(*self.command(IN_MEMORY, ENDLESS))
        names = self.report("-p", f"{outside.pid},{inside.pid}", "--duration", "0.4").names()
        self.assertIn("first", names)
        self.assertIn("impostor", names)
