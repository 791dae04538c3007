/* Loads the libraries that it is given. With "deep" they prefer their own libc to any preloaded. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((weak)) void *mallocx(size_t size, int flags);

__attribute__((noinline)) static void hands_over(void (*release)(void *))
{
    void *blocks[50];
    for (int i = 0; i < 50; i++)
        blocks[i] = malloc(100000);
    for (int i = 0; i < 50; i++)
        release(blocks[i]);
}

int main(int count, char **words)
{
    for (int i = 2; i < count; i++) {
        void *library = dlopen(words[i], RTLD_NOW | (strcmp(words[1], "deep") ? 0 : RTLD_DEEPBIND));
        void *release = dlsym(library, "plug_release");
        if (release)
            hands_over(__extension__(void (*)(void *)) release);
        (__extension__(void (*)(void)) dlsym(library, release ? "plug_keep" : "enter"))();
    }
    puts(mallocx || dlsym(RTLD_DEFAULT, "_Znwm") ? "more names" : "no more names");
    return 0;
}
