// Garbage and survivors of one type, from different methods. Each of ROUNDS rounds keeps 1,000
// items from KeepSome, 300 from KeepOthers on another thread, and one large array, and then collects.
// With a second argument it waits for that file before it exits.
using System;
using System.IO;
using System.Runtime.CompilerServices;
using System.Threading;

class Item
{
    public Item Next;
    public long Value;
}

static class Survivors
{
    static Item kept, keptByOther, recent;
    static byte[][] buffers = new byte[64][];

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void MakeGarbage()
    {
        for (int i = 0; i < 30; i++)
            recent = new Item();
        recent = null;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void KeepSome()
    {
        kept = new Item { Next = kept };
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void KeepOthers()
    {
        for (int i = 0; i < 300; i++)
            keptByOther = new Item { Next = keptByOther };
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static byte[] KeepLarge()
    {
        return new byte[100000];
    }

    static void Main(string[] args)
    {
        for (int round = 0; round < int.Parse(args[0]); round++) {
            var other = new Thread(KeepOthers);
            other.Start();
            for (int i = 0; i < 1000; i++) {
                KeepSome();
                MakeGarbage();
            }
            buffers[round] = KeepLarge();
            other.Join();
            GC.Collect();
        }
        while (args.Length > 1 && !File.Exists(args[1]))
            Thread.Sleep(20);
    }
}
