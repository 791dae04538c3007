"""library_work.py ROUNDS PAUSE: the standard library parses, prints and compares its own code."""

import argparse
import ast
import difflib
import io
import sys
import time
import tokenize


def work(source):
    printed = ast.unparse(ast.parse(source))
    list(tokenize.generate_tokens(io.StringIO(source).readline))
    list(difflib.ndiff(source.splitlines()[:600], printed.splitlines()[:300]))


with open(argparse.__file__) as file:
    text = file.read()
time.sleep(float(sys.argv[2]))
start = time.monotonic()
for _ in range(int(sys.argv[1])):
    work(text)
print("took", time.monotonic() - start, file=sys.stderr)
