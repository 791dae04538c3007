// Calls of one method, of which a few are slow. It prints each one's length by its own stopwatch.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;

static class Requests
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Fetch(int milliseconds)
    {
        Thread.Sleep(milliseconds);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Handle(int request)
    {
        Fetch(request % 60 == 59 ? request / 2 : 1);
    }

    static void Main()
    {
        var seconds = new double[200];
        for (int request = 0; request < seconds.Length; request++) {
            var watch = Stopwatch.StartNew();
            Handle(request);
            seconds[request] = watch.Elapsed.TotalSeconds;
        }
        foreach (double length in seconds)
            Console.WriteLine(length.ToString("F7"));
    }
}
