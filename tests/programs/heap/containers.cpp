// Five million small allocations through std::map and std::string, in a heap that stays small.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

using Index = std::map<std::string, std::string>;

__attribute__((noinline)) static std::string key_of(unsigned number)
{
    return "a key that is too long to be inline " + std::to_string(number);
}

__attribute__((noinline)) static void fill(Index &index, unsigned round)
{
    for (unsigned i = 0; i < 1250; i++)
        index[key_of(i * 7919 + round)].assign(20 + i % 40, 'v');
}

int main(int count, char **arguments)
{
    size_t entries = 0;
    for (unsigned round = 0, rounds = count > 1 ? atoi(arguments[1]) : 1330; round < rounds;
         round++) {
        Index index;
        fill(index, round);
        entries += index.size();
    }
    printf("%zu\n", entries);
}
