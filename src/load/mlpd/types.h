/* types.h - class and vtable ids as the profile's types.
 *
 * An id is often used before it is defined, in another thread's buffer, and comes back for another
 * class after its domain is unloaded. So each id has a history, and names are bound late. */
#ifndef PROFTUI_MLPD_TYPES_H
#define PROFTUI_MLPD_TYPES_H

#include "load/mlpd/decoder.h"
#include "model/profile.h"

enum type_key { BY_CLASS, BY_VTABLE, TYPE_KEY_COUNT };

/* What an id means from `time` on. */
struct meaning {
    uint64_t time;
    uint32_t earlier; /* or NO_ID */
    type_id type;     /* NO_ID until it is used */
    enum type_key key;
    bool defined;
    const char *name;       /* of a class */
    uint64_t owner, domain; /* of a vtable */
};

/* Start with `profile` and `object_key` set. */
struct types {
    struct profile *profile;
    enum type_key object_key; /* how objects give their type */
    struct idmap latest[TYPE_KEY_COUNT];
    ARRAY(struct meaning) meanings;
    struct idmap unload_of_domain;
    ARRAY(uint64_t) unload_times;
    bool names_changed;
};

type_id types_find(struct types *types, enum type_key key, uint64_t id, uint64_t time);
/* Takes in an EVENT_CLASS, EVENT_VTABLE or EVENT_DOMAIN_UNLOAD. */
void types_learn(struct types *types, const struct mono_event *event);
/* Brings the names in the profile up to date. */
void types_bind_names(struct types *types);
void types_free(struct types *types);

#endif
