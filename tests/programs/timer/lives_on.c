/* Names itself, works until the file `go` is there and a little longer, and then writes to `timers`
 * how many timers it had at first, and has now. */
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "burn.h"

BURNER(work)

static int count_timers(void)
{
    int count = 0;
    FILE *list = fopen("/proc/self/timers", "r");
    for (char line[256]; list && fgets(line, sizeof line, list);)
        count += strncmp(line, "ID:", 3) == 0;
    return list && fclose(list) == 0 ? count : -1;
}

int main(void)
{
    const int at_first = count_timers();
    prctl(PR_SET_NAME, "renamed");
    work(200000);
    FILE *ready = fopen("ready", "w");
    if (!ready || fclose(ready) != 0)
        return 1;
    for (int i = 0; i < 3000 && access("go", F_OK) != 0; i++)
        usleep(10000);
    work(100000);
    FILE *result = fopen("new", "w");
    if (!result)
        return 1;
    fprintf(result, "%d, then %d", at_first, count_timers());
    return fclose(result) || rename("new", "timers");
}
