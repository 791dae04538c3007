// One line of its own that spends its time in the standard library, and a plain loop.
#include <cstdio>
#include <ctime>
#include <map>
#include <string>

namespace shop
{
std::map<std::string, long> sums;

inline void add(const std::string &name, long price)
{
    sums[name] += price; // the hot line
}

__attribute__((noinline)) void tally(long rounds)
{
    const std::string name = "a customer of the shop, number ";
    for (long i = 0; i < rounds; i++) {
        std::string key = name;
        key.back() = static_cast<char>(i);
        for (int again = 0; again < 20; again++)
            add(key, i); // the call
    }
}

__attribute__((noinline)) long spin(long rounds)
{
    volatile long sum = 0;
    for (long i = 0; i < rounds; i++)
        sum = sum + i; // the loop
    return sum;
}
} // namespace shop

int main()
{
    long sum = 0;
    while (std::clock() < CLOCKS_PER_SEC / 2)
        shop::tally(1000);
    while (std::clock() < CLOCKS_PER_SEC * 6 / 10)
        sum += shop::spin(1000000 + sum % 2);
    std::printf("%ld\n", sum);
}
