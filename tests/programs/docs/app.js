// Something for the manual's `node --cpu-prof` to profile. Nearly all its time is on one line.
const kept = [];

function work(rounds) {
  let sum = 0;
  for (let i = 0; i < rounds; i++) {
    sum += Math.sin(i) * Math.cos(sum);
  }
  return sum;
}

function keep() {
  for (let i = 0; i < 200; i++) kept.push(new Array(10000).fill(i));
}

function order() {
  return work(3e6);
}

globalThis.kept = kept;
keep();
order();
setTimeout(order, 100);
