	.file	"containers.cpp"
	.text
	.section	.text._ZN3geo6CircleD2Ev,"axG",@progbits,_ZN3geo6CircleD5Ev,comdat
	.align 2
	.p2align 4
	.weak	_ZN3geo6CircleD2Ev
	.type	_ZN3geo6CircleD2Ev, @function
_ZN3geo6CircleD2Ev:
.LFB4144:
	.cfi_startproc
	ret
	.cfi_endproc
.LFE4144:
	.size	_ZN3geo6CircleD2Ev, .-_ZN3geo6CircleD2Ev
	.weak	_ZN3geo6CircleD1Ev
	.set	_ZN3geo6CircleD1Ev,_ZN3geo6CircleD2Ev
	.section	.text._ZNK3geo6Circle4areaEd,"axG",@progbits,_ZNK3geo6Circle4areaEd,comdat
	.align 2
	.p2align 4
	.weak	_ZNK3geo6Circle4areaEd
	.type	_ZNK3geo6Circle4areaEd, @function
_ZNK3geo6Circle4areaEd:
.LFB2938:
	.cfi_startproc
	subq	$24, %rsp
	.cfi_def_cfa_offset 32
	movsd	.LC0(%rip), %xmm1
	movsd	%xmm0, 8(%rsp)
	call	pow@PLT
	movsd	8(%rsp), %xmm2
	movsd	%xmm0, (%rsp)
	movapd	%xmm2, %xmm0
	call	sin@PLT
	mulsd	(%rsp), %xmm0
	addq	$24, %rsp
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
.LFE2938:
	.size	_ZNK3geo6Circle4areaEd, .-_ZNK3geo6Circle4areaEd
	.section	.text._ZN3geo6CircleD0Ev,"axG",@progbits,_ZN3geo6CircleD5Ev,comdat
	.align 2
	.p2align 4
	.weak	_ZN3geo6CircleD0Ev
	.type	_ZN3geo6CircleD0Ev, @function
_ZN3geo6CircleD0Ev:
.LFB4146:
	.cfi_startproc
	movl	$8, %esi
	jmp	_ZdlPvm@PLT
	.cfi_endproc
.LFE4146:
	.size	_ZN3geo6CircleD0Ev, .-_ZN3geo6CircleD0Ev
	.text
	.p2align 4
	.type	_ZSt13__adjust_heapIN9__gnu_cxx17__normal_iteratorIPdSt6vectorIdSaIdEEEEldNS0_5__ops15_Iter_less_iterEEvT_T0_SA_T1_T2_.isra.0, @function
_ZSt13__adjust_heapIN9__gnu_cxx17__normal_iteratorIPdSt6vectorIdSaIdEEEEldNS0_5__ops15_Iter_less_iterEEvT_T0_SA_T1_T2_.isra.0:
.LFB4153:
	.cfi_startproc
	leaq	-1(%rdx), %rax
	pushq	%rbx
	.cfi_def_cfa_offset 16
	.cfi_offset 3, -16
	movq	%rdx, %rbx
	movq	%rdi, %rcx
	movq	%rax, %r10
	movq	%rsi, %rdi
	movq	%rdx, %r11
	andl	$1, %ebx
	shrq	$63, %r10
	addq	%rax, %r10
	sarq	%r10
	cmpq	%r10, %rsi
	jl	.L10
	jmp	.L7
	.p2align 4,,10
	.p2align 3
.L16:
	movq	%rdx, %rsi
.L10:
	leaq	1(%rsi), %rax
	leaq	(%rax,%rax), %rdx
	salq	$4, %rax
	leaq	-1(%rdx), %r8
	addq	%rcx, %rax
	leaq	(%rcx,%r8,8), %r9
	movsd	(%rax), %xmm1
	movsd	(%r9), %xmm2
	comisd	%xmm1, %xmm2
	jbe	.L8
	movapd	%xmm2, %xmm1
	movq	%r9, %rax
	movq	%r8, %rdx
.L8:
	movsd	%xmm1, (%rcx,%rsi,8)
	cmpq	%rdx, %r10
	jg	.L16
	testq	%rbx, %rbx
	je	.L15
.L11:
	leaq	-1(%rdx), %r8
	movq	%r8, %rsi
	shrq	$63, %rsi
	addq	%r8, %rsi
	sarq	%rsi
	cmpq	%rdi, %rdx
	jg	.L14
	jmp	.L12
	.p2align 4,,10
	.p2align 3
.L24:
	leaq	-1(%rsi), %rdx
	movsd	%xmm1, (%rax)
	movq	%rdx, %rax
	shrq	$63, %rax
	addq	%rdx, %rax
	movq	%rsi, %rdx
	sarq	%rax
	cmpq	%rsi, %rdi
	jge	.L23
	movq	%rax, %rsi
.L14:
	leaq	(%rcx,%rsi,8), %r8
	leaq	(%rcx,%rdx,8), %rax
	movsd	(%r8), %xmm1
	comisd	%xmm1, %xmm0
	ja	.L24
.L12:
	movsd	%xmm0, (%rax)
	popq	%rbx
	.cfi_remember_state
	.cfi_def_cfa_offset 8
	ret
	.p2align 4,,10
	.p2align 3
.L7:
	.cfi_restore_state
	leaq	(%rcx,%rsi,8), %rax
	testq	%rbx, %rbx
	jne	.L12
	movq	%rdi, %rdx
	.p2align 4,,10
	.p2align 3
.L15:
	subq	$2, %r11
	movq	%r11, %rsi
	shrq	$63, %rsi
	addq	%r11, %rsi
	sarq	%rsi
	cmpq	%rdx, %rsi
	jne	.L11
	leaq	1(%rdx,%rdx), %rdx
	leaq	(%rcx,%rdx,8), %rsi
	movsd	(%rsi), %xmm1
	movsd	%xmm1, (%rax)
	movq	%rsi, %rax
	jmp	.L11
	.p2align 4,,10
	.p2align 3
.L23:
	movq	%r8, %rax
	movsd	%xmm0, (%rax)
	popq	%rbx
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
.LFE4153:
	.size	_ZSt13__adjust_heapIN9__gnu_cxx17__normal_iteratorIPdSt6vectorIdSaIdEEEEldNS0_5__ops15_Iter_less_iterEEvT_T0_SA_T1_T2_.isra.0, .-_ZSt13__adjust_heapIN9__gnu_cxx17__normal_iteratorIPdSt6vectorIdSaIdEEEEldNS0_5__ops15_Iter_less_iterEEvT_T0_SA_T1_T2_.isra.0
	.p2align 4
	.type	_ZSt16__insertion_sortIN9__gnu_cxx17__normal_iteratorIPdSt6vectorIdSaIdEEEENS0_5__ops15_Iter_less_iterEEvT_S9_T0_.isra.0, @function
_ZSt16__insertion_sortIN9__gnu_cxx17__normal_iteratorIPdSt6vectorIdSaIdEEEENS0_5__ops15_Iter_less_iterEEvT_S9_T0_.isra.0:
.LFB4155:
	.cfi_startproc
	cmpq	%rsi, %rdi
	je	.L42
	pushq	%r13
	.cfi_def_cfa_offset 16
	.cfi_offset 13, -16
	movq	%rsi, %r13
	pushq	%r12
	.cfi_def_cfa_offset 24
	.cfi_offset 12, -24
	pushq	%rbp
	.cfi_def_cfa_offset 32
	.cfi_offset 6, -32
	movq	%rdi, %rbp
	pushq	%rbx
	.cfi_def_cfa_offset 40
	.cfi_offset 3, -40
	leaq	8(%rdi), %rbx
	subq	$24, %rsp
	.cfi_def_cfa_offset 64
	cmpq	%rbx, %rsi
	je	.L25
	movl	$8, %r12d
	jmp	.L35
	.p2align 4,,10
	.p2align 3
.L45:
	cmpq	%rbx, %rbp
	je	.L30
	subq	%rbp, %rdx
	leaq	0(%rbp,%r12), %rdi
	movq	%rbp, %rsi
	movsd	%xmm1, 8(%rsp)
	call	memmove@PLT
	movsd	8(%rsp), %xmm1
.L30:
	addq	$8, %rbx
	movsd	%xmm1, 0(%rbp)
	cmpq	%r13, %rbx
	je	.L25
.L35:
	movsd	(%rbx), %xmm1
	movsd	0(%rbp), %xmm0
	movq	%rbx, %rdx
	comisd	%xmm1, %xmm0
	ja	.L45
	movsd	-8(%rbx), %xmm0
	leaq	-8(%rbx), %rax
	comisd	%xmm1, %xmm0
	jbe	.L32
	.p2align 4,,10
	.p2align 3
.L34:
	movsd	%xmm0, 8(%rax)
	movq	%rax, %rdx
	movsd	-8(%rax), %xmm0
	subq	$8, %rax
	comisd	%xmm1, %xmm0
	ja	.L34
.L32:
	addq	$8, %rbx
	movsd	%xmm1, (%rdx)
	cmpq	%r13, %rbx
	jne	.L35
.L25:
	addq	$24, %rsp
	.cfi_def_cfa_offset 40
	popq	%rbx
	.cfi_def_cfa_offset 32
	popq	%rbp
	.cfi_def_cfa_offset 24
	popq	%r12
	.cfi_def_cfa_offset 16
	popq	%r13
	.cfi_def_cfa_offset 8
	ret
.L42:
	.cfi_restore 3
	.cfi_restore 6
	.cfi_restore 12
	.cfi_restore 13
	ret
	.cfi_endproc
.LFE4155:
	.size	_ZSt16__insertion_sortIN9__gnu_cxx17__normal_iteratorIPdSt6vectorIdSaIdEEEENS0_5__ops15_Iter_less_iterEEvT_S9_T0_.isra.0, .-_ZSt16__insertion_sortIN9__gnu_cxx17__normal_iteratorIPdSt6vectorIdSaIdEEEENS0_5__ops15_Iter_less_iterEEvT_S9_T0_.isra.0
	.align 2
	.p2align 4
	.type	_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE12_M_constructIPcEEvT_S7_St20forward_iterator_tag.isra.0, @function
_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE12_M_constructIPcEEvT_S7_St20forward_iterator_tag.isra.0:
.LFB4157:
	.cfi_startproc
	pushq	%r12
	.cfi_def_cfa_offset 16
	.cfi_offset 12, -16
	subq	%rsi, %rdx
	movq	%rsi, %r12
	pushq	%rbp
	.cfi_def_cfa_offset 24
	.cfi_offset 6, -24
	movq	%rdi, %rbp
	pushq	%rbx
	.cfi_def_cfa_offset 32
	.cfi_offset 3, -32
	movq	%rdx, %rbx
	subq	$16, %rsp
	.cfi_def_cfa_offset 48
	movq	%rdx, 8(%rsp)
	cmpq	$15, %rdx
	ja	.L55
	movq	(%rdi), %rdi
	cmpq	$1, %rdx
	jne	.L49
	movzbl	(%rsi), %eax
	movb	%al, (%rdi)
	movq	8(%rsp), %rbx
	movq	0(%rbp), %rdi
.L50:
	movq	%rbx, 8(%rbp)
	movb	$0, (%rdi,%rbx)
	addq	$16, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 32
	popq	%rbx
	.cfi_def_cfa_offset 24
	popq	%rbp
	.cfi_def_cfa_offset 16
	popq	%r12
	.cfi_def_cfa_offset 8
	ret
	.p2align 4,,10
	.p2align 3
.L49:
	.cfi_restore_state
	testq	%rdx, %rdx
	je	.L50
	jmp	.L48
	.p2align 4,,10
	.p2align 3
