// Spends 60%, 30% and 10% of its main thread's CPU time in three methods, by the clock. With an
// argument, it prints a line and goes on in the first until its input ends.
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

public class Shares {
    static final ThreadMXBean CLOCK = ManagementFactory.getThreadMXBean();
    static volatile boolean goesOn = true;
    static long sink = 1;

    static long price(long x) {
        for (int i = 1; i < 200000; i++) x = (x * 31 + i) % (i + 7);
        return x;
    }

    static long parse(long x) {
        for (int i = 1; i < 200000; i++) x = (x * 37 + i) % (i + 9);
        return x;
    }

    static long render(long x) {
        for (int i = 1; i < 200000; i++) x = (x * 41 + i) % (i + 11);
        return x;
    }

    static long cpuTime() {
        return CLOCK.getCurrentThreadCpuTime() / 1000000;
    }

    static void serve() throws Exception {
        new Thread(() -> { while (goesOn) sink = price(sink); }).start();
        System.out.println("ready");
        System.in.read();
        goesOn = false;
    }

    public static void main(String[] words) throws Exception {
        if (words.length > 0) {
            serve();
            return;
        }
        long start = cpuTime();
        while (cpuTime() < start + 600) sink = price(sink);
        while (cpuTime() < start + 900) sink = parse(sink);
        while (cpuTime() < start + 1000) sink = render(sink);
    }
}
