"""The source of large programs to profile. The same seed gives the same text."""

from random import Random
from typing import Callable, Sequence

FUNCTIONS_PER_FILE = 5000
STEP = "* 6364136223846793005 + 1442695040888963407"

Graph = list[list[int]]


def call_graph(dice: Random, count: int, layers: int, fanout: int) -> Graph:
    """Each function's callees. Calls go down through widening layers, and 0 reaches them all."""
    rows: list[range] = []
    first = 0
    for depth in range(layers):
        width = min(3**depth, (count - first) // (layers - depth))
        rows.append(range(first, first + width))
        first += width
    callees: Graph = [[] for _ in range(first)]
    for depth, row in enumerate(rows[:-1]):
        for n, child in enumerate(rows[depth + 1]):
            callees[row[n % len(row)]].append(child)
        for caller in row:
            while len(callees[caller]) < fanout:
                below = rows[min(depth + dice.choice((1, 1, 1, 1, 2, 3)), layers - 1)]
                # Squaring favours a few callees, as real programs favour their utilities.
                child = below[int(len(below) * dice.random() ** 2)]
                if child not in callees[caller]:
                    callees[caller].append(child)
            dice.shuffle(callees[caller])
    return callees


def function_names(dice: Random, count: int) -> list[str]:
    words = [
        "mesh solver io cache parse net sched index render codec".split(),
        "update scan merge build flush lookup apply reduce emit check".split(),
        "block node table entry range buffer state cell queue header".split(),
    ]
    return ["_".join(dice.choice(kind) for kind in words) + f"_{i}" for i in range(count)]


def template_names(dice: Random, count: int) -> list[str]:
    """Demangled C++ names of some 400 characters."""
    string = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
    types = [string, *(f"app::{name}" for name in function_names(dice, 200))]
    names = []
    for name in function_names(dice, count):
        area, method = name.split("_", 1)
        key, value = dice.choice(types), dice.choice(types)
        pair = f"std::pair<{key} const, {value}>"
        table = f"std::map<{key}, {value}, std::less<{key}>, std::allocator<{pair} > >"
        names.append(f"app::{area}::Engine<{table} >::{method}({string} const&, {pair}*) const")
    return names


def loop_count(dice: Random, least: int) -> int:
    """Mostly near `least`, and now and then hundreds of times that."""
    return int(least * min(dice.paretovariate(1.1), 300))


def every_arc_program(dice: Random, count: int) -> dict[str, str]:
    """C files, by name, that take each arc once a round. The argument is the number of rounds."""
    callees = call_graph(dice, count, layers=30, fanout=5)
    names = function_names(dice, len(callees))
    for head in dice.sample(range(count // 10, count // 2), 8):
        tail = head
        for _ in range(dice.randint(1, 2)):
            tail = min(callees[tail], default=tail)
        callees[tail].append(head)  # closes a cycle
    bodies = [
        f"void {name}(void) {{ for (volatile int n = {loop_count(dice, 10)}; n; n--);"
        f" if (seen[{i}] == round_no) return; seen[{i}] = round_no; "
        f"{''.join(f'{names[callee]}(); ' for callee in callees[i])}}}\n"
        for i, name in enumerate(names)
    ]
    # glibc sizes its table of arcs by the size of the code, and stops counting when it is full.
    padding = max(0, 50 * sum(map(len, callees)) - 120 * len(names))
    files = {
        "prog.h": "extern int round_no, seen[];\n" + "".join(f"void {n}(void);\n" for n in names),
        "main.c": f"""#include <stdlib.h>
#include "prog.h"
int round_no, seen[{len(names)}];
void padding(void) {{ __asm__(".skip {padding}"); }}
int main(int argc, char **argv) {{
    int rounds = argc > 1 ? atoi(argv[1]) : 1;
    for (round_no = 1; round_no <= rounds; round_no++) {names[0]}();
}}
""",
    }
    for part, start in enumerate(range(0, len(bodies), FUNCTIONS_PER_FILE)):
        end = start + FUNCTIONS_PER_FILE
        files[f"part{part}.c"] = '#include "prog.h"\n' + "".join(bodies[start:end])
    return files


# The programs below serve requests. A request's number picks its path from the root to a leaf, and
# small numbers are far more common, so there are a few hot stacks and a great many rare ones.


def one_of_three(calls: Sequence[str]) -> str:
    return (
        f"if (s >> 60 < 12) r += {calls[0]}; else if (s >> 60 < 15) r += {calls[1]};"
        f" else r += {calls[2]};"
    )


def native_server(functions: str, root: str, threads: int, requests: int) -> str:
    """The argument is the number of CPU seconds to run for."""
    return f"""#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
typedef unsigned long long u64;
#define NEXT(s) ((s) {STEP})
{functions}
static double cpu_seconds;
static void *worker(void *arg) {{
    unsigned short state[3] = {{1, 2, (unsigned short)(size_t)arg}};
    u64 sum = 0;
    while (clock() < cpu_seconds * CLOCKS_PER_SEC)
        for (int n = 0; n < 200; n++)
            sum += {root}((u64)pow({requests}, erand48(state)) * 0x9e3779b97f4a7c15ULL);
    return (void *)(size_t)sum;
}}
int main(int argc, char **argv) {{
    pthread_t threads[{threads}];
    cpu_seconds = argc > 1 ? atof(argv[1]) : 1;
    for (size_t i = 0; i < {threads}; i++) pthread_create(&threads[i], 0, worker, (void *)i);
    for (size_t i = 0; i < {threads}; i++) pthread_join(threads[i], 0);
}}
"""


def c_server(dice: Random, requests: int) -> str:
    callees = call_graph(dice, 5000, layers=37, fanout=3)
    names = function_names(dice, len(callees))
    text = [f"u64 {name}(u64);\n" for name in names]
    for name, below in zip(names, callees):
        calls = one_of_three([f"{names[callee]}(s)" for callee in below]) if below else ""
        text.append(
            f"u64 {name}(u64 s) {{ u64 r = s = NEXT(s);"
            f" for (int n = {loop_count(dice, 4 if below else 600)}; n; n--) r = NEXT(r);"
            f" {calls} return r; }}\n"
        )
    return native_server("".join(text), names[0], 4, requests)


CPP_LEAVES = """#include <algorithm>
#include <map>
#include <string>
#include <vector>
template <class T> __attribute__((noinline)) u64 sort_values(u64 s, int n) {
    std::vector<T> v;
    while (n--) v.push_back(T((s = NEXT(s)) >> 40));
    std::sort(v.begin(), v.end());
    return u64(v[v.size() / 2]);
}
template <class T> __attribute__((noinline)) u64 count_words(u64 s, int n) {
    std::map<std::string, T> m;
    while (n--) m[std::to_string((s = NEXT(s)) >> 56)] += 1;
    return m.size();
}
"""


def cpp_server(dice: Random, requests: int) -> str:
    callees = call_graph(dice, 800, layers=22, fanout=3)
    names = function_names(dice, len(callees))
    text = [f"struct {n} {{ __attribute__((noinline)) static u64 run(u64); }};\n" for n in names]
    for name, below in zip(names, callees):
        if below:
            calls = one_of_three([f"{names[callee]}::run(s)" for callee in below])
        else:
            leaf = dice.choice(("sort_values", "count_words"))
            kind = dice.choice(("int", "long", "double"))
            calls = f"r += {leaf}<{kind}>(s, {loop_count(dice, 20)});"
        text.append(
            f"u64 {name}::run(u64 s) {{ u64 r = s = NEXT(s);"
            f" for (int n = {loop_count(dice, 20)}; n; n--) r = NEXT(r) ^ r >> 7;"
            f" {calls} return r ^ r >> 3; }}\n"
        )
    functions = f"{CPP_LEAVES}namespace app {{\n{''.join(text)}}}"
    return native_server(functions, f"app::{names[0]}::run", 2, requests)


def csharp_server(dice: Random, layers: int, leaf: Callable[[], str], requests: int) -> str:
    """The argument is the number of requests for each of two threads."""
    callees = call_graph(dice, 4000, layers, fanout=3)
    names = [name.replace("_", ".", 1) for name in function_names(dice, len(callees))]
    text = ["using System; using System.Threading; using System.Runtime.CompilerServices;\n"]
    for n in range(200):
        fields = ", ".join(f"f{k}" for k in range(n % 9 + 1))
        text.append(f"class Item{n} {{ public long {fields}; }}\n")
    for name, below in zip(names, callees):
        area, method = name.split(".")
        body = one_of_three([f"{names[callee]}(s)" for callee in below]) if below else leaf()
        text.append(
            f"static partial class {area} {{ [MethodImpl(MethodImplOptions.NoInlining)]"
            f" public static ulong {method}(ulong s) {{ ulong r = s = s {STEP};"
            f" for (int n = {loop_count(dice, 2)}; n > 0; n--) r ^= r >> 7;"
            f" {body} return r; }} }}\n"
        )
    return f"""{"".join(text)}static class Program {{
    public static object Keep;
    static void Worker(ulong x, int requests) {{
        while (requests-- > 0) {{
            x = x {STEP};
            double request = Math.Pow({requests}, (x >> 11) / 9007199254740992.0);
            {names[0]}((ulong)request * 0x9e3779b97f4a7c15);
        }}
    }}
    static void Main(string[] args) {{
        int requests = int.Parse(args[0]);
        var other = new Thread(() => Worker(2, requests));
        other.Start();
        Worker(1, requests);
        other.Join();
    }}
}}
"""


# The argument is the number of objects to keep: a fifth of each kind, some of them shared.
CSHARP_HOARDER = """
class Customer { public Order Newest; }
class Order { public Order Older; public Customer Customer; public Line Line; public byte[] Note; }
class Line { public string Product; public Line Alike; }
static class Program {
    static Customer[] customers;
    static void Main(string[] args) {
        int orders = int.Parse(args[0]) / 5;
        var dice = new System.Random(1);
        customers = new Customer[orders];
        for (int i = 0; i < orders; i++) {
            customers[i] = new Customer();
            var buyer = customers[dice.Next(i + 1)];
            var other = customers[dice.Next(i + 1)].Newest;
            buyer.Newest = new Order {
                Older = buyer.Newest, Customer = buyer, Note = new byte[i % 40],
                Line = new Line { Product = i.ToString(), Alike = other?.Line } };
        }
    }
}
"""


CPP_REGEX_USER = """#include <regex>
#include <string>

std::string swap_words(const std::string &text)
{
    return std::regex_replace(text, std::regex("(\\\\w+) (\\\\w+)"), "$2 $1");
}

bool is_number(const std::wstring &text)
{
    return std::regex_match(text, std::wregex(L"[0-9]+"));
}
"""


def csharp_queries(classes: int) -> str:
    """Work for the C# compiler, which is the program that is profiled."""
    query = "numbers.Where(n => n % {0} == 0).Select(n => n * {0}).OrderBy(n => -n).Sum()"
    return "using System.Linq;\n" + "".join(
        f"public class Query{n} {{ public int Run(int[] numbers) => {query.format(n + 2)}; }}\n"
        for n in range(classes)
    )
