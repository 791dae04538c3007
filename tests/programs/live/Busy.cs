// Calls Work as often as the argument says. Each call takes about 10 ms and allocates one Crumb.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;

class Crumb
{
    public long Value;
}

class Busy
{
    static Crumb kept;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Work()
    {
        kept = new Crumb();
        long end = Stopwatch.GetTimestamp() + Stopwatch.Frequency / 100;
        while (Stopwatch.GetTimestamp() < end)
            for (int i = 0; i < 500000; i++)
                kept.Value += i;
    }

    static void Main(string[] arguments)
    {
        for (int i = int.Parse(arguments[0]); i > 0; i--)
            Work();
    }
}
