// Makes up some text, counts its words on two threads, and ranks them: typical C++ to look at.
#include <algorithm>
#include <cstdio>
#include <map>
#include <random>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#define SEPARATE __attribute__((noinline))

using Counts = std::map<std::string, int>;

SEPARATE std::string make_text(unsigned seed)
{
    std::mt19937 chance(seed);
    std::ostringstream text;
    for (int i = 0; i < 1500000; i++)
        text << "w" << chance() % (1 + chance() % 90000) << ' ';
    return text.str();
}

SEPARATE std::vector<std::string> split(const std::string &text)
{
    std::istringstream stream(text);
    std::vector<std::string> words;
    for (std::string word; stream >> word;)
        words.push_back(word);
    return words;
}

SEPARATE Counts count_words(const std::vector<std::string> &words)
{
    Counts counts;
    for (const std::string &word : words)
        counts[word]++;
    return counts;
}

SEPARATE void sort_words(std::vector<std::string> &words)
{
    std::sort(words.begin(), words.end());
}

SEPARATE void build_index(unsigned seed)
{
    std::vector<std::string> words = split(make_text(seed));
    const Counts counts = count_words(words);
    sort_words(words);
    std::printf("%zu words, from %s\n", counts.size(), words.front().c_str());
}

int main()
{
    std::thread other(build_index, 2);
    build_index(1);
    other.join();
}
