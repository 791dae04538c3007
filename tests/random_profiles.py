"""Profiles made from a random.Random: with stacks, threads and times, or with arcs alone."""

from collections import Counter

from planted import Arcs

NAMES = [
    "main",
    "solve",
    "app::Grid::at(int) const",
    "app::Grid::fill()",
    "app::io::read<std::pair<int, char>>(char const*)",
    "std::vector<int, std::allocator<int> >::push_back(int const&)",
    "org.shop.Cart.add",
    "net/http.(*Server).Serve",
    "malloc",
    "計算_é",
    "long_" * 40,
    "[unknown]",
]
MODULES = ["/srv/app", "/srv/app", "/usr/lib/libc.so.6", "/srv/libgrid.so", "[kernel.kallsyms]"]


def random_stacks(random):
    """Outermost first, with shared beginnings and recursion."""
    stacks = [[random.choice(NAMES)] for _ in range(random.randint(1, 3))]
    for _ in range(random.randint(1, 40)):
        parent = random.choice(stacks)
        stacks.append(parent + random.choices(NAMES, k=random.randint(1, 3)))
    return stacks


def perf_script(random):
    """The text, and the self cost of each name in cycles."""
    stacks, costs = random_stacks(random), Counter()
    homes = {name: random.sample(MODULES, random.choice([1, 1, 2])) for name in NAMES}
    threads = [
        f"{random.choice(['app', 'pool'])} {100 + n // 3 * 3}/{100 + n}"
        for n in range(random.randint(1, 7))
    ]
    time, step, blocks = 50.0, random.choice([0.0001, 0.01, 7]), []
    for _ in range(random.randint(2, 300)):
        stack, period = random.choice(stacks), random.randint(1, 10**6)
        time += step * random.choice([0, 1, 1, 1, 20])
        costs[stack[-1]] += period
        frames = "".join(f"\t 1000 {name} ({random.choice(homes[name])})\n" for name in stack[::-1])
        blocks.append(f"{random.choice(threads)} {time:.6f}: {period} cycles:\n{frames}\n")
    return "".join(blocks), costs


def gmon(random):
    """The file, whose calls have cycles; its symbols; and each name's self cost in seconds."""
    names = [f"step{n}" for n in range(random.randint(2, 12))]
    samples = {name: random.choice([0, 1, random.randint(1, 500)]) for name in names}
    samples[names[0]] += 1
    calls = {
        " ".join(random.choices(names, k=2)): random.randint(1, 1000)
        for _ in range(random.randint(1, 25))
    }
    arcs = Arcs(*names)
    return arcs.gmon(samples, calls), arcs.symbols(), {n: c / 100 for n, c in samples.items()}
