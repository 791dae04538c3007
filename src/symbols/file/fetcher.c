#include "symbols/fetcher.h"

#include <errno.h>
#include <gelf.h>
#include <pthread.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/system.h"
#include "base/thread.h"
#include "symbols/file/file.h"

enum { LONGEST_OUTPUT = 1 << 16, MOST_FAILURES_NAMED = 3 };

struct fetch {
    struct build_id id;
    char *name;
    char *path, *failure;      /* NULL until it has ended */
    struct build_id shared_id; /* a debug file is of no use without its shared part */
    char *shared_path;
};

struct fetcher {
    FILE *log;
    atomic_bool is_stopping;
    pthread_t thread;
    bool has_thread;
    pthread_mutex_t lock; /* of the rest */
    pthread_cond_t changed;
    ARRAY(struct fetch) fetches; /* made in this order */
    uint32_t ended, arrived;
};

/* Sets the path or the failure. */
static void run_find(const struct build_id *id, char **path, char **failure)
{
    char digits[2 * LONGEST_BUILD_ID + 1];
    for (size_t i = 0; i < id->size; i++)
        sprintf(digits + 2 * i, "%02x", id->bytes[i]);
    const char *const arguments[] = {"debuginfod-find", "debuginfo", digits, NULL};
    struct text output = {0}, messages = {0};
    int status = run_program(arguments, LONGEST_OUTPUT, &output, &messages);
    /* The Ctrl-C that ends a command reaches it too, and the report is still to come. */
    if (status < 0 && errno == EINTR)
        status = run_program(arguments, LONGEST_OUTPUT, &output, &messages);
    const char *said = text_string(status ? &messages : &output);
    if (status < 0)
        said = errno == ENOENT ? "it is not installed. Install debuginfod" : strerror(errno);
    *(status ? failure : path) = copy_string_n(said, strcspn(said, "\n"));
    text_free(&output);
    text_free(&messages);
}

/* Of the part that dwz has moved out of this debug file; size 0 if there is none. */
static struct build_id shared_id_of(const char *path)
{
    const int fd = open_regular(path, NULL);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    const Elf_Data *link = elf_rawdata(elf_section_named(elf, ".gnu_debugaltlink"), NULL);
    struct cursor c = {0};
    if (link && link->d_buf)
        c = (struct cursor){.data = link->d_buf, .size = link->d_size};
    cursor_string(&c);
    struct build_id id = {0};
    if (!c.failed)
        id = build_id_of(c.data + c.pos, cursor_left(&c));
    elf_end(elf);
    if (fd >= 0)
        close(fd);
    return id;
}

static void make_fetch(const struct fetcher *fetcher, struct fetch *fetch)
{
    if (fetcher->log) {
        struct text name = {0};
        text_add_clean(&name, fetch->name);
        fprintf(fetcher->log, "proftui: fetching the debug file of %s\n", text_string(&name));
        text_free(&name);
    }
    run_find(&fetch->id, &fetch->path, &fetch->failure);
    if (fetch->path)
        fetch->shared_id = shared_id_of(fetch->path);
    if (fetch->shared_id.size)
        run_find(&fetch->shared_id, &fetch->shared_path, &fetch->failure);
}

static void *fetch_all(void *state)
{
    struct fetcher *fetcher = state;
    cancel_on(&fetcher->is_stopping);
    pthread_mutex_lock(&fetcher->lock);
    while (!is_cancelled()) {
        if (fetcher->ended == fetcher->fetches.count) {
            pthread_cond_wait(&fetcher->changed, &fetcher->lock);
            continue;
        }
        struct fetch fetch = fetcher->fetches.items[fetcher->ended];
        pthread_mutex_unlock(&fetcher->lock);
        make_fetch(fetcher, &fetch);
        pthread_mutex_lock(&fetcher->lock);
        fetcher->fetches.items[fetcher->ended++] = fetch;
        fetcher->arrived += fetch.path != NULL;
        pthread_cond_broadcast(&fetcher->changed);
    }
    pthread_mutex_unlock(&fetcher->lock);
    return NULL;
}

bool fetcher_has_servers(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    return urls && urls[strspn(urls, " ")];
}

struct fetcher *fetcher_new(FILE *log)
{
    struct fetcher *fetcher = allocate(sizeof *fetcher);
    *fetcher = (struct fetcher){
        .log = log, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    return fetcher;
}

void fetcher_free(struct fetcher *fetcher)
{
    if (!fetcher)
        return;
    pthread_mutex_lock(&fetcher->lock);
    atomic_store(&fetcher->is_stopping, true);
    pthread_cond_broadcast(&fetcher->changed);
    pthread_mutex_unlock(&fetcher->lock);
    if (fetcher->has_thread)
        pthread_join(fetcher->thread, NULL);
    ARRAY_EACH (fetch, fetcher->fetches) {
        free(fetch->name);
        free(fetch->path);
        free(fetch->shared_path);
        free(fetch->failure);
    }
    ARRAY_FREE(fetcher->fetches);
    free(fetcher);
}

struct fetch_counts fetcher_counts(struct fetcher *fetcher)
{
    if (!fetcher)
        return (struct fetch_counts){0};
    pthread_mutex_lock(&fetcher->lock);
    const struct fetch_counts counts = {(uint32_t)fetcher->fetches.count, fetcher->ended,
                                        fetcher->arrived};
    pthread_mutex_unlock(&fetcher->lock);
    return counts;
}

bool fetcher_describe_failures(struct fetcher *fetcher, struct text *text)
{
    size_t count = 0;
    const char *failure = NULL;
    pthread_mutex_lock(&fetcher->lock);
    ARRAY_EACH (fetch, fetcher->fetches)
        if (fetch->failure && count++ < MOST_FAILURES_NAMED) {
            text_format(text, "%s%s", failure ? ", " : "No debug file could be fetched for ",
                        fetch->name);
            failure = failure ? failure : fetch->failure;
        }
    pthread_mutex_unlock(&fetcher->lock);
    if (count > MOST_FAILURES_NAMED)
        text_format(text, " and %zu more", count - MOST_FAILURES_NAMED);
    if (count)
        text_format(text, ". debuginfod-find: %s.", failure);
    return count;
}

const char *fetcher_path(struct fetcher *fetcher, const struct build_id *id, const char *name,
                         bool waits)
{
    pthread_mutex_lock(&fetcher->lock);
    size_t at = 0;
    while (at < fetcher->fetches.count && !build_id_equal(id, &fetcher->fetches.items[at].id) &&
           !build_id_equal(id, &fetcher->fetches.items[at].shared_id))
        at++;
    if (at == fetcher->fetches.count) {
        ARRAY_PUSH(fetcher->fetches, (struct fetch){.id = *id, .name = copy_string(name)});
        fetcher->has_thread =
            fetcher->has_thread || thread_start(&fetcher->thread, fetch_all, fetcher) == 0;
        if (!fetcher->has_thread)
            fetcher->fetches.items[fetcher->ended++].failure =
                copy_string("no thread could be started for it");
        pthread_cond_broadcast(&fetcher->changed);
    }
    while (waits && fetcher->ended <= at)
        pthread_cond_wait(&fetcher->changed, &fetcher->lock);
    const struct fetch *fetch = &fetcher->fetches.items[at];
    const char *path = build_id_equal(id, &fetch->id) ? fetch->path : fetch->shared_path;
    pthread_mutex_unlock(&fetcher->lock);
    return path;
}
