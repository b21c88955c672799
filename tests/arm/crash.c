// Calls the function that the file of its first argument names. Each one crashes in another way.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CRASH __attribute__((noinline)) void

void give_up(void);

static char *volatile null_text;
static void (*volatile null_function)(void);
static volatile size_t result;

CRASH store_to_null(void) { *null_text = 1; }
CRASH call_null(void) { null_function(); }
CRASH pass_null_to_libc(void) { result = strlen(null_text); }
CRASH abort_directly(void) { abort(); }
CRASH abort_through_signed_frame(void) { give_up(); }

CRASH overflow_stack(void) {
  if (result == 0) overflow_stack();
  result++;
}

#define CALL_IF_NAMED(function) \
  if (strcmp(name, #function) == 0) function()

int main(int count, char **words) {
  char name[64];
  FILE *source = count > 1 ? fopen(words[1], "r") : NULL;
  if (!source || fscanf(source, "%63s", name) != 1) return 1;
  CALL_IF_NAMED(store_to_null);
  CALL_IF_NAMED(call_null);
  CALL_IF_NAMED(pass_null_to_libc);
  CALL_IF_NAMED(abort_directly);
  CALL_IF_NAMED(abort_through_signed_frame);
  CALL_IF_NAMED(overflow_stack);
  return 0;
}
