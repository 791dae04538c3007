#define SIDE 5
#include "shared.h"

int right(int n);

int main(int count, char **arguments)
{
    return twin(count) + right(count) + (int)strtol(arguments[0], NULL, 10);
}
