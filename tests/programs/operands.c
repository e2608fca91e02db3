/* Static probes with each form of operand, written out so that no compiler chooses for them. */
#include <stdio.h>

#define NOTE(name, semaphore, operands)                                                            \
	"990: nop\n.pushsection .note.stapsdt,\"?\",\"note\"\n.balign 4\n"                         \
	".4byte 992f-991f, 994f-993f, 3\n991: .asciz \"stapsdt\"\n992: .balign 4\n"                \
	"993: .8byte 990b, _.stapsdt.base, " semaphore "\n"                                        \
	".asciz \"shop\"\n.asciz \"" name "\"\n.asciz \"" operands "\"\n994: .balign 4\n"          \
	".popsection\n"

__asm__(".pushsection .stapsdt.base,\"a\"\n_.stapsdt.base: .space 1\n.popsection");

__attribute__((section(".probes"))) volatile unsigned short watched;
int table[4] = { 10, -20, 30, -40 };
const char *names[2] = { "zero", "one" };

#ifdef __x86_64__
#define FORMS                                                                                      \
	"-1@%%al 2@%%ax -4@$-5 -4@4(%%rdi) -4@table+8(%%rip) -4@(%%rdi,%%rsi,4) 8@(%%rdx,%%rcx,8)"
#define INPUTS(i) "a"(0x1ffL), "D"(table), "S"(3L), "d"(names), "c"(i)
#define FIRST "-4@%%edi"
#define SECOND "-4@$2"
#define INPUT(value) "D"(value)
#else
#define FORMS "-1@%0 2@%0 -4@-5 -4@[%1, 4] -4@[%1, 8] -4@[%1, %2] 8@[%3, %4]"
#define INPUTS(i) "r"(0x1ffL), "r"(table), "r"(12L), "r"(names), "r"(8 * (i))
#define FIRST "-4@%0"
#define SECOND "-4@2"
#define INPUT(value) "r"(value)
#endif

__attribute__((noipa)) static void fire(long i)
{
	__asm__ volatile(NOTE("all__forms", "0", FORMS) : : INPUTS(i) : "memory");
}

int main(void)
{
	table[0] = 11; /* eBPF reads only pages that are present */
	if (names[0][0] == 'z')
		fire(1);
	__asm__ volatile(NOTE("twice", "0", FIRST) : : INPUT(1L));
	__asm__ volatile(NOTE("twice", "0", SECOND) : : INPUT(0L));
	if (watched)
		__asm__ volatile(NOTE("guarded", "watched", FIRST) : : INPUT(42L));
	printf("%d\n", watched);
	return 0;
}
