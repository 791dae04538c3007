// Each scene's calls, allocations, throws and waits follow from its text. Usage: Known.exe SCENE
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;

class Ticket { public long number, seat; }
class Parcel { public long weight; }
class Refusal : Exception { }

static class Calls
{
    const MethodImplOptions Kept = MethodImplOptions.NoInlining;

    [MethodImpl(Kept)] static int Fib(int n) { return n < 2 ? n : Fib(n - 1) + Fib(n - 2); }
    [MethodImpl(Kept)] static void Leaf() { }
    [MethodImpl(Kept)] static void Left() { for (int i = 0; i < 300; i++) Leaf(); }
    [MethodImpl(Kept)] static void Right() { for (int i = 0; i < 700; i++) Leaf(); }
    [MethodImpl(Kept)] static void Nap(int depth) { if (depth > 1) Nap(depth - 1); else Thread.Sleep(200); }
    [MethodImpl(Kept)] static void Refuse() { throw new Refusal(); }
    [MethodImpl(Kept)] static void Relay() { Refuse(); }
    [MethodImpl(Kept)] static void Recover() { try { Relay(); } catch (Refusal) { Leaf(); } }
    [MethodImpl(Kept)] static void Dive(int depth) { if (depth > 1) Dive(depth - 1); }
    [MethodImpl(Kept)] static void Quit() { Environment.Exit(0); }

    public static void Run()
    {
        Fib(20);
        Left();
        Right();
        Nap(5);
        for (int i = 0; i < 25; i++)
            Recover();
        Dive(300);
        Quit();
    }
}

static class Allocations
{
    public static object kept;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Tickets(int count) { while (count-- > 0) kept = new Ticket(); }
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Parcels(int count) { while (count-- > 0) kept = new Parcel(); }

    // One after another, so that they share a thread id, and each uses types that another loaded.
    public static void Run()
    {
        Parcels(500);
        for (int i = 1; i <= 4; i++) {
            int count = 1000 * i;
            var clerk = new Thread(() => Tickets(count)) { Name = "clerk-" + i };
            clerk.Start();
            clerk.Join();
        }
    }
}

// Each domain allocates its own number of one type, under ids that earlier domains had.
class Tenant : MarshalByRefObject
{
    class Lease<T> { }

    static void Sign<T>(int count) { while (count-- > 0) Allocations.kept = new Lease<T>(); }

    public void Stay(int round)
    {
        if (round % 2 == 0) Sign<Ticket>(100); else Sign<Parcel>(7);
    }

    public static void Run()
    {
        for (int round = 0; round < 6; round++) {
            var domain = AppDomain.CreateDomain("tenant");
            ((Tenant)domain.CreateInstanceAndUnwrap(typeof(Tenant).Assembly.FullName, "Tenant")).Stay(round);
            AppDomain.Unload(domain);
        }
    }
}

static class Waits
{
    static readonly object door = new object();
    public static double sum;

    [MethodImpl(MethodImplOptions.NoInlining)] static void Knock() { lock (door) { } }
    [MethodImpl(MethodImplOptions.NoInlining)] static void Doze() { Thread.Sleep(Timeout.Infinite); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Spin() { for (int i = 0; i < 200000000; i++) sum += i; }

    public static void Lock()
    {
        var visitors = new List<Thread>();
        lock (door) {
            for (int i = 1; i <= 3; i++) {
                var visitor = new Thread(Knock) { Name = "visitor-" + i };
                visitors.Add(visitor);
                visitor.Start();
                while (visitor.ThreadState != ThreadState.WaitSleepJoin)
                    Thread.Sleep(1);
            }
            Thread.Sleep(200);
        }
        foreach (var visitor in visitors)
            visitor.Join();
    }

    public static void Work()
    {
        new Thread(Doze) { Name = "sleeper", IsBackground = true }.Start();
        Spin();
    }
}

class Link { public Link next; public Cargo cargo = new Cargo(); }
class Cargo { public long a, b, c, d; }

static class Leaks
{
    static Link chain;
    static readonly List<Ticket> sold = new List<Ticket>(4096);

    static void Grow()
    {
        for (int i = 0; i < 1000; i++)
            chain = new Link { next = chain };
        for (int i = 0; i < 250; i++)
            sold.Add(new Ticket());
    }

    // The work is done in threads that have ended by the shot, so that no stack refers to it.
    public static void Run()
    {
        for (int shot = 0; shot < 2; shot++) {
            var worker = new Thread(Grow);
            worker.Start();
            worker.Join();
            Thread.Sleep(50);
            GC.Collect();
        }
    }
}

static class Known
{
    static void Main(string[] args)
    {
        switch (args[0]) {
        case "calls": Calls.Run(); break;
        case "allocations": Allocations.Run(); break;
        case "domains": Tenant.Run(); break;
        case "lock": Waits.Lock(); break;
        case "work": Waits.Work(); break;
        case "leaks": Leaks.Run(); break;
        case "hang": Thread.Sleep(Timeout.Infinite); break;
        }
    }
}
