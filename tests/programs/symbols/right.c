#define SIDE 9
#include "../symbols/shared.h"

int right(int n)
{
    return twin(n) + (getenv("RIGHT") != NULL);
}

extern int __right_alias(int n) __attribute__((alias("right")));
extern int right_weak_alias(int n) __attribute__((weak, alias("right")));
