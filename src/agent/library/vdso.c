#include "agent/library/vdso.h"

#include <elf.h>
#include <string.h>
#include <sys/auxv.h>

#include "agent/library/agent.h"

#if defined(__x86_64__)
#define CLOCK_FUNCTION "__vdso_clock_gettime"
#else
#define CLOCK_FUNCTION "__kernel_clock_gettime"
#endif

typedef int clock_function(clockid_t clock, struct timespec *time);

static clock_function *get_time;

/* The whole file is mapped, with its section headers, and has one segment. */
void vdso_find(void)
{
    const uintptr_t image = getauxval(AT_SYSINFO_EHDR);
    if (!image)
        return;
    const Elf64_Ehdr *header = (const void *)image;
    const Elf64_Shdr *sections = (const void *)(image + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        if (table->sh_type != SHT_DYNSYM)
            continue;
        const Elf64_Sym *symbols = (const void *)(image + table->sh_offset);
        const char *names = (const char *)(image + sections[table->sh_link].sh_offset);
        const uintptr_t bias = image + table->sh_offset - table->sh_addr;
        for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++)
            if (strcmp(names + symbols[i].st_name, CLOCK_FUNCTION) == 0)
                get_time = (clock_function *)(bias + symbols[i].st_value);
    }
}

uint64_t vdso_tick_time(void)
{
    struct timespec time = {0};
    if (!get_time)
        return read_clock(CLOCK_MONOTONIC_COARSE);
    get_time(CLOCK_MONOTONIC_COARSE, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

uint64_t vdso_exact_time(void)
{
    struct timespec time = {0};
    /* With some clocks the vDSO makes a system call. */
    if (!get_time || agent.is_counter_forbidden || !agent_may_call_at_once())
        return vdso_tick_time();
    get_time(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}
