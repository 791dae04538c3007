// Two threads each sleep for 0.4 s with one lock held, and the first thread joins them.
using System.Threading;

class Turns
{
    static readonly object turn = new object();

    static void Take()
    {
        lock (turn)
            Thread.Sleep(400);
    }

    static void Main()
    {
        Thread first = new Thread(Take), second = new Thread(Take);
        first.Start();
        second.Start();
        first.Join();
        second.Join();
    }
}
