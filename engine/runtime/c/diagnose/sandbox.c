/* Runs code again without a trace: in a copy of the process, under a seccomp filter that lets it reach nothing
 * outside itself. If the system allows no such filter, the code does not run. */

#include "diagnose/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

void *reserve(size_t size, int sharing) {
  void *block = mmap(NULL, size + 1, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return block == MAP_FAILED ? NULL : block;
}

_Noreturn void leave(int code) {
  for (;;)
    syscall(SYS_exit_group, code);
}

Ending in_copy(void (*work)(void *), void *state) {
  const long copy = syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
  if (copy == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    work(state);
    leave(FINISHED_CODE);
  }
  int status = 0;
  while (copy > 0 && waitpid(copy, &status, __WALL) < 0 && errno == EINTR)
    ;
  if (copy < 0 || (WIFEXITED(status) && WEXITSTATUS(status) == NO_SANDBOX_CODE))
    return NO_SANDBOX;
  if (WIFEXITED(status))
    return WEXITSTATUS(status) == FINISHED_CODE ? FINISHED : DOES_NOT_RETURN;
  return WTERMSIG(status) == SIGSYS ? HAS_EFFECTS : WTERMSIG(status) == SIGALRM ? IS_TOO_SLOW : DOES_NOT_RETURN;
}

/* Closes shared memory to writes, and opens private memory, since an input may be a constant.
 * Another thread may have held the locks of `malloc` and `stdio` when the copy was made, so this takes none. */
static _Bool arrange_memory(const void *except) {
  const int maps = syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY);
  char text[4096], line[64];
  size_t length = 0;
  for (long count; (count = syscall(SYS_read, maps, text, sizeof text)) != 0;) {
    if (count < 0)
      return 0;
    for (long at = 0; at < count; at++) {
      if (length < sizeof line - 1)
        line[length++] = text[at];
      if (text[at] != '\n')
        continue;
      line[length] = 0, length = 0;
      char *rest;
      const uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
      const _Bool is_open = rest[2] == 'w' && rest[4] == 's' && start != (uintptr_t)except;
      if (is_open && mprotect((void *)start, end - start, PROT_READ))
        return 0;
      if (strncmp(rest, " r--p", 5) == 0)
        mprotect((void *)start, end - start, PROT_READ | PROT_WRITE);
    }
  }
  return 1;
}
__attribute__((weak)) void omp_set_max_active_levels(int);

void isolate(const void *except) {
  const int nowhere = syscall(SYS_openat, AT_FDCWD, "/dev/null", O_WRONLY);
  if (dup2(nowhere, 1) < 0 || dup2(nowhere, 2) < 0 || !arrange_memory(except))
    leave(NO_SANDBOX_CODE);
  prctl(PR_SET_DUMPABLE, 0);
  for (int number = 1; number < NSIG; number++)
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  sigprocmask(SIG_SETMASK, &(sigset_t){0}, NULL);
  if (omp_set_max_active_levels)
    omp_set_max_active_levels(0);
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ANSWER(answer) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##answer)
#define UNLESS_SKIP(number, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, count)
#define ALLOW(number) UNLESS_SKIP(number, 1), ANSWER(ALLOW)
#define DENY(number, error) UNLESS_SKIP(number, 1), ANSWER(ERRNO | error)
#define ALLOW_IF(number, field, one, other) UNLESS_SKIP(number, 6), LOAD(field), ALLOW(one), ALLOW(other), ANSWER(KILL)

void forbid_effects(unsigned seconds) {
  struct sock_filter rules[] = {
      LOAD(nr),
      ALLOW(SYS_exit_group),
      ALLOW(SYS_brk),
      ALLOW(SYS_munmap),
      ALLOW(SYS_mremap),
      ALLOW(SYS_mprotect),
      ALLOW(SYS_fstat),
      ALLOW(SYS_newfstatat),
      ALLOW(SYS_clock_gettime),
      ALLOW(SYS_gettimeofday),
      ALLOW(SYS_getrusage),
      ALLOW(SYS_getrandom),
      ALLOW(SYS_getpid),
      ALLOW(SYS_gettid),
      ALLOW(SYS_sched_getaffinity),
      ALLOW(SYS_rt_sigaction),
      ALLOW(SYS_rt_sigprocmask),
      ALLOW(SYS_sigaltstack),
      DENY(SYS_madvise, EINVAL),
      DENY(SYS_ioctl, ENOTTY),
      DENY(SYS_tgkill, EPERM),
      ALLOW_IF(SYS_mmap, args[4], -1u, -1u),
      ALLOW_IF(SYS_write, args[0], 1, 2),
      ALLOW_IF(SYS_writev, args[0], 1, 2),
      ALLOW_IF(SYS_futex, args[1], FUTEX_WAKE, FUTEX_WAKE_PRIVATE),
      ANSWER(KILL),
  };
  const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  alarm(seconds);
  if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) || prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &filter))
    leave(NO_SANDBOX_CODE);
}
