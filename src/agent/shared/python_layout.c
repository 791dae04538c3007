#include "agent/shared/python_layout.h"

#include <stddef.h>

// clang-format off
static const struct python_layout layouts[] = {
    {.minor = 9, .first_interpreter = 32, .next_interpreter = 0, .first_thread = 8, .modules = 856,
     .gil = 352, .next_thread = 8, .thread_id = 176, .thread_frame = 24, .frame_previous = 24,
     .frame_code = 32, .frame_instruction = 104, .code_file = 104, .code_name = 112,
     .code_lines = 120, .code_first_line = 40, .ascii_data = 48, .unicode_data = 72,
     .keys_count = 32, .keys_indices = 40},
    {.minor = 10, .first_interpreter = 32, .next_interpreter = 0, .first_thread = 8, .modules = 856,
     .gil = 352, .next_thread = 8, .thread_id = 176, .thread_frame = 24, .frame_previous = 24,
     .frame_code = 32, .frame_instruction = 96, .code_file = 104, .code_name = 112,
     .code_lines = 120, .code_first_line = 40, .ascii_data = 48, .unicode_data = 72,
     .keys_count = 32, .keys_indices = 40},
    {.minor = 11, .first_interpreter = 40, .next_interpreter = 0, .first_thread = 16,
     .modules = 888, .gil = 360, .next_thread = 8, .thread_id = 152, .thread_native_id = 160,
     .thread_frame = 56, .cframe_frame = 8, .cframe_previous = 16, .frame_previous = 48,
     .frame_code = 32, .frame_instruction = 56, .frame_owner = 69, .frame_is_entry = 68,
     .code_file = 112, .code_name = 128, .code_lines = 136, .code_first_line = 72,
     .code_instructions = 184, .code_first_traceable = 168, .ascii_data = 48, .unicode_data = 72,
     .keys_count = 24, .keys_indices = 32, .type_keys = 872},
    {.minor = 12, .first_interpreter = 40, .next_interpreter = 0, .first_thread = 72,
     .modules = 944, .gil = 384, .next_thread = 8, .thread_id = 136, .thread_native_id = 144,
     .thread_frame = 56, .cframe_frame = 0, .cframe_previous = 8, .frame_previous = 8,
     .frame_code = 0, .frame_instruction = 56, .frame_owner = 70, .code_file = 112,
     .code_name = 128, .code_lines = 136, .code_first_line = 68, .code_instructions = 192,
     .code_first_traceable = 176, .code_version = 92, .ascii_data = 40, .unicode_data = 56,
     .keys_count = 24, .keys_indices = 32, .type_keys = 880},
    {.minor = 13, .first_interpreter = 40, .next_interpreter = 64, .first_thread = 72,
     .modules = 88, .gil = 16, .next_thread = 8, .thread_id = 152, .thread_native_id = 160,
     .thread_frame = 72, .frame_previous = 8, .frame_code = 0, .frame_instruction = 56,
     .frame_owner = 70, .code_file = 112, .code_name = 128, .code_lines = 136,
     .code_first_line = 68, .code_instructions = 200, .code_first_traceable = 184,
     .code_version = 92, .ascii_data = 40, .unicode_data = 56, .keys_count = 24, .keys_indices = 32,
     .type_keys = 880},
    {.minor = 14, .first_interpreter = 40, .next_interpreter = 64, .first_thread = 72,
     .modules = 96, .gil = 16, .next_thread = 8, .thread_id = 152, .thread_native_id = 160,
     .thread_frame = 72, .frame_previous = 8, .frame_code = 0, .frame_instruction = 56,
     .frame_owner = 74, .code_file = 112, .code_name = 128, .code_lines = 136,
     .code_first_line = 68, .code_instructions = 208, .code_first_traceable = 192,
     .code_version = 92, .ascii_data = 40, .unicode_data = 56, .keys_count = 24, .keys_indices = 32,
     .type_keys = 880},
};
// clang-format on

unsigned python_minor_version(struct python_build build)
{
    if (build.version)
        return build.version >> 16 & 0xff;
    return build.has_3_10_symbol ? 10 : build.has_3_9_symbol ? 9 : 0;
}

const struct python_layout *python_layout_of(struct python_build build)
{
    /* The structures still change during the alphas and betas. */
    enum { LEVEL_BITS = 0xf0, RELEASE_CANDIDATE = 0xc0 };
    const unsigned minor = python_minor_version(build);
    if (build.is_free_threaded || (build.traces_references && minor < 13) ||
        (build.version &&
         (build.version >> 24 != 3 || (build.version & LEVEL_BITS) < RELEASE_CANDIDATE)))
        return NULL;
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].minor == minor)
            return &layouts[i];
    return NULL;
}