.L55:
	leaq	8(%rsp), %rsi
	xorl	%edx, %edx
	call	_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9_M_createERmm@PLT
	movq	%rax, 0(%rbp)
	movq	%rax, %rdi
	movq	8(%rsp), %rax
	movq	%rax, 16(%rbp)
.L48:
	movq	%rbx, %rdx
	movq	%r12, %rsi
	call	memcpy@PLT
	movq	8(%rsp), %rbx
	movq	0(%rbp), %rdi
	jmp	.L50
	.cfi_endproc
.LFE4157:
	.size	_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE12_M_constructIPcEEvT_S7_St20forward_iterator_tag.isra.0, .-_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE12_M_constructIPcEEvT_S7_St20forward_iterator_tag.isra.0
	.p2align 4
	.type	_ZSt16__introsort_loopIN9__gnu_cxx17__normal_iteratorIPdSt6vectorIdSaIdEEEElNS0_5__ops15_Iter_less_iterEEvT_S9_T0_T1_.isra.0, @function
_ZSt16__introsort_loopIN9__gnu_cxx17__normal_iteratorIPdSt6vectorIdSaIdEEEElNS0_5__ops15_Iter_less_iterEEvT_S9_T0_T1_.isra.0:
.LFB4158:
	.cfi_startproc
	movq	%rsi, %rax
	movq	%rsi, %rcx
	subq	%rdi, %rax
	cmpq	$128, %rax
	jle	.L115
	pushq	%r13
	.cfi_def_cfa_offset 16
	.cfi_offset 13, -16
	movq	%rdx, %r13
	pushq	%r12
	.cfi_def_cfa_offset 24
	.cfi_offset 12, -24
	movq	%rdi, %r12
	pushq	%rbp
	.cfi_def_cfa_offset 32
	.cfi_offset 6, -32
	pushq	%rbx
	.cfi_def_cfa_offset 40
	.cfi_offset 3, -40
	leaq	8(%rdi), %rbx
	subq	$8, %rsp
	.cfi_def_cfa_offset 48
	testq	%rdx, %rdx
	je	.L116
.L59:
	movupd	(%r12), %xmm0
	sarq	$4, %rax
	subq	$1, %r13
	movsd	-8(%rsi), %xmm3
	leaq	(%r12,%rax,8), %rax
	movapd	%xmm0, %xmm4
	movsd	(%rax), %xmm2
	movapd	%xmm0, %xmm1
	shufpd	$1, %xmm0, %xmm4
	unpckhpd	%xmm0, %xmm0
	comisd	%xmm0, %xmm2
	jbe	.L103
	comisd	%xmm2, %xmm3
	ja	.L107
	comisd	%xmm0, %xmm3
	ja	.L114
.L105:
	movups	%xmm4, (%r12)
	movsd	-8(%rsi), %xmm2
.L69:
	movq	%rsi, %rdx
	movq	%rbx, %rcx
	.p2align 4,,10
	.p2align 3
.L72:
	comisd	%xmm1, %xmm0
	leaq	8(%rcx), %rax
	jbe	.L108
	.p2align 4,,10
	.p2align 3
.L79:
	movq	%rax, %rcx
	movsd	(%rax), %xmm1
	addq	$8, %rax
	comisd	%xmm1, %xmm0
	ja	.L79
.L108:
	comisd	%xmm0, %xmm2
	movq	%rcx, %rbp
	leaq	-16(%rdx), %rax
	jbe	.L109
	.p2align 4,,10
	.p2align 3
.L82:
	movq	%rax, %rdx
	movsd	(%rax), %xmm2
	subq	$8, %rax
	comisd	%xmm0, %xmm2
	ja	.L82
	cmpq	%rdx, %rbp
	jnb	.L117
.L84:
	movsd	%xmm2, 0(%rbp)
	leaq	8(%rbp), %rcx
	movsd	-8(%rdx), %xmm2
	movsd	%xmm1, (%rdx)
	movsd	(%r12), %xmm0
	movsd	8(%rbp), %xmm1
	jmp	.L72
.L103:
	comisd	%xmm0, %xmm3
	ja	.L105
	comisd	%xmm2, %xmm3
	jbe	.L107
.L114:
	movsd	%xmm3, (%r12)
	movapd	%xmm1, %xmm2
	movsd	%xmm1, -8(%rsi)
	movsd	(%r12), %xmm0
	movsd	8(%r12), %xmm1
	jmp	.L69
	.p2align 4,,10
	.p2align 3
.L109:
	subq	$8, %rdx
	cmpq	%rdx, %rbp
	jb	.L84
	.p2align 4,,10
	.p2align 3
.L117:
	movq	%r13, %rdx
	movq	%rbp, %rdi
	call	_ZSt16__introsort_loopIN9__gnu_cxx17__normal_iteratorIPdSt6vectorIdSaIdEEEElNS0_5__ops15_Iter_less_iterEEvT_S9_T0_T1_.isra.0
	movq	%rbp, %rax
	subq	%r12, %rax
	cmpq	$128, %rax
	jle	.L56
	testq	%r13, %r13
	je	.L86
	movq	%rbp, %rsi
	jmp	.L59
.L107:
	movsd	%xmm2, (%r12)
	movsd	%xmm1, (%rax)
	movsd	8(%r12), %xmm1
	movsd	(%r12), %xmm0
	movsd	-8(%rsi), %xmm2
	jmp	.L69
.L116:
	movq	%rcx, %rbp
.L86:
	sarq	$3, %rax
	leaq	-2(%rax), %r13
	movq	%rax, %rbx
	sarq	%r13
	jmp	.L61
.L118:
	subq	$1, %r13
.L61:
	movsd	(%r12,%r13,8), %xmm0
	movq	%rbx, %rdx
	movq	%r13, %rsi
	movq	%r12, %rdi
	call	_ZSt13__adjust_heapIN9__gnu_cxx17__normal_iteratorIPdSt6vectorIdSaIdEEEEldNS0_5__ops15_Iter_less_iterEEvT_T0_SA_T1_T2_.isra.0
	testq	%r13, %r13
	jne	.L118
	subq	$8, %rbp
	.p2align 4,,10
	.p2align 3
.L62:
	movq	%rbp, %rbx
	movsd	(%r12), %xmm1
	movsd	0(%rbp), %xmm0
	xorl	%esi, %esi
	subq	%r12, %rbx
	movq	%r12, %rdi
	subq	$8, %rbp
	movq	%rbx, %rdx
	movsd	%xmm1, 8(%rbp)
	sarq	$3, %rdx
	call	_ZSt13__adjust_heapIN9__gnu_cxx17__normal_iteratorIPdSt6vectorIdSaIdEEEEldNS0_5__ops15_Iter_less_iterEEvT_T0_SA_T1_T2_.isra.0
	cmpq	$8, %rbx
	jg	.L62
.L56:
	addq	$8, %rsp
	.cfi_def_cfa_offset 40
	popq	%rbx
	.cfi_def_cfa_offset 32
	popq	%rbp
	.cfi_def_cfa_offset 24
	popq	%r12
	.cfi_def_cfa_offset 16
	popq	%r13
	.cfi_def_cfa_offset 8
	ret
.L115:
	.cfi_restore 3
	.cfi_restore 6
	.cfi_restore 12
	.cfi_restore 13
	ret
	.cfi_endproc
.LFE4158:
	.size	_ZSt16__introsort_loopIN9__gnu_cxx17__normal_iteratorIPdSt6vectorIdSaIdEEEElNS0_5__ops15_Iter_less_iterEEvT_S9_T0_T1_.isra.0, .-_ZSt16__introsort_loopIN9__gnu_cxx17__normal_iteratorIPdSt6vectorIdSaIdEEEElNS0_5__ops15_Iter_less_iterEEvT_S9_T0_T1_.isra.0
	.section	.text._ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE8_M_eraseEPSt13_Rb_tree_nodeIS2_E.isra.0,"axG",@progbits,_ZN3geo14count_distinctIdEEmRKSt6vectorIT_SaIS2_EE,comdat
	.align 2
	.p2align 4
	.type	_ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE8_M_eraseEPSt13_Rb_tree_nodeIS2_E.isra.0, @function
_ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE8_M_eraseEPSt13_Rb_tree_nodeIS2_E.isra.0:
.LFB4165:
	.cfi_startproc
	pushq	%r15
	.cfi_def_cfa_offset 16
	.cfi_offset 15, -16
	pushq	%r14
	.cfi_def_cfa_offset 24
	.cfi_offset 14, -24
	pushq	%r13
	.cfi_def_cfa_offset 32
	.cfi_offset 13, -32
	pushq	%r12
	.cfi_def_cfa_offset 40
	.cfi_offset 12, -40
	pushq	%rbp
	.cfi_def_cfa_offset 48
	.cfi_offset 6, -48
	pushq	%rbx
	.cfi_def_cfa_offset 56
	.cfi_offset 3, -56
	subq	$40, %rsp
	.cfi_def_cfa_offset 96
	movq	%rdi, 16(%rsp)
	testq	%rdi, %rdi
	je	.L119
.L137:
	movq	16(%rsp), %rax
	movq	24(%rax), %rax
	movq	%rax, 8(%rsp)
	testq	%rax, %rax
	je	.L121
.L136:
	movq	8(%rsp), %rax
	movq	24(%rax), %r14
	testq	%r14, %r14
	je	.L122
.L135:
	movq	24(%r14), %r15
	testq	%r15, %r15
	je	.L123
.L134:
	movq	24(%r15), %rbx
	testq	%rbx, %rbx
	je	.L124
.L133:
	movq	24(%rbx), %r12
	testq	%r12, %r12
	je	.L125
.L132:
	movq	24(%r12), %rbp
	testq	%rbp, %rbp
	je	.L126
.L131:
	movq	24(%rbp), %rdx
	testq	%rdx, %rdx
	je	.L127
.L130:
	movq	24(%rdx), %r13
	testq	%r13, %r13
	je	.L128
.L129:
	movq	24(%r13), %rdi
	movq	%rdx, 24(%rsp)
	call	_ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE8_M_eraseEPSt13_Rb_tree_nodeIS2_E.isra.0
	movq	%r13, %rdi
	movq	16(%r13), %r13
	movl	$48, %esi
	call	_ZdlPvm@PLT
	movq	24(%rsp), %rdx
	testq	%r13, %r13
	jne	.L129
.L128:
	movq	16(%rdx), %r13
	movl	$48, %esi
	movq	%rdx, %rdi
	call	_ZdlPvm@PLT
	testq	%r13, %r13
	je	.L127
	movq	%r13, %rdx
	jmp	.L130
.L125:
	movq	16(%rbx), %rbp
	movl	$48, %esi
	movq	%rbx, %rdi
	call	_ZdlPvm@PLT
	testq	%rbp, %rbp
	je	.L124
	movq	%rbp, %rbx
	jmp	.L133
	.p2align 4,,10
	.p2align 3
.L126:
	movq	16(%r12), %rbp
	movl	$48, %esi
	movq	%r12, %rdi
	call	_ZdlPvm@PLT
	testq	%rbp, %rbp
	je	.L125
	movq	%rbp, %r12
	jmp	.L132
.L124:
	movq	16(%r15), %rbx
	movl	$48, %esi
	movq	%r15, %rdi
	call	_ZdlPvm@PLT
	testq	%rbx, %rbx
	je	.L123
	movq	%rbx, %r15
	jmp	.L134
	.p2align 4,,10
	.p2align 3
