/* Rank 0 works for 0.1 s. The others work for 0.6 s and sleep for 0.3 s. Then they meet. It
 * declares what it uses of MPICH, so that it can be linted where that is not installed. */
#include <time.h>
#include <unistd.h>

enum { MPI_COMM_WORLD = 0x44000000 };
int MPI_Init(int *argc, char ***argv);
int MPI_Comm_rank(int communicator, int *rank);
int MPI_Barrier(int communicator);
int MPI_Finalize(void);

static double used(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int count, char **words)
{
    int rank;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (const double end = used() + (rank ? 0.6 : 0.1); used() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
    if (rank)
        usleep(300000);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
