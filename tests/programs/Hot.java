import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Spends about a second of CPU time in two methods that the JIT compiles. */
public class Hot {
    static int inner(int seed) {
        int value = seed;
        for (int i = 0; i < 200000; i++) value = value * 31 + (value >>> 7) + i;
        return value;
    }

    static int outer() {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        int value = 1;
        while (threads.getCurrentThreadCpuTime() < 1000000000L) value = inner(value);
        return value;
    }

    public static void main(String[] args) {
        System.out.println(outer());
    }
}