.L127:
	movq	16(%rbp), %rdx
	movl	$48, %esi
	movq	%rbp, %rdi
	movq	%rdx, 24(%rsp)
	call	_ZdlPvm@PLT
	movq	24(%rsp), %rdx
	testq	%rdx, %rdx
	je	.L126
	movq	%rdx, %rbp
	jmp	.L131
.L123:
	movq	16(%r14), %rbx
	movl	$48, %esi
	movq	%r14, %rdi
	call	_ZdlPvm@PLT
	testq	%rbx, %rbx
	je	.L122
	movq	%rbx, %r14
	jmp	.L135
.L122:
	movq	8(%rsp), %rdi
	movl	$48, %esi
	movq	16(%rdi), %rbx
	call	_ZdlPvm@PLT
	testq	%rbx, %rbx
	je	.L121
	movq	%rbx, 8(%rsp)
	jmp	.L136
.L121:
	movq	16(%rsp), %rdi
	movl	$48, %esi
	movq	16(%rdi), %rbx
	call	_ZdlPvm@PLT
	testq	%rbx, %rbx
	je	.L119
	movq	%rbx, 16(%rsp)
	jmp	.L137
.L119:
	addq	$40, %rsp
	.cfi_def_cfa_offset 56
	popq	%rbx
	.cfi_def_cfa_offset 48
	popq	%rbp
	.cfi_def_cfa_offset 40
	popq	%r12
	.cfi_def_cfa_offset 32
	popq	%r13
	.cfi_def_cfa_offset 24
	popq	%r14
	.cfi_def_cfa_offset 16
	popq	%r15
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
.LFE4165:
	.size	_ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE8_M_eraseEPSt13_Rb_tree_nodeIS2_E.isra.0, .-_ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE8_M_eraseEPSt13_Rb_tree_nodeIS2_E.isra.0
	.section	.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE8_M_eraseEPSt13_Rb_tree_nodeIS8_E.isra.0,"axG",@progbits,_ZN3geo14count_distinctINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEEEmRKSt6vectorIT_SaIS8_EE,comdat
	.align 2
	.p2align 4
	.type	_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE8_M_eraseEPSt13_Rb_tree_nodeIS8_E.isra.0, @function
_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE8_M_eraseEPSt13_Rb_tree_nodeIS8_E.isra.0:
.LFB4167:
	.cfi_startproc
	pushq	%r15
	.cfi_def_cfa_offset 16
	.cfi_offset 15, -16
	pushq	%r14
	.cfi_def_cfa_offset 24
	.cfi_offset 14, -24
	pushq	%r13
	.cfi_def_cfa_offset 32
	.cfi_offset 13, -32
	pushq	%r12
	.cfi_def_cfa_offset 40
	.cfi_offset 12, -40
	pushq	%rbp
	.cfi_def_cfa_offset 48
	.cfi_offset 6, -48
	pushq	%rbx
	.cfi_def_cfa_offset 56
	.cfi_offset 3, -56
	subq	$40, %rsp
	.cfi_def_cfa_offset 96
	movq	%rdi, 16(%rsp)
	testq	%rdi, %rdi
	je	.L175
.L202:
	movq	16(%rsp), %rax
	movq	24(%rax), %rax
	movq	%rax, (%rsp)
	testq	%rax, %rax
	je	.L177
.L200:
	movq	(%rsp), %rax
	movq	24(%rax), %rax
	movq	%rax, 8(%rsp)
	testq	%rax, %rax
	je	.L178
.L198:
	movq	8(%rsp), %rax
	movq	24(%rax), %r15
	testq	%r15, %r15
	je	.L179
.L196:
	movq	24(%r15), %rbx
	testq	%rbx, %rbx
	je	.L180
.L194:
	movq	24(%rbx), %rbp
	testq	%rbp, %rbp
	je	.L181
.L192:
	movq	24(%rbp), %r12
	testq	%r12, %r12
	je	.L182
.L190:
	movq	24(%r12), %r14
	testq	%r14, %r14
	je	.L183
.L188:
	movq	24(%r14), %r13
	testq	%r13, %r13
	je	.L184
.L186:
	movq	24(%r13), %rdi
	call	_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE8_M_eraseEPSt13_Rb_tree_nodeIS8_E.isra.0
	movq	%r13, %rdx
	movq	16(%r13), %r13
	movq	32(%rdx), %rdi
	leaq	48(%rdx), %rcx
	cmpq	%rcx, %rdi
	je	.L185
	movq	48(%rdx), %rax
	movq	%rdx, 24(%rsp)
	leaq	1(%rax), %rsi
	call	_ZdlPvm@PLT
	movq	24(%rsp), %rdx
.L185:
	movl	$72, %esi
	movq	%rdx, %rdi
	call	_ZdlPvm@PLT
	testq	%r13, %r13
	jne	.L186
.L184:
	movq	32(%r14), %rdi
	leaq	48(%r14), %rdx
	movq	16(%r14), %r13
	cmpq	%rdx, %rdi
	je	.L187
	movq	48(%r14), %rax
	leaq	1(%rax), %rsi
	call	_ZdlPvm@PLT
.L187:
	movl	$72, %esi
	movq	%r14, %rdi
	call	_ZdlPvm@PLT
	testq	%r13, %r13
	je	.L183
	movq	%r13, %r14
	jmp	.L188
.L181:
	movq	32(%rbx), %rdi
	leaq	48(%rbx), %rax
	movq	16(%rbx), %rbp
	cmpq	%rax, %rdi
	je	.L193
	movq	48(%rbx), %rax
	leaq	1(%rax), %rsi
	call	_ZdlPvm@PLT
.L193:
	movl	$72, %esi
	movq	%rbx, %rdi
	call	_ZdlPvm@PLT
	testq	%rbp, %rbp
	je	.L180
	movq	%rbp, %rbx
	jmp	.L194
	.p2align 4,,10
	.p2align 3
.L182:
	movq	32(%rbp), %rdi
	leaq	48(%rbp), %rax
	movq	16(%rbp), %r12
	cmpq	%rax, %rdi
	je	.L191
	movq	48(%rbp), %rax
	leaq	1(%rax), %rsi
	call	_ZdlPvm@PLT
.L191:
	movl	$72, %esi
	movq	%rbp, %rdi
	call	_ZdlPvm@PLT
	testq	%r12, %r12
	je	.L181
	movq	%r12, %rbp
	jmp	.L192
.L180:
	movq	32(%r15), %rdi
	leaq	48(%r15), %rax
	movq	16(%r15), %rbx
	cmpq	%rax, %rdi
	je	.L195
	movq	48(%r15), %rax
	leaq	1(%rax), %rsi
	call	_ZdlPvm@PLT
.L195:
	movl	$72, %esi
	movq	%r15, %rdi
	call	_ZdlPvm@PLT
	testq	%rbx, %rbx
	je	.L179
	movq	%rbx, %r15
	jmp	.L196
	.p2align 4,,10
	.p2align 3
.L183:
	movq	32(%r12), %rdi
	leaq	48(%r12), %rax
	movq	16(%r12), %r13
	cmpq	%rax, %rdi
	je	.L189
	movq	48(%r12), %rax
	leaq	1(%rax), %rsi
	call	_ZdlPvm@PLT
.L189:
	movl	$72, %esi
	movq	%r12, %rdi
	call	_ZdlPvm@PLT
	testq	%r13, %r13
	je	.L182
	movq	%r13, %r12
	jmp	.L190
.L179:
	movq	8(%rsp), %rcx
	movq	32(%rcx), %rdi
	leaq	48(%rcx), %rax
	movq	16(%rcx), %rbx
	cmpq	%rax, %rdi
	je	.L197
	movq	48(%rcx), %rax
	leaq	1(%rax), %rsi
	movq	%rax, 24(%rsp)
	call	_ZdlPvm@PLT
.L197:
	movq	8(%rsp), %rdi
	movl	$72, %esi
	call	_ZdlPvm@PLT
	testq	%rbx, %rbx
	je	.L178
	movq	%rbx, 8(%rsp)
	jmp	.L198
.L178:
	movq	(%rsp), %rdx
	movq	32(%rdx), %rdi
	leaq	48(%rdx), %rax
	movq	16(%rdx), %rbx
	cmpq	%rax, %rdi
	je	.L199
	movq	48(%rdx), %rax
	leaq	1(%rax), %rsi
	movq	%rax, 8(%rsp)
	call	_ZdlPvm@PLT
.L199:
	movq	(%rsp), %rdi
	movl	$72, %esi
	call	_ZdlPvm@PLT
	testq	%rbx, %rbx
	je	.L177
	movq	%rbx, (%rsp)
	jmp	.L200
.L175:
	addq	$40, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 56
	popq	%rbx
	.cfi_def_cfa_offset 48
	popq	%rbp
	.cfi_def_cfa_offset 40
	popq	%r12
	.cfi_def_cfa_offset 32
	popq	%r13
	.cfi_def_cfa_offset 24
	popq	%r14
	.cfi_def_cfa_offset 16
	popq	%r15
	.cfi_def_cfa_offset 8
	ret
.L177:
	.cfi_restore_state
	movq	16(%rsp), %rcx
	movq	32(%rcx), %rdi
	leaq	48(%rcx), %rax
	movq	16(%rcx), %rbx
	cmpq	%rax, %rdi
	je	.L201
	movq	48(%rcx), %rax
	leaq	1(%rax), %rsi
	movq	%rax, (%rsp)
	call	_ZdlPvm@PLT
.L201:
	movq	16(%rsp), %rdi
	movl	$72, %esi
	call	_ZdlPvm@PLT
	testq	%rbx, %rbx
	je	.L175
	movq	%rbx, 16(%rsp)
	jmp	.L202
	.cfi_endproc
.LFE4167:
	.size	_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE8_M_eraseEPSt13_Rb_tree_nodeIS8_E.isra.0, .-_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE8_M_eraseEPSt13_Rb_tree_nodeIS8_E.isra.0
	.section	.text._ZN9__gnu_cxx12__to_xstringINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEcEET_PFiPT0_mPKS8_P13__va_list_tagEmSB_z,"axG",@progbits,_ZN9__gnu_cxx12__to_xstringINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEcEET_PFiPT0_mPKS8_P13__va_list_tagEmSB_z,comdat
	.p2align 4
	.weak	_ZN9__gnu_cxx12__to_xstringINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEcEET_PFiPT0_mPKS8_P13__va_list_tagEmSB_z
	.type	_ZN9__gnu_cxx12__to_xstringINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEcEET_PFiPT0_mPKS8_P13__va_list_tagEmSB_z, @function
_ZN9__gnu_cxx12__to_xstringINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEcEET_PFiPT0_mPKS8_P13__va_list_tagEmSB_z:
.LFB3132:
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsi, %r10
	movq	%rdx, %rsi
	movq	%rcx, %rdx
	movq	%rsp, %rbp
	.cfi_def_cfa_register 6
	pushq	%r12
	pushq	%rbx
	.cfi_offset 12, -24
	.cfi_offset 3, -32
	movq	%rdi, %rbx
	subq	$208, %rsp
	movq	%r8, -160(%rbp)
	movq	%r9, -152(%rbp)
	testb	%al, %al
	je	.L242
	movaps	%xmm0, -144(%rbp)
	movaps	%xmm1, -128(%rbp)
	movaps	%xmm2, -112(%rbp)
	movaps	%xmm3, -96(%rbp)
	movaps	%xmm4, -80(%rbp)
	movaps	%xmm5, -64(%rbp)
	movaps	%xmm6, -48(%rbp)
	movaps	%xmm7, -32(%rbp)
