"""--help, the manual page and the completions all say what `proftui --describe` does."""

import json
import re
import sys

from support import DATA, PROFTUI, Case, need, run


def squeezed(text):
    return " ".join(text.split())


class Manual(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        text = run(PROFTUI, "--describe").stdout
        cls.description = json.loads(text)
        cls.options = cls.description["options"]
        cls.long_names = {f"--{option['long']}" for option in cls.options}
        for kind, name in (
            ("man", "proftui.1"),
            ("bash", "bash"),
            ("zsh", "_proftui"),
            ("fish", "fish"),
        ):
            done = run(sys.executable, DATA / "packaging/generate.py", kind, "1.0", input=text)
            (cls.shared / name).write_text(done.stdout)

    def check_options(self, text):
        self.assertEqual(set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text)), self.long_names)
        for option in self.options:
            self.assertIn(squeezed(option["help"]), squeezed(text))
            if option["short"]:
                self.assertIn(f"-{option['short']}, --{option['long']}", text)

    def test_help(self):
        self.check_options(self.proftui("--help").stdout)

    def test_manual_page(self):
        need("man")
        wide = {"MANWIDTH": "1000", "LC_ALL": "C.UTF-8"}
        done = run("man", "--warnings", "-l", self.shared / "proftui.1", env=wide)
        self.assertEqual(done.stderr, "")
        self.check_options(done.stdout)
        for key in self.description["keys"]:
            self.assertIn(
                squeezed(f"{key['keys']} {key['help']} ({key['action']})"), squeezed(done.stdout)
            )
        for note in self.description["notes"]:
            self.assertIn(squeezed(f"{note['code']} {note['meaning']}"), squeezed(done.stdout))

    def check_completions(self, complete):
        """`complete` gives what a shell offers for the last of the words."""
        self.write("gmon.out", "")
        self.write("sources/a.c", "")
        self.assertEqual(complete("--"), self.long_names)
        for option in self.options:
            if option["choices"]:
                self.assertEqual(complete(f"--{option['long']}", ""), set(option["choices"]))
        self.assertEqual(complete("gm"), {"gmon.out"})
        self.assertEqual(complete("-e", "gm"), {"gmon.out"})
        self.assertEqual({word.rstrip("/") for word in complete("--symfs", "")}, {"sources"})

    def test_bash(self):
        script = 'source "$0"; COMP_WORDS=(proftui "$@"); COMP_CWORD=$#;'
        script += '_proftui; echo "${COMPREPLY[@]}"'

        def complete(*words):
            done = run("bash", "-c", script, self.shared / "bash", *words, cwd=self.dir)
            return set(done.stdout.split())

        self.check_completions(complete)
        self.assertEqual(complete("--format", "=", "j"), {"json"})
        self.assertIn("bash", complete("--", "bas"))

    def test_fish(self):
        need("fish")

        def complete(*words):
            script = f"source {self.shared}/fish; complete -C 'proftui {' '.join(words)}'"
            done = run("fish", "-c", script, cwd=self.dir, env={"HOME": str(self.shared)})
            return {line.split("\t")[0] for line in done.stdout.splitlines()}

        self.check_completions(complete)

    def test_zsh(self):
        need("zsh")
        # Completion runs only in the line editor. Wrapping compadd shows what it is offered.
        (self.shared / ".zshrc").write_text(
            f"""fpath=({self.shared} $fpath); autoload compinit; compinit -u -D
            compadd() {{
                local -a found
                [[ " $* " == *" -"[OAD]" "* ]] || builtin compadd -O found "$@"
                (( $#found )) && print -l -- $found >> {self.shared}/offered
                builtin compadd "$@"
            }}
            finish() {{ zle complete-word; exit }}; zle -N finish; bindkey '^I' finish
            PS1=ready""",
        )
        driver = (
            'zmodload zsh/zpty; zpty shell zsh -d -i; zpty -r shell text "*ready*";'
            "zpty -w -n shell \"proftui $1\"$'\\t'; zpty -r shell >/dev/null"
        )

        def complete(*words):
            (self.shared / "offered").write_text("")
            environment = {"ZDOTDIR": str(self.shared), "TERM": "vt100"}
            run(
                "zsh",
                "-c",
                driver,
                "zsh",
                " ".join(words),
                cwd=self.dir,
                env=environment,
                timeout=60,
            )
            return set((self.shared / "offered").read_text().split())

        self.check_completions(complete)
