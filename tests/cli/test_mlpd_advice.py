"""What a Mono log cannot show, and the remedies that its notes give."""

import re

from support import PROFTUI, Case, need, run

SORTER = """
class Sorter {
    static void Main() {
        var numbers = new string[20000];
        for (int i = 0; i < numbers.Length; i++) numbers[i] = (i * 7919 % 20011).ToString();
        System.Array.Sort(numbers, System.StringComparer.Ordinal);
    }
}
"""
DIES = """
class Dies {
    static void Main() { throw new System.InvalidOperationException(); }
}
"""


class Remedies(Case):
    @classmethod
    def setUpClass(cls):
        need("mono", "mcs")
        super().setUpClass()
        (cls.shared / "Sorter.cs").write_text(SORTER)
        run("mcs", "Sorter.cs", cwd=cls.shared)

    def record(self, options, *flags):
        path = self.dir / "out.mlpd"
        run("mono", *flags, f"--profile=log:{options},output={path}", self.shared / "Sorter.exe")
        return path

    def test_precompiled_code_hides_calls_until_it_is_turned_off(self):
        flag = re.search("`mono (.*)`", self.report(self.record("calls")).note("unsampled"))[1]
        report = self.report(self.record("calls", flag))
        self.assertNotIn("unsampled", report.codes())
        self.assertGreater(report.row("string:CompareOrdinal (string,string)")["calls"], 20000)

    def test_a_program_that_dies_before_its_events_are_written(self):
        run("mcs", self.write("Dies.cs", DIES))
        # On a busy machine it can last until Mono's first flush.
        for _ in range(5):
            run("mono", "--profile=log:calls", "Dies.exe", cwd=self.dir, check=False)
            report = self.report("output.mlpd", view="info")
            if "no-data" in report.codes():
                break
        self.assertRegex(report.note("no-data"), "ended before Mono wrote")
        self.assertNotIn("`calls`", report.note("no-data"))

    def test_grouping_by_module_says_when_there_is_none(self):
        path = self.write("folded.txt", "Known:Main;Known:Work 3\n")
        self.assertIn("module", self.report(path, "--by", "module").note("no-symbols"))
        self.assertNotIn("no-symbols", self.report(self.record("calls"), "--by", "module").codes())

    def test_heapshot_is_not_advised_to_one_who_gave_it(self):
        message = self.refusal("-r", "heap", self.record("heapshot=ondemand"))
        option = re.search(r"add (\S+) to the options", message)[1]
        self.assertTrue(
            self.report(self.record(f"heapshot=ondemand,{option}"), view="heap")["rows"]
        )
        whole = self.record("heapshot=1000ms").read_bytes()
        message = self.refusal("-r", "heap", self.write("stopped", whole[:20000]))
        self.assertIn("let the program finish", message)
        self.assertNotIn("heapshot", message)

    def test_a_full_disk_is_named(self):
        if run("unshare", "-rm", "true", check=False).returncode:
            self.skipTest("needs a mount namespace")
        script = 'mount -t tmpfs -o size=256k none disk; cat "$1" > disk/log; "$2" -r flat disk/log'
        (self.dir / "disk").mkdir()
        command = "unshare", "-rm", "sh", "-c", script, "sh", self.record("calls"), PROFTUI
        self.assertIn("Its disk is full", run(*command, cwd=self.dir).stderr)