.L242:
	leaq	23(%rsi), %rax
	leaq	-216(%rbp), %rcx
	movl	$32, -216(%rbp)
	movl	$48, -212(%rbp)
	andq	$-16, %rax
	subq	%rax, %rsp
	leaq	16(%rbp), %rax
	leaq	15(%rsp), %r12
	movq	%rax, -208(%rbp)
	leaq	-192(%rbp), %rax
	andq	$-16, %r12
	movq	%rax, -200(%rbp)
	movq	%r12, %rdi
	call	*%r10
	leaq	16(%rbx), %rdx
	movq	%r12, %rsi
	movq	%rbx, %rdi
	movq	%rdx, (%rbx)
	movslq	%eax, %rdx
	addq	%r12, %rdx
	call	_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE12_M_constructIPcEEvT_S7_St20forward_iterator_tag.isra.0
	leaq	-16(%rbp), %rsp
	movq	%rbx, %rax
	popq	%rbx
	popq	%r12
	popq	%rbp
	.cfi_def_cfa 7, 8
	ret
	.cfi_endproc
.LFE3132:
	.size	_ZN9__gnu_cxx12__to_xstringINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEcEET_PFiPT0_mPKS8_P13__va_list_tagEmSB_z, .-_ZN9__gnu_cxx12__to_xstringINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEcEET_PFiPT0_mPKS8_P13__va_list_tagEmSB_z
	.section	.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE24_M_get_insert_unique_posERS7_,"axG",@progbits,_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE24_M_get_insert_unique_posERS7_,comdat
	.align 2
	.p2align 4
	.weak	_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE24_M_get_insert_unique_posERS7_
	.type	_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE24_M_get_insert_unique_posERS7_, @function
_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE24_M_get_insert_unique_posERS7_:
.LFB3973:
	.cfi_startproc
	pushq	%r15
	.cfi_def_cfa_offset 16
	.cfi_offset 15, -16
	pushq	%r14
	.cfi_def_cfa_offset 24
	.cfi_offset 14, -24
	pushq	%r13
	.cfi_def_cfa_offset 32
	.cfi_offset 13, -32
	pushq	%r12
	.cfi_def_cfa_offset 40
	.cfi_offset 12, -40
	pushq	%rbp
	.cfi_def_cfa_offset 48
	.cfi_offset 6, -48
	pushq	%rbx
	.cfi_def_cfa_offset 56
	.cfi_offset 3, -56
	subq	$40, %rsp
	.cfi_def_cfa_offset 96
	movq	16(%rdi), %r15
	movq	%rdi, 24(%rsp)
	movq	%rsi, 16(%rsp)
	testq	%r15, %r15
	je	.L271
	movq	16(%rsp), %rax
	movl	$2147483648, %ebp
	movq	(%rax), %rdx
	movq	8(%rax), %r14
	movq	%rdx, 8(%rsp)
	jmp	.L252
	.p2align 4,,10
	.p2align 3
.L250:
	movq	16(%r15), %rax
	movl	$1, %esi
	testq	%rax, %rax
	je	.L272
.L257:
	movq	%rax, %r15
.L252:
	movq	40(%r15), %r12
	movq	32(%r15), %r13
	cmpq	%r12, %r14
	movq	%r12, %rbx
	cmovbe	%r14, %rbx
	testq	%rbx, %rbx
	je	.L247
	movq	8(%rsp), %rdi
	movq	%rbx, %rdx
	movq	%r13, %rsi
	call	memcmp@PLT
	testl	%eax, %eax
	jne	.L248
.L247:
	movq	%r14, %rax
	subq	%r12, %rax
	cmpq	%rbp, %rax
	jge	.L249
	movabsq	$-2147483649, %rcx
	cmpq	%rcx, %rax
	jle	.L250
.L248:
	testl	%eax, %eax
	js	.L250
.L249:
	movq	24(%r15), %rax
	xorl	%esi, %esi
	testq	%rax, %rax
	jne	.L257
.L272:
	movq	%r15, %rbp
	testb	%sil, %sil
	jne	.L246
.L253:
	testq	%rbx, %rbx
	je	.L255
	movq	8(%rsp), %rsi
	movq	%rbx, %rdx
	movq	%r13, %rdi
	call	memcmp@PLT
	testl	%eax, %eax
	je	.L255
.L256:
	xorl	%edx, %edx
	testl	%eax, %eax
	cmovs	%rdx, %r15
	cmovns	%rdx, %rbp
.L254:
	addq	$40, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 56
	movq	%r15, %rax
	popq	%rbx
	.cfi_def_cfa_offset 48
	movq	%rbp, %rdx
	popq	%rbp
	.cfi_def_cfa_offset 40
	popq	%r12
	.cfi_def_cfa_offset 32
	popq	%r13
	.cfi_def_cfa_offset 24
	popq	%r14
	.cfi_def_cfa_offset 16
	popq	%r15
	.cfi_def_cfa_offset 8
	ret
	.p2align 4,,10
	.p2align 3
.L255:
	.cfi_restore_state
	movq	%r12, %rcx
	subq	%r14, %rcx
	cmpq	$2147483647, %rcx
	jg	.L260
	cmpq	$-2147483648, %rcx
	jl	.L261
	movl	%ecx, %eax
	jmp	.L256
	.p2align 4,,10
	.p2align 3
.L271:
	leaq	8(%rdi), %r15
.L246:
	movq	24(%rsp), %rax
	cmpq	%r15, 24(%rax)
	je	.L259
	movq	%r15, %rdi
	movq	%r15, %rbp
	call	_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base@PLT
	movq	16(%rsp), %rdx
	movq	40(%rax), %r12
	movq	32(%rax), %r13
	movq	%rax, %r15
	movq	8(%rdx), %r14
	movq	(%rdx), %rcx
	movq	%r12, %rbx
	cmpq	%r12, %r14
	movq	%rcx, 8(%rsp)
	cmovbe	%r14, %rbx
	jmp	.L253
	.p2align 4,,10
	.p2align 3
.L259:
	movq	%r15, %rbp
	xorl	%r15d, %r15d
	jmp	.L254
	.p2align 4,,10
	.p2align 3
.L260:
	xorl	%ebp, %ebp
	jmp	.L254
.L261:
	xorl	%r15d, %r15d
	jmp	.L254
	.cfi_endproc
.LFE3973:
	.size	_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE24_M_get_insert_unique_posERS7_, .-_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE24_M_get_insert_unique_posERS7_
	.section	.text._ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE29_M_get_insert_hint_unique_posESt23_Rb_tree_const_iteratorIS8_ERS7_,"axG",@progbits,_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE29_M_get_insert_hint_unique_posESt23_Rb_tree_const_iteratorIS8_ERS7_,comdat
	.align 2
	.p2align 4
	.weak	_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE29_M_get_insert_hint_unique_posESt23_Rb_tree_const_iteratorIS8_ERS7_
	.type	_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE29_M_get_insert_hint_unique_posESt23_Rb_tree_const_iteratorIS8_ERS7_, @function
_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE29_M_get_insert_hint_unique_posESt23_Rb_tree_const_iteratorIS8_ERS7_:
.LFB3870:
	.cfi_startproc
	pushq	%r15
	.cfi_def_cfa_offset 16
	.cfi_offset 15, -16
	leaq	8(%rdi), %rax
	pushq	%r14
	.cfi_def_cfa_offset 24
	.cfi_offset 14, -24
	pushq	%r13
	.cfi_def_cfa_offset 32
	.cfi_offset 13, -32
	pushq	%r12
	.cfi_def_cfa_offset 40
	.cfi_offset 12, -40
	movq	%rdx, %r12
	pushq	%rbp
	.cfi_def_cfa_offset 48
	.cfi_offset 6, -48
	movq	%rdi, %rbp
	pushq	%rbx
	.cfi_def_cfa_offset 56
	.cfi_offset 3, -56
	subq	$24, %rsp
	.cfi_def_cfa_offset 80
	cmpq	%rax, %rsi
	je	.L318
	movq	8(%rdx), %r13
	movq	40(%rsi), %r14
	movq	%rsi, %rbx
	movq	(%rdx), %r15
	movq	32(%rsi), %rcx
	cmpq	%r14, %r13
	movq	%r14, %rdx
	cmovbe	%r13, %rdx
	testq	%rdx, %rdx
	je	.L280
	movq	%rcx, %rsi
	movq	%r15, %rdi
	movq	%rdx, 8(%rsp)
	movq	%rcx, (%rsp)
	call	memcmp@PLT
	movq	(%rsp), %rcx
	movq	8(%rsp), %rdx
	testl	%eax, %eax
	jne	.L316
	movq	%r13, %rax
	subq	%r14, %rax
	cmpq	$2147483647, %rax
	jg	.L285
	cmpq	$-2147483648, %rax
	jl	.L283
	testl	%eax, %eax
.L316:
	js	.L283
.L285:
	movq	%r15, %rsi
	movq	%rcx, %rdi
	call	memcmp@PLT
	testl	%eax, %eax
	jne	.L291
.L284:
	movq	%r14, %rax
	subq	%r13, %rax
	cmpq	$2147483647, %rax
	jg	.L292
	cmpq	$-2147483648, %rax
	jl	.L293
.L291:
	testl	%eax, %eax
	js	.L293
.L292:
	movq	%rbx, %rax
	xorl	%edx, %edx
.L307:
	addq	$24, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 56
	popq	%rbx
	.cfi_def_cfa_offset 48
	popq	%rbp
	.cfi_def_cfa_offset 40
	popq	%r12
	.cfi_def_cfa_offset 32
	popq	%r13
	.cfi_def_cfa_offset 24
	popq	%r14
	.cfi_def_cfa_offset 16
	popq	%r15
	.cfi_def_cfa_offset 8
	ret
	.p2align 4,,10
	.p2align 3
.L280:
	.cfi_restore_state
	movq	%r13, %rax
	subq	%r14, %rax
	cmpq	$2147483647, %rax
	jg	.L284
	cmpq	$-2147483648, %rax
	jl	.L283
	testl	%eax, %eax
	jns	.L284
.L283:
	movq	%rbx, %rax
	movq	%rbx, %rdx
	cmpq	%rbx, 24(%rbp)
	je	.L307
	movq	%rbx, %rdi
	call	_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base@PLT
	movq	%r13, %rdx
	movq	40(%rax), %r14
	movq	32(%rax), %rdi
	movq	%rax, %rcx
	cmpq	%r13, %r14
	cmovbe	%r14, %rdx
	testq	%rdx, %rdx
	je	.L287
	movq	%r15, %rsi
	movq	%rax, (%rsp)
	call	memcmp@PLT
	movq	(%rsp), %rcx
	testl	%eax, %eax
	jne	.L288
.L287:
	subq	%r13, %r14
	cmpq	$2147483647, %r14
	jg	.L275
	cmpq	$-2147483648, %r14
	jl	.L289
	movl	%r14d, %eax
.L288:
	testl	%eax, %eax
	jns	.L275
.L289:
	xorl	%eax, %eax
	cmpq	$0, 24(%rcx)
	cmovne	%rbx, %rax
	cmove	%rcx, %rbx
	movq	%rbx, %rdx
	jmp	.L307
	.p2align 4,,10
	.p2align 3
.L318:
	cmpq	$0, 40(%rdi)
	je	.L275
	movq	32(%rdi), %rbx
	movq	8(%rdx), %r14
	movq	(%rdx), %rsi
	movq	40(%rbx), %r13
	movq	%r14, %rdx
	movq	32(%rbx), %rdi
	cmpq	%r14, %r13
	cmovbe	%r13, %rdx
	testq	%rdx, %rdx
	je	.L276
	call	memcmp@PLT
	testl	%eax, %eax
	jne	.L277
