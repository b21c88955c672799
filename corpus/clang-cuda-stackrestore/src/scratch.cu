__attribute__((device)) void consume(char *);
__attribute__((device)) inline void scratch(int bytes) { consume((char *)__builtin_alloca(bytes)); }
__attribute__((global)) void rounds_kernel() { for (;;) scratch(0); }
