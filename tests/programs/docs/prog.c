/* What the manual's examples call prog. With an argument it goes on for ever. */
static volatile long sink;

__attribute__((noinline)) void work(void)
{
    for (long i = 0; i < 3000000; i++)
        sink += i;
}

int main(int count, char **arguments)
{
    (void)arguments;
    for (unsigned round = 0; round < 10 || count > 1; round++)
        work();
    return 0;
}