.L276:
	subq	%r14, %r13
	cmpq	$2147483647, %r13
	jg	.L275
	cmpq	$-2147483648, %r13
	jl	.L317
	movl	%r13d, %eax
.L277:
	testl	%eax, %eax
	jns	.L275
.L317:
	addq	$24, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 56
	movq	%rbx, %rdx
	xorl	%eax, %eax
	popq	%rbx
	.cfi_def_cfa_offset 48
	popq	%rbp
	.cfi_def_cfa_offset 40
	popq	%r12
	.cfi_def_cfa_offset 32
	popq	%r13
	.cfi_def_cfa_offset 24
	popq	%r14
	.cfi_def_cfa_offset 16
	popq	%r15
	.cfi_def_cfa_offset 8
	ret
	.p2align 4,,10
	.p2align 3
.L293:
	.cfi_restore_state
	cmpq	%rbx, 32(%rbp)
	je	.L317
	movq	%rbx, %rdi
	call	_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base@PLT
	movq	%r13, %rdx
	movq	40(%rax), %rcx
	movq	32(%rax), %rsi
	movq	%rax, %r14
	cmpq	%r13, %rcx
	cmovbe	%rcx, %rdx
	testq	%rdx, %rdx
	je	.L295
	movq	%r15, %rdi
	movq	%rcx, (%rsp)
	call	memcmp@PLT
	movq	(%rsp), %rcx
	testl	%eax, %eax
	jne	.L296
.L295:
	movq	%r13, %rax
	subq	%rcx, %rax
	cmpq	$2147483647, %rax
	jg	.L275
	cmpq	$-2147483648, %rax
	jl	.L297
.L296:
	testl	%eax, %eax
	js	.L297
.L275:
	addq	$24, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 56
	movq	%r12, %rsi
	movq	%rbp, %rdi
	popq	%rbx
	.cfi_def_cfa_offset 48
	popq	%rbp
	.cfi_def_cfa_offset 40
	popq	%r12
	.cfi_def_cfa_offset 32
	popq	%r13
	.cfi_def_cfa_offset 24
	popq	%r14
	.cfi_def_cfa_offset 16
	popq	%r15
	.cfi_def_cfa_offset 8
	jmp	_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE24_M_get_insert_unique_posERS7_
	.p2align 4,,10
	.p2align 3
.L297:
	.cfi_restore_state
	xorl	%eax, %eax
	cmpq	$0, 24(%rbx)
	cmovne	%r14, %rbx
	cmovne	%r14, %rax
	movq	%rbx, %rdx
	jmp	.L307
	.cfi_endproc
.LFE3870:
	.size	_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE29_M_get_insert_hint_unique_posESt23_Rb_tree_const_iteratorIS8_ERS7_, .-_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE29_M_get_insert_hint_unique_posESt23_Rb_tree_const_iteratorIS8_ERS7_
	.section	.text._ZN3geo14count_distinctINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEEEmRKSt6vectorIT_SaIS8_EE,"axG",@progbits,_ZN3geo14count_distinctINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEEEmRKSt6vectorIT_SaIS8_EE,comdat
	.p2align 4
	.weak	_ZN3geo14count_distinctINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEEEmRKSt6vectorIT_SaIS8_EE
	.type	_ZN3geo14count_distinctINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEEEmRKSt6vectorIT_SaIS8_EE, @function
_ZN3geo14count_distinctINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEEEmRKSt6vectorIT_SaIS8_EE:
.LFB3294:
	.cfi_startproc
	.cfi_personality 0x9b,DW.ref.__gxx_personality_v0
	.cfi_lsda 0x1b,.LLSDA3294
	pushq	%r15
	.cfi_def_cfa_offset 16
	.cfi_offset 15, -16
	pushq	%r14
	.cfi_def_cfa_offset 24
	.cfi_offset 14, -24
	pushq	%r13
	.cfi_def_cfa_offset 32
	.cfi_offset 13, -32
	pushq	%r12
	.cfi_def_cfa_offset 40
	.cfi_offset 12, -40
	pushq	%rbp
	.cfi_def_cfa_offset 48
	.cfi_offset 6, -48
	pushq	%rbx
	.cfi_def_cfa_offset 56
	.cfi_offset 3, -56
	subq	$104, %rsp
	.cfi_def_cfa_offset 160
	movq	(%rdi), %r12
	leaq	56(%rsp), %rax
	movl	$0, 56(%rsp)
	movq	%rax, 16(%rsp)
	movq	%rax, 72(%rsp)
	movq	%rax, 80(%rsp)
	movq	8(%rdi), %rax
	movq	$0, 64(%rsp)
	movq	$0, 88(%rsp)
	movq	%rax, 24(%rsp)
	cmpq	%rax, %r12
	je	.L345
	leaq	48(%rsp), %rax
	movq	%r12, (%rsp)
	movl	$2147483648, %r13d
	movq	$0, 8(%rsp)
	movq	%rax, 40(%rsp)
	.p2align 4,,10
	.p2align 3
.L341:
	movq	8(%rsp), %r15
	testq	%r15, %r15
	je	.L346
	movq	(%rsp), %rax
	movq	16(%rsp), %rbx
	movq	(%rax), %rbp
	movq	8(%rax), %r14
	jmp	.L327
	.p2align 4,,10
	.p2align 3
.L325:
	movq	24(%r15), %r15
	testq	%r15, %r15
	je	.L371
.L327:
	movq	40(%r15), %r12
	movq	%r14, %rdx
	movq	32(%r15), %rdi
	cmpq	%r14, %r12
	cmovbe	%r12, %rdx
	testq	%rdx, %rdx
	je	.L322
	movq	%rbp, %rsi
	call	memcmp@PLT
	testl	%eax, %eax
	jne	.L323
.L322:
	movq	%r12, %rcx
	subq	%r14, %rcx
	cmpq	%r13, %rcx
	jge	.L324
	movabsq	$-2147483649, %rax
	cmpq	%rax, %rcx
	jle	.L325
	movl	%ecx, %eax
.L323:
	testl	%eax, %eax
	js	.L325
.L324:
	movq	%r15, %rbx
	movq	16(%r15), %r15
	testq	%r15, %r15
	jne	.L327
.L371:
	movq	16(%rsp), %rax
	cmpq	%rax, %rbx
	je	.L321
	movq	40(%rbx), %rcx
	movq	%r14, %rdx
	movq	32(%rbx), %rsi
	cmpq	%r14, %rcx
	cmovbe	%rcx, %rdx
	testq	%rdx, %rdx
	je	.L328
	movq	%rbp, %rdi
	movq	%rcx, 32(%rsp)
	call	memcmp@PLT
	movq	32(%rsp), %rcx
	testl	%eax, %eax
	jne	.L329
.L328:
	movq	%r14, %r9
	subq	%rcx, %r9
	cmpq	%r13, %r9
	jge	.L330
	movabsq	$-2147483649, %rax
	cmpq	%rax, %r9
	jle	.L321
	movl	%r9d, %eax
.L329:
	testl	%eax, %eax
	jns	.L330
.L321:
	movl	$72, %edi
	movq	%rbx, %r14
.LEHB0:
	call	_Znwm@PLT
.LEHE0:
	leaq	48(%rax), %rbp
	leaq	32(%rax), %r15
	movq	%rax, %rbx
	movq	%rbp, 32(%rax)
	movq	(%rsp), %rax
	movq	%r15, %rdi
	movq	(%rax), %rsi
	movq	8(%rax), %rdx
	addq	%rsi, %rdx
.LEHB1:
	call	_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE12_M_constructIPcEEvT_S7_St20forward_iterator_tag.isra.0
.LEHE1:
	movl	$0, 64(%rbx)
	movq	40(%rsp), %rdi
	movq	%r15, %rdx
	movq	%r14, %rsi
	call	_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE29_M_get_insert_hint_unique_posESt23_Rb_tree_const_iteratorIS8_ERS7_
	movq	%rdx, %r15
	testq	%rdx, %rdx
	je	.L372
	testq	%rax, %rax
	jne	.L350
	cmpq	%rdx, 16(%rsp)
	jne	.L373
.L350:
	movl	$1, %edi
.L336:
	movq	16(%rsp), %rcx
	movq	%r15, %rdx
	movq	%rbx, %rsi
	call	_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_@PLT
	addq	$1, 88(%rsp)
.L339:
	movq	64(%rsp), %rax
	movq	%rax, 8(%rsp)
.L330:
	addq	$32, (%rsp)
	movq	(%rsp), %rax
	addl	$1, 64(%rbx)
	cmpq	%rax, 24(%rsp)
	jne	.L341
	cmpq	$0, 8(%rsp)
	movq	88(%rsp), %rbp
	je	.L319
.L344:
	movq	8(%rsp), %rbx
	movq	24(%rbx), %rdi
	call	_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE8_M_eraseEPSt13_Rb_tree_nodeIS8_E.isra.0
	movq	16(%rbx), %rax
	movq	32(%rbx), %rdi
	movq	%rax, 8(%rsp)
	leaq	48(%rbx), %rax
	cmpq	%rax, %rdi
	je	.L343
	movq	48(%rbx), %rax
	leaq	1(%rax), %rsi
	call	_ZdlPvm@PLT
.L343:
	movl	$72, %esi
	movq	%rbx, %rdi
	call	_ZdlPvm@PLT
	cmpq	$0, 8(%rsp)
	jne	.L344
.L319:
	addq	$104, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 56
	movq	%rbp, %rax
	popq	%rbx
	.cfi_def_cfa_offset 48
	popq	%rbp
	.cfi_def_cfa_offset 40
	popq	%r12
	.cfi_def_cfa_offset 32
	popq	%r13
	.cfi_def_cfa_offset 24
	popq	%r14
	.cfi_def_cfa_offset 16
	popq	%r15
	.cfi_def_cfa_offset 8
	ret
	.p2align 4,,10
	.p2align 3
.L372:
	.cfi_restore_state
	movq	32(%rbx), %rdi
	cmpq	%rdi, %rbp
	je	.L340
	movq	%rax, 8(%rsp)
	movq	48(%rbx), %rax
	leaq	1(%rax), %rsi
	call	_ZdlPvm@PLT
	movq	8(%rsp), %rax
.L340:
	movq	%rbx, %rdi
	movl	$72, %esi
	movq	%rax, 8(%rsp)
	call	_ZdlPvm@PLT
	movq	8(%rsp), %rbx
	jmp	.L339
	.p2align 4,,10
	.p2align 3
.L346:
	movq	16(%rsp), %rbx
	jmp	.L321
.L373:
	movq	40(%rbx), %rbp
	movq	40(%rdx), %rcx
	cmpq	%rcx, %rbp
	movq	%rcx, %rdx
	cmovbe	%rbp, %rdx
	testq	%rdx, %rdx
	je	.L337
	movq	32(%rbx), %rdi
	movq	32(%r15), %rsi
	movq	%rcx, 8(%rsp)
	call	memcmp@PLT
	movq	8(%rsp), %rcx
	testl	%eax, %eax
	movl	%eax, %edi
	jne	.L338
.L337:
	subq	%rcx, %rbp
	xorl	%edi, %edi
	cmpq	$2147483647, %rbp
	jg	.L336
	cmpq	$-2147483648, %rbp
	jl	.L350
	movl	%ebp, %edi
.L338:
	shrl	$31, %edi
	jmp	.L336
.L345:
	xorl	%ebp, %ebp
	jmp	.L319
.L351:
	movq	%rax, %rbx
	jmp	.L335
.L352:
	movq	%rax, %rdi
	jmp	.L333
.L334:
	call	__cxa_end_catch@PLT
