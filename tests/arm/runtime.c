// Is built with pointer authentication, so this function signs the return address that it saves.
#include <stdlib.h>

void give_up(void) { abort(); }
