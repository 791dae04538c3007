/* The built library, as data for proftui: see src/live/mono/agent.c. */
    .section .rodata
    .globl mono_agent, mono_agent_end
mono_agent:
    .incbin MONO_AGENT
mono_agent_end:
    .section .note.GNU-stack, "", %progbits
