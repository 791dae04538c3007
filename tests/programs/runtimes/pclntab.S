/* A pclntab as Go 1.20 and later write it, small enough to fuzz. main.outer is 32 bytes. Its second
 * eight are lib.inner, inlined at line 11. main.leaf is the next 16. */
    .text
text:
    .fill 48, 1, 0x90

    .section .go.buildinfo, "aw"
    .ascii "\377 Go buildinf:"

    .section .gopclntab, "a"
    .balign 8
header:
    .long 0xfffffff1
    .byte 0, 0, 1, 8
    .quad 2, 2, 0
    .quad names - header, units - header, files - header, values - header, functions - header
names:
    .asciz "main.outer"
leaf_name:
    .asciz "main.leaf"
inner_name:
    .asciz "lib.inner"
units:
    .long 0, lib_file - files
files:
    .asciz "/src/main.go"
lib_file:
    .asciz "/src/lib.go"

/* Pairs of a change, doubled or if negative doubled less one, and a length. */
values:
    .byte 0
outer_sp:
    .byte 2, 4, 48, 28, 0
outer_file:
    .byte 2, 8, 2, 8, 1, 16, 0
outer_line:
    .byte 22, 8, 11, 8, 14, 16, 0
outer_inline:
    .byte 0, 8, 2, 8, 1, 16, 0
leaf_zero:
    .byte 2, 16, 0
leaf_line:
    .byte 44, 16, 0

    .balign 8
functions:
    .long 0, outer - functions, 32, leaf - functions, 48
outer:
    .long 0, 0, 0, 0, outer_sp - values, outer_file - values, outer_line - values, 3, 0, 9
    .byte 0, 0, 0, 4
    .long 0, 0, outer_inline - values, -1, -1, -1, 0
leaf:
    .long 32, leaf_name - names, 0, 0, leaf_zero - values, leaf_zero - values, leaf_line - values
    .long 0, 0, 20
    .byte 0, 0, 0, 0
trees:
    .long 0, inner_name - names, 16, 3

    .section .go.module, "aw"
    .balign 8
    .quad header, names
    .fill 18, 8, 0
    .quad text, text + 48, text
    .fill 17, 8, 0
    .quad trees

    .section .note.GNU-stack, "", %progbits
