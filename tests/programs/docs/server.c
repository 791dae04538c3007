/* What the manual's examples call server. It fills a cache once, and leaks with every request. */
#include <stdlib.h>
#include <unistd.h>

static void *volatile kept;

static void fill_cache(void)
{
    kept = malloc(10000);
}

static void open_session(void)
{
    kept = malloc(1000);
}

int main(void)
{
    fill_cache();
    for (int request = 0; request < 70; request++) {
        open_session();
        usleep(10000);
    }
    return 0;
}
