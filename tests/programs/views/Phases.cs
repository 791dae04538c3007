// Calls Early until the file that its argument names exists, then Late until it is gone again.
using System.IO;
using System.Runtime.CompilerServices;

static class Phases
{
    static long sink;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Early()
    {
        for (int i = 0; i < 2000000; i++)
            sink += i;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Late()
    {
        for (int i = 0; i < 2000000; i++)
            sink -= i;
    }

    static void Main(string[] arguments)
    {
        while (!File.Exists(arguments[0]))
            Early();
        while (File.Exists(arguments[0]))
            Late();
    }
}
