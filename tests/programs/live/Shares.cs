// Shares ROUNDS: the same work, in shares of 40, 30, 20 and 10, in four kinds of method. The marked
// line takes nearly all the time of each. With no argument, it prints a stack trace.
using System;
using System.Collections.Generic;
using System.Threading.Tasks;

class Shares
{
    const int Unit = 100000;
    static double total;

    static void Plain(int steps)
    {
        double sum = 0;
        for (int i = 1; i < steps / 100; i++)
            sum += i;
        for (int i = 1; i < steps; i++) sum = 1 / (1 / (1 / (sum + i) + 3) + 3); // hot
        total += sum;
    }

    static async Task Later(int steps)
    {
        await Task.FromResult(0);
        double sum = 0;
        for (int i = 1; i < steps; i++) sum = 1 / (1 / (1 / (sum + i) + 3) + 3); // hot
        total += sum;
    }

    static IEnumerable<double> Items(int steps)
    {
        yield return 0;
        double sum = 0;
        for (int i = 1; i < steps; i++) sum = 1 / (1 / (1 / (sum + i) + 3) + 3); // hot
        yield return sum;
    }

    static void Main(string[] arguments)
    {
        Action<int> inner = steps => {
            double sum = 0;
            for (int i = 1; i < steps; i++) sum = 1 / (1 / (1 / (sum + i) + 3) + 3); // hot
            total += sum;
        };
        try {
            for (int round = int.Parse(arguments[0]); round > 0; round--) {
                Plain(4 * Unit);
                Later(3 * Unit).Wait();
                foreach (double item in Items(2 * Unit))
                    total += item;
                inner(Unit);
            }
        } catch (IndexOutOfRangeException error) {
            Console.WriteLine(error);
        }
    }
}