.L335:
	movq	64(%rsp), %rdi
	call	_ZNSt8_Rb_treeINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4pairIKS5_iESt10_Select1stIS8_ESt4lessIS5_ESaIS8_EE8_M_eraseEPSt13_Rb_tree_nodeIS8_E.isra.0
	movq	%rbx, %rdi
.LEHB2:
	call	_Unwind_Resume@PLT
.LEHE2:
.L333:
	call	__cxa_begin_catch@PLT
	movl	$72, %esi
	movq	%rbx, %rdi
	call	_ZdlPvm@PLT
.LEHB3:
	call	__cxa_rethrow@PLT
.LEHE3:
.L353:
	movq	%rax, %rbx
	jmp	.L334
	.cfi_endproc
.LFE3294:
	.globl	__gxx_personality_v0
	.section	.gcc_except_table._ZN3geo14count_distinctINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEEEmRKSt6vectorIT_SaIS8_EE,"aG",@progbits,_ZN3geo14count_distinctINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEEEmRKSt6vectorIT_SaIS8_EE,comdat
	.align 4
.LLSDA3294:
	.byte	0xff
	.byte	0x9b
	.uleb128 .LLSDATT3294-.LLSDATTD3294
.LLSDATTD3294:
	.byte	0x1
	.uleb128 .LLSDACSE3294-.LLSDACSB3294
.LLSDACSB3294:
	.uleb128 .LEHB0-.LFB3294
	.uleb128 .LEHE0-.LEHB0
	.uleb128 .L351-.LFB3294
	.uleb128 0
	.uleb128 .LEHB1-.LFB3294
	.uleb128 .LEHE1-.LEHB1
	.uleb128 .L352-.LFB3294
	.uleb128 0x1
	.uleb128 .LEHB2-.LFB3294
	.uleb128 .LEHE2-.LEHB2
	.uleb128 0
	.uleb128 0
	.uleb128 .LEHB3-.LFB3294
	.uleb128 .LEHE3-.LEHB3
	.uleb128 .L353-.LFB3294
	.uleb128 0
.LLSDACSE3294:
	.byte	0x1
	.byte	0
	.align 4
	.long	0

.LLSDATT3294:
	.section	.text._ZN3geo14count_distinctINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEEEmRKSt6vectorIT_SaIS8_EE,"axG",@progbits,_ZN3geo14count_distinctINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEEEmRKSt6vectorIT_SaIS8_EE,comdat
	.size	_ZN3geo14count_distinctINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEEEmRKSt6vectorIT_SaIS8_EE, .-_ZN3geo14count_distinctINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEEEmRKSt6vectorIT_SaIS8_EE
	.section	.text._ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE24_M_get_insert_unique_posERS1_,"axG",@progbits,_ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE24_M_get_insert_unique_posERS1_,comdat
	.align 2
	.p2align 4
	.weak	_ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE24_M_get_insert_unique_posERS1_
	.type	_ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE24_M_get_insert_unique_posERS1_, @function
_ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE24_M_get_insert_unique_posERS1_:
.LFB3998:
	.cfi_startproc
	pushq	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset 6, -16
	movq	%rsi, %rbp
	pushq	%rbx
	.cfi_def_cfa_offset 24
	.cfi_offset 3, -24
	subq	$8, %rsp
	.cfi_def_cfa_offset 32
	movq	16(%rdi), %rbx
	testq	%rbx, %rbx
	je	.L391
	movsd	(%rsi), %xmm1
	jmp	.L380
	.p2align 4,,10
	.p2align 3
.L393:
	movq	16(%rbx), %rax
	movl	$1, %edx
	testq	%rax, %rax
	je	.L392
.L383:
	movq	%rax, %rbx
.L380:
	movsd	32(%rbx), %xmm0
	comisd	%xmm1, %xmm0
	ja	.L393
	movq	24(%rbx), %rax
	xorl	%edx, %edx
	testq	%rax, %rax
	jne	.L383
.L392:
	movq	%rbx, %rcx
	testb	%dl, %dl
	jne	.L376
.L381:
	xorl	%eax, %eax
	comisd	%xmm0, %xmm1
	cmovbe	%rax, %rcx
	cmova	%rax, %rbx
	addq	$8, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 24
	movq	%rbx, %rax
	movq	%rcx, %rdx
	popq	%rbx
	.cfi_def_cfa_offset 16
	popq	%rbp
	.cfi_def_cfa_offset 8
	ret
	.p2align 4,,10
	.p2align 3
.L391:
	.cfi_restore_state
	leaq	8(%rdi), %rbx
.L376:
	cmpq	%rbx, 24(%rdi)
	je	.L385
	movq	%rbx, %rdi
	call	_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base@PLT
	movq	%rbx, %rcx
	movsd	0(%rbp), %xmm1
	movsd	32(%rax), %xmm0
	movq	%rax, %rbx
	jmp	.L381
	.p2align 4,,10
	.p2align 3
.L385:
	movq	%rbx, %rcx
	addq	$8, %rsp
	.cfi_def_cfa_offset 24
	xorl	%ebx, %ebx
	movq	%rbx, %rax
	movq	%rcx, %rdx
	popq	%rbx
	.cfi_def_cfa_offset 16
	popq	%rbp
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
.LFE3998:
	.size	_ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE24_M_get_insert_unique_posERS1_, .-_ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE24_M_get_insert_unique_posERS1_
	.section	.text._ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE29_M_get_insert_hint_unique_posESt23_Rb_tree_const_iteratorIS2_ERS1_,"axG",@progbits,_ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE29_M_get_insert_hint_unique_posESt23_Rb_tree_const_iteratorIS2_ERS1_,comdat
	.align 2
	.p2align 4
	.weak	_ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE29_M_get_insert_hint_unique_posESt23_Rb_tree_const_iteratorIS2_ERS1_
	.type	_ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE29_M_get_insert_hint_unique_posESt23_Rb_tree_const_iteratorIS2_ERS1_, @function
_ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE29_M_get_insert_hint_unique_posESt23_Rb_tree_const_iteratorIS2_ERS1_:
.LFB3905:
	.cfi_startproc
	pushq	%r12
	.cfi_def_cfa_offset 16
	.cfi_offset 12, -16
	leaq	8(%rdi), %rax
	movq	%rdx, %r12
	pushq	%rbp
	.cfi_def_cfa_offset 24
	.cfi_offset 6, -24
	movq	%rdi, %rbp
	pushq	%rbx
	.cfi_def_cfa_offset 32
	.cfi_offset 3, -32
	subq	$16, %rsp
	.cfi_def_cfa_offset 48
	cmpq	%rax, %rsi
	je	.L418
	movsd	(%rdx), %xmm0
	movsd	32(%rsi), %xmm1
	movq	%rsi, %rbx
	comisd	%xmm0, %xmm1
	jbe	.L414
	movq	24(%rdi), %rcx
	movq	%rcx, %rdx
	cmpq	%rsi, %rcx
	je	.L398
	movq	%rsi, %rdi
	movsd	%xmm0, 8(%rsp)
	call	_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base@PLT
	movsd	8(%rsp), %xmm0
	comisd	32(%rax), %xmm0
	jbe	.L396
	xorl	%ecx, %ecx
	cmpq	$0, 24(%rax)
	cmovne	%rbx, %rcx
	cmove	%rax, %rbx
	movq	%rbx, %rdx
.L398:
	addq	$16, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 32
	movq	%rcx, %rax
	popq	%rbx
	.cfi_def_cfa_offset 24
	popq	%rbp
	.cfi_def_cfa_offset 16
	popq	%r12
	.cfi_def_cfa_offset 8
	ret
	.p2align 4,,10
	.p2align 3
.L414:
	.cfi_restore_state
	comisd	%xmm1, %xmm0
	jbe	.L415
	movq	32(%rdi), %rdx
	cmpq	%rsi, %rdx
	je	.L417
	movq	%rsi, %rdi
	movsd	%xmm0, 8(%rsp)
	call	_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base@PLT
	movsd	8(%rsp), %xmm0
	movsd	32(%rax), %xmm1
	comisd	%xmm0, %xmm1
	jbe	.L396
	xorl	%ecx, %ecx
	cmpq	$0, 24(%rbx)
	cmovne	%rax, %rbx
	cmovne	%rax, %rcx
	movq	%rbx, %rdx
	jmp	.L398
	.p2align 4,,10
	.p2align 3
.L418:
	cmpq	$0, 40(%rdi)
	jne	.L419
.L396:
	addq	$16, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 32
	movq	%r12, %rsi
	movq	%rbp, %rdi
	popq	%rbx
	.cfi_def_cfa_offset 24
	popq	%rbp
	.cfi_def_cfa_offset 16
	popq	%r12
	.cfi_def_cfa_offset 8
	jmp	_ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE24_M_get_insert_unique_posERS1_
	.p2align 4,,10
	.p2align 3
.L415:
	.cfi_restore_state
	addq	$16, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 32
	movq	%rsi, %rcx
	xorl	%edx, %edx
	popq	%rbx
	.cfi_def_cfa_offset 24
	movq	%rcx, %rax
	popq	%rbp
	.cfi_def_cfa_offset 16
	popq	%r12
	.cfi_def_cfa_offset 8
	ret
	.p2align 4,,10
	.p2align 3
.L419:
	.cfi_restore_state
	movq	32(%rdi), %rdx
	movsd	(%r12), %xmm0
	comisd	32(%rdx), %xmm0
	jbe	.L396
.L417:
	addq	$16, %rsp
	.cfi_def_cfa_offset 32
	xorl	%ecx, %ecx
	popq	%rbx
	.cfi_def_cfa_offset 24
	movq	%rcx, %rax
	popq	%rbp
	.cfi_def_cfa_offset 16
	popq	%r12
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
.LFE3905:
	.size	_ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE29_M_get_insert_hint_unique_posESt23_Rb_tree_const_iteratorIS2_ERS1_, .-_ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE29_M_get_insert_hint_unique_posESt23_Rb_tree_const_iteratorIS2_ERS1_
	.section	.text._ZN3geo14count_distinctIdEEmRKSt6vectorIT_SaIS2_EE,"axG",@progbits,_ZN3geo14count_distinctIdEEmRKSt6vectorIT_SaIS2_EE,comdat
	.p2align 4
	.weak	_ZN3geo14count_distinctIdEEmRKSt6vectorIT_SaIS2_EE
	.type	_ZN3geo14count_distinctIdEEmRKSt6vectorIT_SaIS2_EE, @function
_ZN3geo14count_distinctIdEEmRKSt6vectorIT_SaIS2_EE:
.LFB3310:
	.cfi_startproc
	.cfi_personality 0x9b,DW.ref.__gxx_personality_v0
	.cfi_lsda 0x1b,.LLSDA3310
	pushq	%r15
	.cfi_def_cfa_offset 16
	.cfi_offset 15, -16
	pushq	%r14
	.cfi_def_cfa_offset 24
	.cfi_offset 14, -24
	pushq	%r13
	.cfi_def_cfa_offset 32
	.cfi_offset 13, -32
	pushq	%r12
	.cfi_def_cfa_offset 40
	.cfi_offset 12, -40
	pushq	%rbp
	.cfi_def_cfa_offset 48
	.cfi_offset 6, -48
	pushq	%rbx
	.cfi_def_cfa_offset 56
	.cfi_offset 3, -56
	subq	$72, %rsp
	.cfi_def_cfa_offset 128
	movq	(%rdi), %rbp
	movq	8(%rdi), %r13
	leaq	24(%rsp), %r12
	movl	$0, 24(%rsp)
	movq	$0, 32(%rsp)
	movq	%r12, 40(%rsp)
	movq	%r12, 48(%rsp)
	movq	$0, 56(%rsp)
	cmpq	%r13, %rbp
	je	.L435
	xorl	%r15d, %r15d
	leaq	16(%rsp), %r14
	.p2align 4,,10
	.p2align 3
