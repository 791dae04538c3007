/* Holds the agent's walk of the stack against libgcc's, in several kinds of frame. */
#include <execinfo.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/library/heap/code.h"
#include "agent/library/heap/walk.h"

enum { MOST = 100 };

enum announcement code_announce(const struct loaded_object *object, uint64_t generation)
{
    (void)object;
    (void)generation;
    return ANNOUNCED_BEFORE;
}

__attribute__((noinline)) static void compare(void)
{
    uint64_t ours[MOST];
    void *theirs[MOST];
    stack_bounds_find();
    const struct walked_stack stack = walk_stack(registers_here(), ours, MOST);
    const int depth = backtrace(theirs, MOST) - 1;
    const bool is_same = is_on_own_stack((uintptr_t)ours) && stack.ending == STACK_IS_WHOLE &&
                         (int)stack.depth == depth &&
                         memcmp(ours, theirs + 1, depth * sizeof *ours) == 0;
    puts(is_same ? "same" : "different");
}

__attribute__((noinline)) static int large_frame(int size)
{
    _Alignas(128) volatile char fixed[100000], varying[size];
    fixed[0] = varying[0] = 0;
    compare();
    return fixed[0] + varying[0];
}

static int in_libc(const void *left, const void *right)
{
    return large_frame(*(const char *)left + *(const char *)right);
}

static void *in_thread(void *result)
{
    compare();
    return result;
}

int main(void)
{
    pthread_t thread;
    stack_bounds_start();
    compare();
    large_frame(rand() % 100 + 1);
    qsort((char[]){1, 2}, 2, 1, in_libc);
    pthread_create(&thread, NULL, in_thread, NULL);
    return pthread_join(thread, NULL);
}
