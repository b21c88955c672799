asm(R"(
  .pushsection .text
  .globl dot_fence
dot_fence:
  ret
  .popsection
  .pushsection .eh_frame,"a",@unwind
  .long 12
  .long 0
  .byte 2, 0, 1, 0x78, 16, 0, 0, 0
  .popsection
)");