.L431:
	testq	%r15, %r15
	je	.L436
	movsd	0(%rbp), %xmm0
	movq	%r15, %rax
	movq	%r12, %rbx
	jmp	.L425
	.p2align 4,,10
	.p2align 3
.L448:
	movq	%rax, %rbx
	movq	16(%rax), %rax
	testq	%rax, %rax
	je	.L447
.L425:
	comisd	32(%rax), %xmm0
	jbe	.L448
	movq	24(%rax), %rax
	testq	%rax, %rax
	jne	.L425
.L447:
	cmpq	%r12, %rbx
	je	.L422
	movsd	32(%rbx), %xmm1
	comisd	%xmm0, %xmm1
	jbe	.L426
.L422:
	movl	$48, %edi
	movq	%rbx, %r15
.LEHB4:
	call	_Znwm@PLT
.LEHE4:
	movsd	0(%rbp), %xmm0
	movq	%r15, %rsi
	leaq	32(%rax), %rdx
	movq	%r14, %rdi
	movl	$0, 40(%rax)
	movq	%rax, %rbx
	movsd	%xmm0, 32(%rax)
	movsd	%xmm0, 8(%rsp)
	call	_ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE29_M_get_insert_hint_unique_posESt23_Rb_tree_const_iteratorIS2_ERS1_
	movq	%rax, %r15
	testq	%rdx, %rdx
	je	.L428
	cmpq	%rdx, %r12
	je	.L438
	testq	%rax, %rax
	movsd	8(%rsp), %xmm0
	je	.L449
.L438:
	movl	$1, %edi
.L429:
	movq	%r12, %rcx
	movq	%rbx, %rsi
	call	_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_@PLT
	addq	$1, 56(%rsp)
.L430:
	movq	32(%rsp), %r15
.L426:
	addq	$8, %rbp
	addl	$1, 40(%rbx)
	cmpq	%rbp, %r13
	jne	.L431
	movq	56(%rsp), %rbx
	testq	%r15, %r15
	je	.L420
.L433:
	movq	24(%r15), %rdi
	call	_ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE8_M_eraseEPSt13_Rb_tree_nodeIS2_E.isra.0
	movq	%r15, %rdi
	movq	16(%r15), %r15
	movl	$48, %esi
	call	_ZdlPvm@PLT
	testq	%r15, %r15
	jne	.L433
.L420:
	addq	$72, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 56
	movq	%rbx, %rax
	popq	%rbx
	.cfi_def_cfa_offset 48
	popq	%rbp
	.cfi_def_cfa_offset 40
	popq	%r12
	.cfi_def_cfa_offset 32
	popq	%r13
	.cfi_def_cfa_offset 24
	popq	%r14
	.cfi_def_cfa_offset 16
	popq	%r15
	.cfi_def_cfa_offset 8
	ret
	.p2align 4,,10
	.p2align 3
.L428:
	.cfi_restore_state
	movq	%rbx, %rdi
	movl	$48, %esi
	movq	%r15, %rbx
	call	_ZdlPvm@PLT
	jmp	.L430
	.p2align 4,,10
	.p2align 3
.L436:
	movq	%r12, %rbx
	jmp	.L422
.L449:
	movsd	32(%rdx), %xmm1
	xorl	%edi, %edi
	comisd	%xmm0, %xmm1
	seta	%dil
	jmp	.L429
.L435:
	xorl	%ebx, %ebx
	jmp	.L420
.L439:
	movq	%rax, %rbx
.L434:
	movq	32(%rsp), %rdi
	call	_ZNSt8_Rb_treeIdSt4pairIKdiESt10_Select1stIS2_ESt4lessIdESaIS2_EE8_M_eraseEPSt13_Rb_tree_nodeIS2_E.isra.0
	movq	%rbx, %rdi
.LEHB5:
	call	_Unwind_Resume@PLT
.LEHE5:
	.cfi_endproc
.LFE3310:
	.section	.gcc_except_table._ZN3geo14count_distinctIdEEmRKSt6vectorIT_SaIS2_EE,"aG",@progbits,_ZN3geo14count_distinctIdEEmRKSt6vectorIT_SaIS2_EE,comdat
.LLSDA3310:
	.byte	0xff
	.byte	0xff
	.byte	0x1
	.uleb128 .LLSDACSE3310-.LLSDACSB3310
.LLSDACSB3310:
	.uleb128 .LEHB4-.LFB3310
	.uleb128 .LEHE4-.LEHB4
	.uleb128 .L439-.LFB3310
	.uleb128 0
	.uleb128 .LEHB5-.LFB3310
	.uleb128 .LEHE5-.LEHB5
	.uleb128 0
	.uleb128 0
.LLSDACSE3310:
	.section	.text._ZN3geo14count_distinctIdEEmRKSt6vectorIT_SaIS2_EE,"axG",@progbits,_ZN3geo14count_distinctIdEEmRKSt6vectorIT_SaIS2_EE,comdat
	.size	_ZN3geo14count_distinctIdEEmRKSt6vectorIT_SaIS2_EE, .-_ZN3geo14count_distinctIdEEmRKSt6vectorIT_SaIS2_EE
	.section	.rodata.str1.1,"aMS",@progbits,1
.LC2:
	.string	"%f"
	.section	.text.unlikely,"ax",@progbits
.LCOLDB4:
	.text
.LHOTB4:
	.p2align 4
	.globl	_Z7measureRKN3geo5ShapeE
	.type	_Z7measureRKN3geo5ShapeE, @function
_Z7measureRKN3geo5ShapeE:
.LFB2940:
	.cfi_startproc
	.cfi_personality 0x9b,DW.ref.__gxx_personality_v0
	.cfi_lsda 0x1b,.LLSDA2940
	pushq	%r15
	.cfi_def_cfa_offset 16
	.cfi_offset 15, -16
	movq	%rdi, %r15
	movl	$24000, %edi
	pushq	%r14
	.cfi_def_cfa_offset 24
	.cfi_offset 14, -24
	pushq	%r13
	.cfi_def_cfa_offset 32
	.cfi_offset 13, -32
	pushq	%r12
	.cfi_def_cfa_offset 40
	.cfi_offset 12, -40
	pushq	%rbp
	.cfi_def_cfa_offset 48
	.cfi_offset 6, -48
	pushq	%rbx
	.cfi_def_cfa_offset 56
	.cfi_offset 3, -56
	subq	$152, %rsp
	.cfi_def_cfa_offset 208
.LEHB6:
	call	_Znwm@PLT
.LEHE6:
	movl	$23992, %edx
	xorl	%esi, %esi
	movq	$0x000000000, (%rax)
	leaq	24000(%rax), %rbx
	leaq	8(%rax), %rdi
	movq	%rax, %r13
	movq	%rax, 48(%rsp)
	movq	%rbx, 40(%rsp)
	movq	%rbx, 64(%rsp)
	call	memset@PLT
	pxor	%xmm0, %xmm0
	movl	$96000, %edi
	movq	%rbx, 56(%rsp)
	movups	%xmm0, 88(%rsp)
.LEHB7:
	call	_Znwm@PLT
.LEHE7:
	leaq	96000(%rax), %r14
	movq	%rax, 32(%rsp)
	movq	%rax, 80(%rsp)
	movq	%r14, 96(%rsp)
	.p2align 4,,10
	.p2align 3
.L451:
	leaq	16(%rax), %rdx
	movq	$0, 8(%rax)
	addq	$32, %rax
	movq	%rdx, -32(%rax)
	movb	$0, -16(%rax)
	cmpq	%r14, %rax
	jne	.L451
	movq	32(%rsp), %rax
	movq	%r14, 88(%rsp)
	xorl	%ebp, %ebp
	leaq	128(%rsp), %r12
	leaq	16(%rax), %rbx
	leaq	112(%rsp), %rax
	movq	%rax, 24(%rsp)
	jmp	.L461
	.p2align 4,,10
	.p2align 3
.L454:
	cmpq	%rbx, %rdi
	je	.L495
	movdqu	120(%rsp), %xmm4
	movq	(%rbx), %rdx
	movq	%rax, -16(%rbx)
	movups	%xmm4, -8(%rbx)
	testq	%rdi, %rdi
	je	.L459
	movq	%rdi, 112(%rsp)
	movq	%rdx, 128(%rsp)
.L457:
	movq	$0, 120(%rsp)
	movb	$0, (%rdi)
	movq	112(%rsp), %rdi
	cmpq	%r12, %rdi
	je	.L460
	movq	128(%rsp), %rax
	leaq	1(%rax), %rsi
	call	_ZdlPvm@PLT
.L460:
	addq	$1, %rbp
	addq	$32, %rbx
	cmpq	$3000, %rbp
	je	.L496
.L461:
	movq	(%r15), %rax
	pxor	%xmm2, %xmm2
	leaq	_ZNK3geo6Circle4areaEd(%rip), %rcx
	cvtsi2sdq	%rbp, %xmm2
	movq	16(%rax), %rax
	cmpq	%rcx, %rax
	jne	.L452
	movq	.LC0(%rip), %rax
	movapd	%xmm2, %xmm0
	movsd	%xmm2, 16(%rsp)
	movq	%rax, %xmm1
	call	pow@PLT
	movsd	16(%rsp), %xmm2
	movsd	%xmm0, 8(%rsp)
	movapd	%xmm2, %xmm0
	call	sin@PLT
	mulsd	8(%rsp), %xmm0
.L453:
	movq	24(%rsp), %rdi
	movq	vsnprintf@GOTPCREL(%rip), %rsi
	movsd	%xmm0, 0(%r13,%rbp,8)
	leaq	.LC2(%rip), %rcx
	movl	$328, %edx
	movl	$1, %eax
.LEHB8:
	call	_ZN9__gnu_cxx12__to_xstringINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEcEET_PFiPT0_mPKS8_P13__va_list_tagEmSB_z
	movq	112(%rsp), %rax
	movq	-16(%rbx), %rdi
	cmpq	%r12, %rax
	jne	.L454
	movq	120(%rsp), %rdx
	testq	%rdx, %rdx
	je	.L455
	cmpq	$1, %rdx
	je	.L497
	movq	%r12, %rsi
	call	memcpy@PLT
	movq	120(%rsp), %rdx
	movq	-16(%rbx), %rdi
.L455:
	movq	%rdx, -8(%rbx)
	movb	$0, (%rdi,%rdx)
	movq	112(%rsp), %rdi
	jmp	.L457
	.p2align 4,,10
	.p2align 3
.L495:
	movdqu	120(%rsp), %xmm5
	movq	%rax, -16(%rbx)
	movups	%xmm5, -8(%rbx)
.L459:
	movq	%r12, 112(%rsp)
	movq	%r12, %rdi
	jmp	.L457
	.p2align 4,,10
	.p2align 3
.L452:
	movapd	%xmm2, %xmm0
	movq	%r15, %rdi
	call	*%rax
	jmp	.L453
	.p2align 4,,10
	.p2align 3
.L496:
	movq	40(%rsp), %r15
	movl	$22, %edx
	movq	%r13, %rdi
	leaq	128(%r13), %rbx
	movq	%r15, %rsi
	call	_ZSt16__introsort_loopIN9__gnu_cxx17__normal_iteratorIPdSt6vectorIdSaIdEEEElNS0_5__ops15_Iter_less_iterEEvT_S9_T0_T1_.isra.0
	movq	%rbx, %rsi
	movq	%r13, %rdi
	call	_ZSt16__insertion_sortIN9__gnu_cxx17__normal_iteratorIPdSt6vectorIdSaIdEEEENS0_5__ops15_Iter_less_iterEEvT_S9_T0_.isra.0
	movq	%r15, %rcx
