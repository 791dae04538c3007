// Keeps 300 orders in one static field, 200 in a property and 100 in a struct. Throws 30 exceptions
// of one type and 12 of another.
using System;
using System.Collections.Generic;

class Order { }

class Refused : Exception { }

struct Shelf
{
    public long Count;
    public Order[] Orders;
}

class Keeps
{
    static int count;
    public static string nothing = null;
    public static Order[] open;
    static Order[] Closed { get; set; }
    static Shelf shelf;

    static Order[] Make(int size)
    {
        var orders = new Order[size];
        for (int i = 0; i < size; i++)
            orders[i] = new Order();
        return orders;
    }

    static IEnumerable<int> Numbers()
    {
        for (int i = 0; i < 42; i++)
            yield return i;
    }

    static void Main()
    {
        open = Make(300);
        Closed = Make(200);
        shelf.Orders = Make(100);
        foreach (int number in Numbers()) {
            try {
                if (number < 30)
                    throw new Refused();
                count += nothing.Length;
            } catch (Exception) {
                count++;
            }
        }
        GC.Collect();
    }
}
