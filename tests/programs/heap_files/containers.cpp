// As many small allocations as the argument says, through std::map and std::string.
#include <cstdlib>
#include <map>
#include <string>

static std::map<unsigned, std::string> names;

__attribute__((noinline)) static void rename(unsigned key, unsigned round)
{
    names.erase(key);
    names.emplace(key, std::string(20 + round % 64, 'x'));
}

int main(int, char **argv)
{
    unsigned key = 1;
    for (unsigned round = 0, rounds = strtoul(argv[1], nullptr, 10) / 2; round < rounds; round++)
        rename((key = key * 1664525 + 1013904223) >> 21, round);
}
