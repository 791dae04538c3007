/* Runs a copy of a function from anonymous memory, and names it in /tmp/perf-PID.map as a JIT
 * would. Prints the path of that map. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "work.h"

extern char __start_template[], __stop_template[];

__attribute__((section("template"), used)) static void spin(void)
{
    for (volatile int i = 0; i < 200000; i = i + 1)
        continue;
}

int main(void)
{
    const size_t size = (size_t)(__stop_template - __start_template);
    char *code =
        mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    if (!map)
        return 1;
    memcpy(code, __start_template, size);
    __builtin___clear_cache(code, code + size);
    fprintf(map, "%p %zx Script:spin (int)\n", (void *)code, size);
    fclose(map);
    puts(path);
    void (*copy)(void);
    memcpy(&copy, &code, sizeof copy);
    while (cpu_milliseconds() < 200)
        copy();
    return 0;
}
