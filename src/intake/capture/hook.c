/* Records the calls of NVRTC, libnvvm and nvJitLink in a program that knows nothing of it.

   The dynamic loader loads this file because LD_AUDIT names it, and tells it of each library before anything is
   bound to that library. We then change the library's symbol table in memory, so that its functions seem to be ours.
   That catches every way to reach them. A preloaded library would miss dlsym on the library's own handle, and the
   loader's la_symbind would miss a program that is linked with -z now or -fno-plt, as conda's programs are.

   This file has its own copy of the C library, which knows nothing of the program's threads and forks. So it takes
   no lock and allocates no memory. calls.rs describes the log. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

/* No hooked function has more than six arguments, and each is an integer or a pointer. */
typedef int Function(void *, void *, void *, void *, void *, void *);

typedef enum { CREATE_NVRTC, CREATE_NVVM, CREATE_LINK, NAME, MODULE, DATA, FILE_NAME, VERIFY, COMPILE, LINK, RESULT } Role;

static const struct { const char *name; Role role; } HOOKED[] = {
  {"nvrtcCreateProgram", CREATE_NVRTC}, {"nvrtcAddNameExpression", NAME}, {"nvrtcCompileProgram", COMPILE},
  {"nvrtcGetPTX", RESULT}, {"nvrtcGetCUBIN", RESULT}, {"nvrtcGetLTOIR", RESULT},
  {"nvvmCreateProgram", CREATE_NVVM}, {"nvvmAddModuleToProgram", MODULE}, {"nvvmLazyAddModuleToProgram", MODULE},
  {"nvvmVerifyProgram", VERIFY}, {"nvvmCompileProgram", COMPILE}, {"nvvmGetCompiledResult", RESULT},
  {"nvJitLinkCreate", CREATE_LINK}, {"nvJitLinkAddData", DATA}, {"nvJitLinkAddFile", FILE_NAME},
  {"nvJitLinkComplete", LINK},
};

/* One function of one library. A program may load two releases of a library at once. */
typedef struct {
  char library[PATH_MAX];
  ElfW(Addr) offset;
  const char *name;
  Role role;
  Function *real;
  Function *size_of_result;
} Hook;

enum { MAX_HOOKS = 128 };
static Hook hooks[MAX_HOOKS];
static int hook_count;
static char log_path[PATH_MAX], program[PATH_MAX];

/* Appends one record. A single write keeps it whole among those of other threads and processes. */
static void record(const char *kind, void *handle, const char *name, const void *data, size_t size) {
  char head[128];
  if (!name) name = "";
  if (!data) size = 0;
  int length = snprintf(head, sizeof head, "%s %d %d %p %zu %zu\n", kind, getpid(), getppid(), handle, strlen(name), size);
  struct iovec parts[] = { {head, length}, {(void *)name, strlen(name)}, {(void *)data, size} };
  /* The log is opened each time, because a program may close descriptors that it does not know. */
  int log = open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
  writev(log, parts, 3);
  close(log);
}

static void record_text(const char *kind, void *handle, const char *name, const char *text) {
  record(kind, handle, name, text, text ? strlen(text) : 0);
}

static void record_options(void *handle, void *count, const char **options) {
  record_text("options", handle, "", "");
  for (int i = 0; options && i < (int)(long)count; i++) record_text("option", handle, options[i], "");
}

/* Records the inputs of a function that does its work when it is called, and says whether this is one. */
static int record_before(const Hook *hook, void **argument) {
  void *handle = argument[0];
  if (hook->role == VERIFY) record_text("verify", handle, "", "");
  if (hook->role == VERIFY || hook->role == COMPILE) record_options(handle, argument[1], argument[2]);
  else if (hook->role == DATA) record("input", handle, argument[4], argument[2], (size_t)argument[3]);
  else if (hook->role == FILE_NAME) record_text("file", handle, argument[2], "");
  else if (hook->role != LINK) return 0;
  char folder[PATH_MAX];
  record_text("begin", handle, hook->name, getcwd(folder, sizeof folder));
  return 1;
}

/* Records a function that only stores its inputs or fetches a result, once it has succeeded. */
static void record_after(const Hook *hook, void **argument) {
  int creates = hook->role == CREATE_NVRTC || hook->role == CREATE_NVVM || hook->role == CREATE_LINK;
  void *handle = creates ? *(void **)argument[0] : argument[0];
  size_t size = 0;
  if (creates) record_text("create", handle, hook->library, program);
  if (hook->role == CREATE_NVRTC) {
    const char **headers = argument[4], **names = argument[5];
    record_text("input", handle, argument[2], argument[1]);
    for (int i = 0; i < (int)(long)argument[3]; i++) record_text("header", handle, names[i], headers[i]);
  } else if (hook->role == CREATE_LINK) {
    record_options(handle, argument[1], argument[2]);
  } else if (hook->role == NAME) {
    record_text("name", handle, argument[1], "");
  } else if (hook->role == MODULE) {
    record("input", handle, argument[3], argument[1], (size_t)argument[2]);
  } else if (hook->role == RESULT && hook->size_of_result && !hook->size_of_result(handle, &size, 0, 0, 0, 0)) {
    record("result", handle, hook->name, argument[1], size);
  }
}

static int call(void *a, void *b, void *c, void *d, void *e, void *f, const Hook *hook) {
  void *argument[] = {a, b, c, d, e, f};
  int works = record_before(hook, argument);
  int result = hook->real(a, b, c, d, e, f);
  if (works) record_text("end", argument[0], result ? "error" : "", "");
  else if (!result) record_after(hook, argument);
  return result;
}

