/* Rank N calls `work` 10 * (N + 1) times. It declares what it uses of MPI, so that it can be linted
 * where MPI is not installed. */
#include <stdlib.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Finalize(void);

static volatile long sink;

void work(void)
{
    for (long i = 0; i < 3000000; i++)
        sink += i;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    const char *rank = getenv("PMI_RANK");
    for (long i = 0; i < 10 * (1 + (rank ? strtol(rank, NULL, 10) : 0)); i++)
        work();
    return MPI_Finalize();
}
