/* The built libraries, as data for proftui: see src/live/preload/library.c. */
    .section .rodata
    .globl timer_agent, timer_agent_end, heap_agent, heap_agent_end, loading_agent, loading_agent_end
timer_agent:
    .incbin TIMER_AGENT
timer_agent_end:
heap_agent:
    .incbin HEAP_AGENT
heap_agent_end:
loading_agent:
    .incbin LOADING_AGENT
loading_agent_end:
    .section .note.GNU-stack, "", %progbits
