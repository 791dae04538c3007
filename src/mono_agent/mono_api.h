/* mono_api.h - what the library calls in Mono. Each is null elsewhere, and the profiler's are
 * null before Mono 5.6. */
#ifndef PROFTUI_MONO_AGENT_MONO_API_H
#define PROFTUI_MONO_AGENT_MONO_API_H

#include <stddef.h>
#include <stdint.h>

#define FROM_MONO extern __attribute__((weak, visibility("default")))

typedef struct MonoClass MonoClass;
typedef struct MonoClassField MonoClassField;
typedef struct MonoImage MonoImage;
typedef struct MonoJitInfo MonoJitInfo;
typedef struct MonoMethod MonoMethod;
typedef struct MonoObject MonoObject;
typedef struct MonoProfilerHandle MonoProfilerHandle;
typedef struct MonoVTable MonoVTable;

FROM_MONO void mono_profiler_load(const char *options);
FROM_MONO MonoProfilerHandle *mono_profiler_create(void *state);
FROM_MONO void mono_profiler_set_jit_done_callback(MonoProfilerHandle *handle,
                                                   void (*callback)(void *, MonoMethod *,
                                                                    MonoJitInfo *));
FROM_MONO void mono_profiler_set_exception_throw_callback(MonoProfilerHandle *handle,
                                                          void (*callback)(void *, MonoObject *));
FROM_MONO void mono_profiler_set_vtable_loaded_callback(MonoProfilerHandle *handle,
                                                        void (*callback)(void *, MonoVTable *));
FROM_MONO int mono_runtime_is_shutting_down(void);
FROM_MONO void mono_free(void *memory);

FROM_MONO void *mono_jit_info_get_code_start(MonoJitInfo *info);
FROM_MONO int mono_jit_info_get_code_size(MonoJitInfo *info);
FROM_MONO MonoMethod *mono_jit_info_get_method(MonoJitInfo *info);
FROM_MONO char *mono_method_full_name(MonoMethod *method, int with_signature);
FROM_MONO uint32_t mono_method_get_token(MonoMethod *method);
FROM_MONO MonoClass *mono_method_get_class(MonoMethod *method);
FROM_MONO MonoImage *mono_class_get_image(MonoClass *type);
FROM_MONO const char *mono_image_get_filename(MonoImage *image);
FROM_MONO const char *mono_image_get_name(MonoImage *image);
FROM_MONO const char *mono_image_get_guid(MonoImage *image);

FROM_MONO MonoVTable *mono_object_get_vtable(MonoObject *object);
FROM_MONO MonoClass *mono_vtable_class(MonoVTable *vtable);
FROM_MONO void *mono_vtable_get_static_field_data(MonoVTable *vtable);
FROM_MONO MonoClassField *mono_class_get_fields(MonoClass *type, void **iterator);
FROM_MONO const char *mono_field_get_name(MonoClassField *field);
FROM_MONO uint32_t mono_field_get_flags(MonoClassField *field);
FROM_MONO uint32_t mono_field_get_offset(MonoClassField *field);
FROM_MONO int mono_gc_register_root(char *start, size_t size, void *descriptor, int source,
                                    void *key, const char *name);

#endif