.L465:
	movsd	(%rbx), %xmm1
	movsd	-8(%rbx), %xmm0
	leaq	-8(%rbx), %rax
	comisd	%xmm1, %xmm0
	jbe	.L491
	.p2align 4,,10
	.p2align 3
.L464:
	movsd	%xmm0, 8(%rax)
	movq	%rax, %rdx
	movsd	-8(%rax), %xmm0
	subq	$8, %rax
	comisd	%xmm1, %xmm0
	ja	.L464
	addq	$8, %rbx
	movsd	%xmm1, (%rdx)
	cmpq	%rbx, %rcx
	jne	.L465
.L498:
	leaq	80(%rsp), %rdi
	call	_ZN3geo14count_distinctINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEEEmRKSt6vectorIT_SaIS8_EE
	leaq	48(%rsp), %rdi
	movq	%rax, %rbx
	call	_ZN3geo14count_distinctIdEEmRKSt6vectorIT_SaIS2_EE
.LEHE8:
	addq	%rax, %rbx
	js	.L466
	pxor	%xmm6, %xmm6
	cvtsi2sdq	%rbx, %xmm6
	movq	%xmm6, %rbp
.L467:
	movq	32(%rsp), %rbx
	.p2align 4,,10
	.p2align 3
.L468:
	movq	(%rbx), %rdi
	leaq	16(%rbx), %rax
	cmpq	%rax, %rdi
	je	.L469
	movq	16(%rbx), %rax
	leaq	1(%rax), %rsi
	call	_ZdlPvm@PLT
.L469:
	addq	$32, %rbx
	cmpq	%rbx, %r14
	jne	.L468
	movq	32(%rsp), %rdi
	movl	$96000, %esi
	call	_ZdlPvm@PLT
	movq	%r13, %rdi
	movl	$24000, %esi
	call	_ZdlPvm@PLT
	addq	$152, %rsp
	.cfi_remember_state
	.cfi_def_cfa_offset 56
	movq	%rbp, %xmm0
	popq	%rbx
	.cfi_def_cfa_offset 48
	popq	%rbp
	.cfi_def_cfa_offset 40
	popq	%r12
	.cfi_def_cfa_offset 32
	popq	%r13
	.cfi_def_cfa_offset 24
	popq	%r14
	.cfi_def_cfa_offset 16
	popq	%r15
	.cfi_def_cfa_offset 8
	ret
	.p2align 4,,10
	.p2align 3
.L466:
	.cfi_restore_state
	movq	%rbx, %rax
	andl	$1, %ebx
	pxor	%xmm0, %xmm0
	shrq	%rax
	orq	%rbx, %rax
	cvtsi2sdq	%rax, %xmm0
	addsd	%xmm0, %xmm0
	movq	%xmm0, %rbp
	jmp	.L467
	.p2align 4,,10
	.p2align 3
.L497:
	movzbl	128(%rsp), %eax
	movb	%al, (%rdi)
	movq	120(%rsp), %rdx
	movq	-16(%rbx), %rdi
	jmp	.L455
	.p2align 4,,10
	.p2align 3
.L491:
	movq	%rbx, %rdx
	addq	$8, %rbx
	movsd	%xmm1, (%rdx)
	cmpq	%rbx, %rcx
	jne	.L465
	jmp	.L498
.L477:
	movq	%rax, %rbx
	jmp	.L471
.L476:
	movq	%rax, %rbx
	jmp	.L474
	.section	.gcc_except_table,"a",@progbits
.LLSDA2940:
	.byte	0xff
	.byte	0xff
	.byte	0x1
	.uleb128 .LLSDACSE2940-.LLSDACSB2940
.LLSDACSB2940:
	.uleb128 .LEHB6-.LFB2940
	.uleb128 .LEHE6-.LEHB6
	.uleb128 0
	.uleb128 0
	.uleb128 .LEHB7-.LFB2940
	.uleb128 .LEHE7-.LEHB7
	.uleb128 .L476-.LFB2940
	.uleb128 0
	.uleb128 .LEHB8-.LFB2940
	.uleb128 .LEHE8-.LEHB8
	.uleb128 .L477-.LFB2940
	.uleb128 0
.LLSDACSE2940:
	.text
	.cfi_endproc
	.section	.text.unlikely
	.cfi_startproc
	.cfi_personality 0x9b,DW.ref.__gxx_personality_v0
	.cfi_lsda 0x1b,.LLSDAC2940
	.type	_Z7measureRKN3geo5ShapeE.cold, @function
_Z7measureRKN3geo5ShapeE.cold:
.LFSB2940:
.L471:
	.cfi_def_cfa_offset 208
	.cfi_offset 3, -56
	.cfi_offset 6, -48
	.cfi_offset 12, -40
	.cfi_offset 13, -32
	.cfi_offset 14, -24
	.cfi_offset 15, -16
	movq	32(%rsp), %rbp
.L473:
	movq	0(%rbp), %rdi
	leaq	16(%rbp), %rax
	cmpq	%rax, %rdi
	je	.L472
	movq	16(%rbp), %rax
	leaq	1(%rax), %rsi
	call	_ZdlPvm@PLT
.L472:
	addq	$32, %rbp
	cmpq	%rbp, %r14
	jne	.L473
	movq	32(%rsp), %rdi
	movl	$96000, %esi
	call	_ZdlPvm@PLT
.L474:
	movq	%r13, %rdi
	movl	$24000, %esi
	call	_ZdlPvm@PLT
	movq	%rbx, %rdi
.LEHB9:
	call	_Unwind_Resume@PLT
.LEHE9:
	.cfi_endproc
.LFE2940:
	.section	.gcc_except_table
.LLSDAC2940:
	.byte	0xff
	.byte	0xff
	.byte	0x1
	.uleb128 .LLSDACSEC2940-.LLSDACSBC2940
.LLSDACSBC2940:
	.uleb128 .LEHB9-.LCOLDB4
	.uleb128 .LEHE9-.LEHB9
	.uleb128 0
	.uleb128 0
.LLSDACSEC2940:
	.section	.text.unlikely
	.text
	.size	_Z7measureRKN3geo5ShapeE, .-_Z7measureRKN3geo5ShapeE
	.section	.text.unlikely
	.size	_Z7measureRKN3geo5ShapeE.cold, .-_Z7measureRKN3geo5ShapeE.cold
.LCOLDE4:
	.text
.LHOTE4:
	.section	.text.startup,"ax",@progbits
	.p2align 4
	.globl	main
	.type	main, @function
main:
.LFB2944:
	.cfi_startproc
	pushq	%r12
	.cfi_def_cfa_offset 16
	.cfi_offset 12, -16
	leaq	16+_ZTVN3geo6CircleE(%rip), %r12
	pushq	%rbp
	.cfi_def_cfa_offset 24
	.cfi_offset 6, -24
	movabsq	$4835703278458516699, %rbp
	pushq	%rbx
	.cfi_def_cfa_offset 32
	.cfi_offset 3, -32
	subq	$32, %rsp
	.cfi_def_cfa_offset 64
	movq	$0x000000000, 8(%rsp)
	leaq	16(%rsp), %rbx
	jmp	.L500
	.p2align 4,,10
	.p2align 3
.L501:
	movq	%rbx, %rdi
	movq	%r12, 16(%rsp)
	call	_Z7measureRKN3geo5ShapeE
	addsd	8(%rsp), %xmm0
	movsd	%xmm0, 8(%rsp)
.L500:
	movq	%rbx, %rsi
	movl	$3, %edi
	call	clock_gettime@PLT
	movq	24(%rsp), %rcx
	imulq	$1000, 16(%rsp), %rsi
	movq	%rcx, %rax
	sarq	$63, %rcx
	imulq	%rbp
	sarq	$18, %rdx
	subq	%rcx, %rdx
	addq	%rdx, %rsi
	cmpq	$399, %rsi
	jle	.L501
	movsd	8(%rsp), %xmm2
	pxor	%xmm0, %xmm0
	xorl	%eax, %eax
	comisd	%xmm0, %xmm2
	setbe	%al
	addq	$32, %rsp
	.cfi_def_cfa_offset 32
	popq	%rbx
	.cfi_def_cfa_offset 24
	popq	%rbp
	.cfi_def_cfa_offset 16
	popq	%r12
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
.LFE2944:
	.size	main, .-main
	.weak	_ZTSN3geo5ShapeE
	.section	.rodata._ZTSN3geo5ShapeE,"aG",@progbits,_ZTSN3geo5ShapeE,comdat
	.align 8
	.type	_ZTSN3geo5ShapeE, @object
	.size	_ZTSN3geo5ShapeE, 13
_ZTSN3geo5ShapeE:
	.string	"N3geo5ShapeE"
	.weak	_ZTIN3geo5ShapeE
	.section	.data.rel.ro._ZTIN3geo5ShapeE,"awG",@progbits,_ZTIN3geo5ShapeE,comdat
	.align 8
	.type	_ZTIN3geo5ShapeE, @object
	.size	_ZTIN3geo5ShapeE, 16
_ZTIN3geo5ShapeE:
	.quad	_ZTVN10__cxxabiv117__class_type_infoE+16
	.quad	_ZTSN3geo5ShapeE
	.weak	_ZTSN3geo6CircleE
	.section	.rodata._ZTSN3geo6CircleE,"aG",@progbits,_ZTSN3geo6CircleE,comdat
	.align 8
	.type	_ZTSN3geo6CircleE, @object
	.size	_ZTSN3geo6CircleE, 14
_ZTSN3geo6CircleE:
	.string	"N3geo6CircleE"
	.weak	_ZTIN3geo6CircleE
	.section	.data.rel.ro._ZTIN3geo6CircleE,"awG",@progbits,_ZTIN3geo6CircleE,comdat
	.align 8
	.type	_ZTIN3geo6CircleE, @object
	.size	_ZTIN3geo6CircleE, 24
_ZTIN3geo6CircleE:
	.quad	_ZTVN10__cxxabiv120__si_class_type_infoE+16
	.quad	_ZTSN3geo6CircleE
	.quad	_ZTIN3geo5ShapeE
	.weak	_ZTVN3geo6CircleE
	.section	.data.rel.ro.local._ZTVN3geo6CircleE,"awG",@progbits,_ZTVN3geo6CircleE,comdat
	.align 8
	.type	_ZTVN3geo6CircleE, @object
	.size	_ZTVN3geo6CircleE, 40
_ZTVN3geo6CircleE:
	.quad	0
	.quad	_ZTIN3geo6CircleE
	.quad	_ZN3geo6CircleD1Ev
	.quad	_ZN3geo6CircleD0Ev
	.quad	_ZNK3geo6Circle4areaEd
	.section	.rodata.cst8,"aM",@progbits,8
	.align 8
.LC0:
	.long	0
	.long	1074003968
	.hidden	DW.ref.__gxx_personality_v0
	.weak	DW.ref.__gxx_personality_v0
	.section	.data.rel.local.DW.ref.__gxx_personality_v0,"awG",@progbits,DW.ref.__gxx_personality_v0,comdat
	.align 8
	.type	DW.ref.__gxx_personality_v0, @object
	.size	DW.ref.__gxx_personality_v0, 8
DW.ref.__gxx_personality_v0:
	.quad	__gxx_personality_v0
	.ident	"GCC: (Debian 12.2.0-14+deb12u1) 12.2.0"
	.section	.note.GNU-stack,"",@progbits
