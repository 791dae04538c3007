/* A library for traced.c, which calls its function once as it is loaded. */
static volatile long sink;

void plugged(void);
__attribute__((noinline)) void plugged(void)
{
    sink++;
}

__attribute__((constructor)) static void on_loading(void)
{
    plugged();
}
