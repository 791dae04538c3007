// What the manual's examples call app.exe. It keeps more orders at each of six collections.
using System;

class Order
{
    public long Number;
}

static class Shop
{
    static Order[] orders = new Order[600];

    static void Main()
    {
        for (int i = 0; i < orders.Length; i++)
        {
            orders[i] = new Order();
            for (int step = 0; step < 100000; step++) // enough to be sampled
                orders[i].Number += step;
            if (i % 100 == 99)
                GC.Collect();
        }
    }
}
