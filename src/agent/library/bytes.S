/* The built library, as data for proftui: see src/live/preload/library.c. */
    .section .rodata
    .globl agent_bytes, agent_bytes_end
agent_bytes:
    .incbin AGENT_FILE
agent_bytes_end:
    .section .note.GNU-stack, "", %progbits
