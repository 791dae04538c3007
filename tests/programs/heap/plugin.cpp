// Built twice, with another NAME and SIZE. Its new comes from a library that its host may lack.
#include <cstdint>
#include <cstdlib>
#include <new>

#ifndef SIZE
#define SIZE 1000
#endif

static void *volatile kept;
static volatile size_t too_much = SIZE_MAX / 2;

struct alignas(256) Aligned {
    char bytes[256];
};

extern "C" __attribute__((noinline)) void NAME()
{
    kept = new char[SIZE];
    delete (long *)(kept = new long);
    delete (Aligned *)(kept = new Aligned);
    delete[](char *)(kept = new (std::nothrow) char[36]);
}

extern "C" void enter()
{
    NAME();
    try {
        kept = new char[too_much];
        abort();
    } catch (const std::bad_alloc &) {
    }
}

int main()
{
    enter();
}
