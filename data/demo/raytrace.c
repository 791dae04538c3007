/* A small ray tracer, to have something to profile. It draws a spiral of marbles in raytrace.ppm.
 *
 * One line takes a root and divides, where comparing squares would do. The profile shows which. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "vector.h"

/* Keeps a function out of its callers, so that it has a row and a call count of its own. */
#define SEPARATE __attribute__((noinline))

enum { WIDTH = 1280, HEIGHT = 720, SPHERES = 180, LIGHTS = 2, BOUNCES = 4, GLOW_RADIUS = 9 };

struct ray {
    struct vector origin, direction;
};

struct sphere {
    struct vector centre, colour;
    double radius, shine;
};

static const struct vector lights[LIGHTS] = {{-14, 22, -12}, {18, 14, -4}};
static struct sphere spheres[SPHERES];
static struct vector image[HEIGHT][WIDTH];

SEPARATE void build_scene(void)
{
    spheres[0] = (struct sphere){{0, -1000, 0}, {0.85, 0.82, 0.75}, 1000, 0.15};
    spheres[1] = (struct sphere){{0, 1.8, 0}, {0.9, 0.9, 0.95}, 1.8, 0.85};
    for (int i = 2; i < SPHERES; i++) {
        const double angle = i * 2.39996, reach = 0.62 * sqrt(i + 10.0), size = 0.3 + i % 5 * 0.04;
        const struct vector colour = {0.55 + 0.45 * sin(angle), 0.55 + 0.4 * sin(angle + 2),
                                      0.55 + 0.45 * sin(angle + 4)};
        spheres[i] =
            (struct sphere){{reach * cos(angle), size, reach * sin(angle)}, colour, size, 0.3};
    }
}

/* The first sphere that the ray meets, if any, and how far along it. */
SEPARATE const struct sphere *nearest_hit(const struct ray *ray, double *nearest)
{
    const struct sphere *hit = NULL;
    *nearest = INFINITY;
    for (const struct sphere *s = spheres; s < spheres + SPHERES; s++) {
        const double x = s->centre.x - ray->origin.x;
        const double y = s->centre.y - ray->origin.y;
        const double z = s->centre.z - ray->origin.z;
        const double along = x * ray->direction.x + y * ray->direction.y + z * ray->direction.z;
        if (sqrt(x * x + y * y + z * z - along * along) / s->radius > 1)
            continue; /* the ray passes it by */
        const double half_chord_squared =
            s->radius * s->radius + along * along - (x * x + y * y + z * z);
        const double distance = along - sqrt(half_chord_squared);
        if (distance > 1e-6 && distance < *nearest) {
            *nearest = distance;
            hit = s;
        }
    }
    return hit;
}

SEPARATE bool in_shadow(struct vector point, struct vector light)
{
    double distance;
    return nearest_hit(&(struct ray){point, towards(point, light)}, &distance) != NULL;
}

/* Smooth noise between 0 and 1, blended from the corners of a lattice. */
SEPARATE double noise(struct vector point)
{
    const struct vector p = add(point, (struct vector){1e6, 1e6, 1e6});
    const uint32_t x = (uint32_t)p.x, y = (uint32_t)p.y, z = (uint32_t)p.z;
    double sum = 0;
    for (uint32_t corner = 0; corner < 8; corner++) {
        const uint32_t i = corner & 1, j = corner >> 1 & 1, k = corner >> 2;
        uint32_t hash = (x + i) * 73856093U ^ (y + j) * 19349663U ^ (z + k) * 83492791U;
        hash = (hash ^ hash >> 13) * 1274126177U;
        sum +=
            (hash >> 16) / 65535.0 * fabs(p.x - x - !i) * fabs(p.y - y - !j) * fabs(p.z - z - !k);
    }
    return sum;
}

SEPARATE struct vector marble(const struct sphere *sphere, struct vector point)
{
    double swirl = 0;
    for (int octave = 1; octave <= 128; octave *= 2)
        swirl += noise(scale(point, octave)) / octave;
    const double vein = fabs(swirl * 3 - (int)(swirl * 3) - 0.5);
    return scale(sphere->colour, 0.6 + 0.56 * sqrt(vein));
}

SEPARATE struct vector shade(const struct sphere *sphere, struct vector point, struct vector normal)
{
    double brightness = 0.15;
    for (int i = 0; i < LIGHTS; i++) {
        const double facing = dot(normal, towards(point, lights[i]));
        if (facing > 0 && !in_shadow(point, lights[i]))
            brightness += 0.55 * facing;
    }
    return scale(marble(sphere, point), brightness);
}

SEPARATE struct vector trace(const struct ray *ray, int bounces) // NOLINT(misc-no-recursion)
{
    double distance;
    const struct sphere *sphere = nearest_hit(ray, &distance);
    if (!sphere)
        return mix((struct vector){1, 0.9, 0.8}, (struct vector){0.2, 0.4, 0.9},
                   sqrt(fabs(ray->direction.y)));
    const struct vector point = add(ray->origin, scale(ray->direction, distance));
    const struct vector normal = towards(sphere->centre, point);
    const struct vector colour = shade(sphere, point, normal);
    if (!bounces)
        return colour;
    const struct ray mirrored = {
        point, add(ray->direction, scale(normal, -2 * dot(ray->direction, normal)))};
    return mix(colour, trace(&mirrored, bounces - 1), sphere->shine);
}

SEPARATE void render_row(int row)
{
    const struct vector eye = {0, 5.5, -14};
    for (int column = 0; column < WIDTH; column++) {
        const struct vector target = {(column - WIDTH / 2.0) * 15 / WIDTH,
                                      0.6 - (row - HEIGHT / 2.0) * 15 / WIDTH, 0};
        image[row][column] = trace(&(struct ray){eye, towards(eye, target)}, BOUNCES);
    }
}

SEPARATE void render(void)
{
    for (int row = 0; row < HEIGHT; row++)
        render_row(row);
}

/* A pixel with a little of the light around it. */
SEPARATE struct vector glow(int row, int column)
{
    struct vector sum = {0, 0, 0};
    int count = 0;
    for (int y = row - GLOW_RADIUS; y <= row + GLOW_RADIUS; y++)
        for (int x = column - GLOW_RADIUS; x <= column + GLOW_RADIUS; x++)
            if (y >= 0 && y < HEIGHT && x >= 0 && x < WIDTH) {
                sum = add(sum, image[y][x]);
                count++;
            }
    return mix(image[row][column], scale(sum, 1.0 / count), 0.15);
}

static inline int to_byte(double light)
{
    return light >= 1 ? 255 : (int)(255 * sqrt(light));
}

SEPARATE bool write_image(const char *path)
{
    FILE *file = fopen(path, "wb");
    if (!file)
        return false;
    fprintf(file, "P6\n%d %d\n255\n", WIDTH, HEIGHT);
    for (int row = 0; row < HEIGHT; row++)
        for (int column = 0; column < WIDTH; column++) {
            const struct vector pixel = glow(row, column);
            fputc(to_byte(pixel.x), file);
            fputc(to_byte(pixel.y), file);
            fputc(to_byte(pixel.z), file);
        }
    return fclose(file) == 0;
}

int main(void)
{
    build_scene();
    render();
    if (write_image("raytrace.ppm"))
        return 0;
    perror("raytrace.ppm");
    return 1;
}
