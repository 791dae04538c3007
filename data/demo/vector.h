/* vector.h - points, directions and colours. The compiler inlines all of these. */
#ifndef VECTOR_H
#define VECTOR_H

#include <math.h>

struct vector {
    double x, y, z;
};

static inline struct vector add(struct vector a, struct vector b)
{
    return (struct vector){a.x + b.x, a.y + b.y, a.z + b.z};
}

static inline struct vector scale(struct vector v, double factor)
{
    return (struct vector){v.x * factor, v.y * factor, v.z * factor};
}

static inline struct vector mix(struct vector a, struct vector b, double share_of_b)
{
    return add(scale(a, 1 - share_of_b), scale(b, share_of_b));
}

static inline double dot(struct vector a, struct vector b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline struct vector towards(struct vector from, struct vector to)
{
    const struct vector gap = add(to, scale(from, -1));
    return scale(gap, 1 / sqrt(dot(gap, gap)));
}

#endif
