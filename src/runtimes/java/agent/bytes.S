/* The built library, as data for proftui: see ../launcher.c. */
    .section .rodata
    .globl java_agent, java_agent_end
java_agent:
    .incbin JAVA_AGENT
java_agent_end:
    .section .note.GNU-stack, "", %progbits
