"""Reports that say what a reader would take them to say."""

import re

from live_support import LiveCase, need_perf_events
from planted import script
from support import Case, need, run


class Coroutines(LiveCase):
    def test_a_stack_is_whole_at_its_entry(self):
        program = self.build("coroutine", "-O2", source="coroutine.c")
        for sampler in "timer", "perf":
            with self.subTest(sampler):
                if sampler == "perf":
                    need_perf_events()
                report = self.report("--sampler", sampler, "--", program)
                self.assertGreater(report.row("entry")["total"], 0.15)
                self.assertLess(self.truncated(report), 0.05)

    def test_so_is_that_of_an_allocation(self):
        program = self.build("coroutine", "-O2", source="coroutine.c")
        report = self.report("-m", "alloc-bytes", "--", program)
        self.assertGreater(report.row("entry")["total"], 9_000_000)
        self.assertEqual(self.truncated(report), 0)

    def truncated(self, report):
        cut = [row["total"] for row in report["rows"] if row["name"] == "[truncated]"]
        return sum(cut) / report["total"]

    def test_so_is_a_goroutine_of_stripped_go(self):
        need("go")
        need_perf_events()
        loop = "s := 0; for i := 0; i < 3e8; i++ { s += i * i % 7 }; c <- s"
        source = (
            f"package main\nfunc main() {{ c := make(chan int); go func() {{ {loop} }}(); <-c }}"
        )
        run("go", "build", "-ldflags=-s -w", "-o", "spin", self.write("a.go", source), cwd=self.dir)
        report = self.report("--", "./spin")
        self.assertLess(self.truncated(report), 0.2)
        self.assertNotIn("-fno-omit-frame-pointer", str(report["notes"]))
        self.assertIn("main.main.func1", report.names())


class Recursion(LiveCase):
    def test_the_costliest_line_is_the_one_that_does_the_work(self):
        program = self.build("recursive", source="recursive.c")
        self.proftui("-o", "run.proftui", "--", program)
        source = "run.proftui", "-f", "descend"
        (top,) = self.report(*source, "--top", 1, view="source")["rows"]
        self.assertEqual(top["text"].strip(), "burn();")
        text = self.proftui(*source, "-r", "source").stdout
        self.assertEqual(re.findall(r"(\S.{18})  \(recursive\)", text), ["descend(depth - 1);"])


class LongNames(Case):
    def test_they_keep_their_own_name_and_what_tells_them_apart(self):
        arguments = "std::pair<const long, std::vector<double>>, " * 8
        names = [f"store::table<{arguments}{kind}>::{verb}()" for kind, verb in KINDS]
        path = self.write("a.folded", "".join(f"{name} 1\n" for name in names))
        rows = self.proftui(path, "-r", "flat").stdout.splitlines()[-3:]
        self.assertLess(max(map(len, rows)), 160)
        for pattern in r"::find\(\) \{apple\}", r"::find\(\) \{pear\}", r"::insert\(\)$":
            self.assertEqual(sum(bool(re.search(pattern, row)) for row in rows), 1, rows)
        self.assertEqual(sorted(self.report(path).names()), sorted(names))


KINDS = ("apple", "find"), ("pear", "find"), ("pear", "insert")


class Imbalance(Case):
    def spread(self, *threads, processes=False):
        text = ""
        for tid, (name, stack, count) in enumerate(threads, 100):
            own = script([(name, tid, n / 100, stack) for n in range(count)])
            text += own.replace(" 100/", f" {tid}/") if processes else own
        path = self.write("a.txt", text)
        spread = self.report(path, view="threads")["spread"]
        said = "imbalance" in self.proftui(path, "-r", "threads").stdout
        self.assertEqual(said, spread["imbalance"] is not None)
        return spread["imbalance"]

    def test_a_pool_is_judged_without_the_thread_that_feeds_it(self):
        pool = ("pool-1", "work;solve", 30), ("pool-2", "work;solve", 10)
        self.assertEqual(self.spread(*pool), 0.5)
        self.assertEqual(self.spread(("app", "main;feed", 2), *pool), 0.5)

    def test_unlike_threads_have_none(self):
        self.assertIsNone(self.spread(("app", "main;serve", 30), ("log", "main;serve", 10)))
        self.assertIsNone(self.spread(("app", "main;serve", 30), ("app", "flush;sync", 10)))

    def test_a_build_has_none_and_forked_workers_do(self):
        jobs = ("cc1", "main;compile", 30), ("cc1", "main;compile", 10)
        self.assertIsNone(self.spread(("make", "main;wait", 1), *jobs, processes=True))
        self.assertEqual(self.spread(*jobs, processes=True), 0.5)


class Callgrind(Case):
    def test_a_file_that_names_many_sources_before_any_function(self):
        names = "".join(f"fl=({n}) /usr/lib/python3/module_{n}.py\n" for n in range(1, 4000))
        head = "version: 1\ncreator: yappi\npid: 1\ncmd: a.py\npart: 1\n\nevents: Ticks\n"
        report = self.report(self.write("a", head + names + "fl=(1)\nfn=(1) run\n1 70\n"))
        self.assertEqual((report["format"], report.row("run")["self"]), ("callgrind", 70))
