// Keeps 1,000 receipts until its first collection, and 3,000 from its second on.
using System;

class Receipt
{
    public long Number, Amount, Tax;
}

static class Till
{
    static Receipt[] roll = new Receipt[3000];

    static void Main()
    {
        for (int i = 0; i < roll.Length; i++)
        {
            if (i == 1000)
                GC.Collect();
            roll[i] = new Receipt();
        }
        GC.Collect();
    }
}
