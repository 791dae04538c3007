#include "load/massif/libc_frames.h"

#include <string.h>

#include "base/array.h"
#include "base/system.h"
#include "base/text.h"

/* Valgrind maps shared libraries from here up, and executables below. */
enum { FIRST_LIBRARY_ADDRESS = 0x4000000, LIBC_CODE_BYTES = 0x180000 };

// clang-format off
/* Parts of names. */
static const char *const libc_marks[] = {
    "@GLIBC_", "_IO_", "__GI_", "__libc_", "_nl_", "_nss_", "__tz", "__gconv", "printf_internal",
    "printf_chk", "scanf_internal", "__isoc99_", "__isoc23_", "__fopen_internal", "__alloc_dir", NULL};
/* Those that allocate, or lead to it. */
static const char *const libc_functions[] = {
    "strdup", "strndup", "wcsdup", "asprintf", "vasprintf", "printf", "fprintf", "vprintf", "vfprintf",
    "sprintf", "snprintf", "vsnprintf", "puts", "putchar", "putc", "fputs", "fputc", "fwrite", "perror",
    "fread", "fgets", "fgetc", "getc", "getchar", "getline", "getdelim", "scanf", "fscanf", "ungetc",
    "fopen", "fopen64", "fdopen", "freopen", "popen", "tmpfile", "fmemopen", "open_memstream", "fseek",
    "setvbuf", "__overflow", "__underflow", "__uflow", "opendir", "fdopendir", "scandir", "glob",
    "realpath", "getcwd", "setenv", "putenv", "setlocale", "newlocale", "iconv_open", "bindtextdomain",
    "textdomain", "localtime", "localtime_r", "gmtime", "ctime", "mktime", "strftime", "tzset",
    "strerror", "getpwnam", "getpwuid", "getgrnam", "getgrgid", "getaddrinfo", "gethostbyname",
    "regcomp", "regexec", "qsort", "qsort_r", "tsearch", "hcreate", "reallocarray", "dlopen",
    "pthread_create", "allocate_stack", "allocate_dtv", "__cxa_atexit", "__new_exitfn", NULL};
/* Parts of the names of those that call the program back. */
static const char *const callers_back[] = {
    "sort", "tsearch", "scandir", "glob", "start", "clone", "once", "exit", "init", "cookie", NULL};
// clang-format on

bool is_runtime_file(const char *path)
{
    static const char *const starts[] = {"hashtable.h",     "new_allocator.h",    "alloc_traits.h",
                                         "allocated_ptr.h", "allocator.h",        "stl_",
                                         "basic_string.",   "vector.tcc",         "deque.tcc",
                                         "list.tcc",        "hashtable_policy.h", "unordered_map.h",
                                         "unordered_set.h", "shared_ptr",         "unique_ptr.h",
                                         "std_function.h",  "std_thread.h",       "dl-"};
    for (size_t i = 0; path && i < COUNT_OF(starts); i++)
        if (starts_with(base_name(path), starts[i]))
            return true;
    return false;
}

static bool holds_any(const char *name, const char *const *parts)
{
    while (*parts && !strstr(name, *parts))
        parts++;
    return *parts;
}

static bool may_be_libc(struct massif_place place)
{
    return place.file && place.address >= FIRST_LIBRARY_ADDRESS;
}

bool is_libc_function(struct massif_place place)
{
    if (!may_be_libc(place))
        return false;
    const char *const *function = libc_functions;
    while (*function && strcmp(place.name, *function) != 0)
        function++;
    return *function ||
           ((*place.name == '_' || strchr(place.name, '@')) && holds_any(place.name, libc_marks));
}

bool stays_in_libc(struct massif_place caller, struct massif_place callee)
{
    return may_be_libc(callee) && !holds_any(caller.name, callers_back) &&
           MAXIMUM(caller.address, callee.address) - MINIMUM(caller.address, callee.address) <
               LIBC_CODE_BYTES;
}
