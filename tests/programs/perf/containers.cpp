// Templates, virtual calls, inlining and libraries, to be built without frame pointers.
#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "work.h"

namespace geo
{
struct Shape {
    virtual ~Shape() = default;
    virtual double area(double scale) const = 0;
};

struct Circle : Shape {
    double area(double scale) const override
    {
        return std::pow(scale, 2.5) * std::sin(scale);
    }
};

template <typename Key> NO_INLINE size_t count_distinct(const std::vector<Key> &keys)
{
    std::map<Key, int> seen;
    for (const Key &key : keys)
        seen[key]++;
    return seen.size();
}
} // namespace geo

NO_INLINE double measure(const geo::Shape &shape)
{
    std::vector<double> areas(3000);
    std::vector<std::string> labels(areas.size());
    for (size_t i = 0; i < areas.size(); i++) {
        areas[i] = shape.area(static_cast<double>(i));
        labels[i] = std::to_string(areas[i]);
    }
    std::sort(areas.begin(), areas.end());
    return static_cast<double>(geo::count_distinct(labels) + geo::count_distinct(areas));
}

int main()
{
    double sum = 0;
    while (cpu_milliseconds() < 400)
        sum += measure(geo::Circle());
    return sum > 0 ? 0 : 1;
}