/* Each hook needs an address of its own, so these macros write 128 functions that differ only in a number. */
#define SIXTEEN(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7) \
                      F(n##8) F(n##9) F(n##a) F(n##b) F(n##c) F(n##d) F(n##e) F(n##f)
#define FOUR(F, a, b, c, d) SIXTEEN(F, a) SIXTEEN(F, b) SIXTEEN(F, c) SIXTEEN(F, d)
#define ALL(F) FOUR(F, 0, 1, 2, 3) FOUR(F, 4, 5, 6, 7)
#define DEFINE(n) static int entry##n(void *a, void *b, void *c, void *d, void *e, void *f) { \
                    return call(a, b, c, d, e, f, &hooks[0x##n]); }
#define LIST(n) entry##n,
ALL(DEFINE)
static Function *const ENTRIES[MAX_HOOKS] = {ALL(LIST)};

/* The address that an entry of the dynamic section holds. On most processors the loader has relocated it. */
static void *dynamic_entry(struct link_map *library, ElfW(Sxword) tag) {
  for (ElfW(Dyn) *entry = library->l_ld; entry->d_tag != DT_NULL; entry++) {
    ElfW(Addr) address = entry->d_un.d_ptr;
    if (entry->d_tag == tag) return (void *)(address < library->l_addr ? address + library->l_addr : address);
  }
  return NULL;
}

/* Only the hash tables tell where the symbol table ends. */
static size_t symbol_count(struct link_map *library) {
  Elf32_Word *classic = dynamic_entry(library, DT_HASH), *gnu = dynamic_entry(library, DT_GNU_HASH);
  if (classic) return classic[1];
  if (!gnu) return 0;
  Elf32_Word *buckets = (Elf32_Word *)((ElfW(Addr) *)(gnu + 4) + gnu[2]), *chains = buckets + gnu[0], last = 0;
  for (Elf32_Word i = 0; i < gnu[0]; i++)
    if (buckets[i] > last) last = buckets[i];
  if (!last) return 0;
  while (!(chains[last - gnu[1]] & 1)) last++;
  return last + 1;
}

/* Whether a symbol is this function. nvJitLink also has it under names such as __nvJitLinkCreate_12_4. */
static int is_function(const char *symbol, const char *name, const char *suffix) {
  int is_versioned = !strncmp(symbol, "__", 2);
  if (is_versioned) symbol += 2;
  if (strncmp(symbol, name, strlen(name))) return 0;
  return is_versioned ? symbol[strlen(name)] == '_' : !strcmp(symbol + strlen(name), suffix);
}

/* Changes a symbol's value. Its page may also hold code, so it gets back the rights of its segment. */
static void redirect(struct link_map *library, ElfW(Sym) *symbol, Function *entry) {
  ElfW(Ehdr) *file = (ElfW(Ehdr) *)library->l_addr;
  ElfW(Phdr) *segment = (ElfW(Phdr) *)(library->l_addr + file->e_phoff);
  ElfW(Addr) address = (ElfW(Addr))&symbol->st_value;
  void *page = (void *)(address & -sysconf(_SC_PAGESIZE));
  for (int i = 0; i < file->e_phnum; i++, segment++) {
    if (segment->p_type != PT_LOAD || address - library->l_addr - segment->p_vaddr >= segment->p_memsz) continue;
    if (mprotect(page, 1, PROT_READ | PROT_WRITE)) return;
    symbol->st_value = (ElfW(Addr))entry - library->l_addr;
    mprotect(page, 1, PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0));
  }
}

/* A library that is loaded again and again gets the same hooks each time. NULL if none is left. */
static Hook *hook_for(const char *library, ElfW(Addr) offset) {
  for (int i = 0; i < hook_count; i++)
    if (hooks[i].offset == offset && !strcmp(hooks[i].library, library)) return &hooks[i];
  if (hook_count == MAX_HOOKS) return NULL;
  strcpy(hooks[hook_count].library, library);
  hooks[hook_count].offset = offset;
  return &hooks[hook_count++];
}

unsigned la_objopen(struct link_map *library, Lmid_t name_space, uintptr_t *cookie) {
  char path[PATH_MAX];
  if (!library->l_addr || strncmp(basename(library->l_name), "libnv", 5) || !realpath(library->l_name, path)) return 0;
  ElfW(Sym) *first = dynamic_entry(library, DT_SYMTAB), *end = first + symbol_count(library);
  const char *strings = dynamic_entry(library, DT_STRTAB);
  for (ElfW(Sym) *symbol = first; symbol < end; symbol++) {
    for (size_t i = 0; i < sizeof HOOKED / sizeof *HOOKED; i++) {
      if (symbol->st_shndx == SHN_UNDEF || !is_function(strings + symbol->st_name, HOOKED[i].name, "")) continue;
      Hook *hook = hook_for(path, symbol->st_value);
      if (!hook) return 0;
      hook->name = HOOKED[i].name;
      hook->role = HOOKED[i].role;
      hook->real = (Function *)(library->l_addr + symbol->st_value);
      for (ElfW(Sym) *other = first; other < end; other++)
        if (is_function(strings + other->st_name, hook->name, "Size"))
          hook->size_of_result = (Function *)(library->l_addr + other->st_value);
      redirect(library, symbol, ENTRIES[hook - hooks]);
    }
  }
  return 0;
}

/* The loader calls this first. The answer is the version of its interface, or 0 for this file to be left out. */
unsigned la_version(unsigned version) {
  const char *path = getenv("OFFREPRO_CALL_LOG");
  if (!path) return 0;
  strncpy(log_path, path, sizeof log_path - 1);
  readlink("/proc/self/exe", program, sizeof program - 1);
  return version < LAV_CURRENT ? version : LAV_CURRENT;
}
