// Spends 60%, 30% and 10% of its CPU time in three functions, by the clock.
let sink = 1;

function price(x) { for (let i = 1; i < 200000; i++) x = (x * 31 + i) % 1000003; return x; } // the hot line

class Parser {
    parse(x) {
        for (let i = 1; i < 200000; i++) x = (x * 37 + i) % 1000033;
        return x;
    }
}

function render(x) {
    for (let i = 0; i < 500; i++) x += JSON.stringify({x, i, list: [i / 3, "abc"]}).length;
    return x % 1000;
}

function cpuTime() {
    const {user, system} = process.cpuUsage();
    return (user + system) / 1000;
}

const parser = new Parser();
const start = cpuTime();
while (cpuTime() < start + 600) sink = price(sink);
while (cpuTime() < start + 900) sink = parser.parse(sink);
while (cpuTime() < start + 1000) sink = render(sink);
