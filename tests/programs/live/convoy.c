/* Three readers share one connection to SQLite with a thread that now and then runs a long query.
 * A pool has nothing to do. */
#include <pthread.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static sqlite3 *database;
static _Atomic bool is_done;

static void *read_rows(void *unused)
{
    sqlite3_stmt *query;
    sqlite3_prepare_v2(database, "select v from t where k = abs(random()) % 100000", -1, &query,
                       NULL);
    for (; !is_done; usleep(1000)) {
        sqlite3_step(query);
        sqlite3_reset(query);
    }
    return unused;
}

static void *await_work(void *unused)
{
    pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&own);
    while (!is_done)
        pthread_cond_timedwait(&never, &own, &(struct timespec){.tv_sec = time(NULL) + 1});
    return unused;
}

static APART void summarise(void)
{
    if (sqlite3_exec(database, "select count(distinct v) from t", NULL, NULL, NULL))
        _exit(1);
}

int main(void)
{
    sqlite3_open_v2(":memory:", &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_FULLMUTEX, NULL);
    sqlite3_exec(database,
                 "create table t(k integer primary key, v);"
                 "with recursive c(x) as (select 1 union all select x + 1 from c where x < 100000)"
                 "insert into t select x, hex(randomblob(8)) from c",
                 NULL, NULL, NULL);
    pthread_t thread;
    for (int i = 0; i < 7; i++)
        pthread_create(&thread, NULL, i < 3 ? read_rows : await_work, NULL);
    for (int i = 0; i < 8; i++) {
        usleep(200000);
        summarise();
    }
    _exit(0);
}
