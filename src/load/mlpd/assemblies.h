/* assemblies.h - the assembly of a method.
 *
 * The log gives each class's assembly, but only a method's name. So a method is in the assembly of
 * the class that it is named after, unless two assemblies have a class of that name. */
#ifndef PROFTUI_MLPD_ASSEMBLIES_H
#define PROFTUI_MLPD_ASSEMBLIES_H

#include "load/mlpd/decoder.h"
#include "model/profile.h"

/* An id comes back for another image after its domain is unloaded. */
struct logged_image {
    uint64_t time;
    const char *path;
    uint32_t earlier; /* with the same id, or NO_ID */
};

struct logged_class {
    uint64_t key, image, time;
};

/* Start with `profile` set. */
struct logged_assemblies {
    struct profile *profile;
    ARRAY(struct logged_image) images;
    struct idmap latest_image;
    ARRAY(struct logged_class) unplaced;
    struct idmap image_of_class; /* by key */
};

/* Takes in an EVENT_IMAGE or EVENT_CLASS. */
void logged_assemblies_learn(struct logged_assemblies *assemblies, const struct mono_event *event);
/* Before the next function is used. Returns whether any of its answers may have changed. */
bool logged_assemblies_update(struct logged_assemblies *assemblies);
/* NO_MODULE if it is not known. */
module_id logged_assembly_of(struct logged_assemblies *assemblies, const char *method);
void logged_assemblies_free(struct logged_assemblies *assemblies);

#endif
