// Each thread of a launch is a real one, and they take turns. This file is built without ThreadSanitizer,
// which therefore sees no order between them but that of CUDA's own barriers, and none between blocks.
#include "runner.h"

#include <cstdio>
#include <cstdlib>
#include <linux/futex.h>
#include <pthread.h>
#include <sanitizer/tsan_interface.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <vector>

extern "C" char __start_block_memory[], __stop_block_memory[];
extern "C" void AnnotateIgnoreWritesBegin(const char *, int), AnnotateIgnoreWritesEnd(const char *, int);

// It makes the section of `__shared__` variables whole pages.
__attribute__((section("block_memory"), aligned(4096), used)) static char last_page[4096];

unsigned warp_size = 32;

namespace {

enum class State { Ready, Waiting, Done };

struct Thread {
  Place place;
  pthread_t handle;
  int turn;
  State state;
  Reason reason;
  uint64_t mask;
  uint64_t value;
  const void *site;
  Meeting meeting;
  // What ThreadSanitizer hangs the order of a barrier on: this thread's for its next, and everyone's from its last.
  uint64_t tokens[2], barriers;
  void *others[1024];
};

Thread *block, *end_of_grid;
size_t block_size;
thread_local Thread *self;

// Blocks and warps run in another order each time, which is the same in each run of the program.
size_t draw(size_t count) {
  static uint64_t state;
  return ((state = 6364136223846793005 * state + 1442695040888963407) >> 33) % count;
}

void await_turn() {
  while (!__atomic_exchange_n(&self->turn, 0, __ATOMIC_ACQUIRE))
    syscall(SYS_futex, &self->turn, FUTEX_WAIT_PRIVATE, 0, nullptr);
}

void give_turn(Thread *thread) {
  __atomic_store_n(&thread->turn, 1, __ATOMIC_RELEASE);
  syscall(SYS_futex, &thread->turn, FUTEX_WAKE_PRIVATE, 1);
}

// Shared memory starts as NaN, and without a history.
void start_block() {
  AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
  mmap(__start_block_memory, __stop_block_memory - __start_block_memory, PROT_READ | PROT_WRITE,
       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  for (char *byte = __start_block_memory; byte < __stop_block_memory; byte += sizeof(long))
    *reinterpret_cast<volatile long *>(byte) = -1;
  AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
}

// Ends the meeting at which `first` waits, if all who belong to it have come.
bool end_meeting(Thread *first) {
  const bool is_block = first->reason == Reason::Block;
  Thread *const start = is_block ? block : first - first->place.lane;
  Thread *members[1024];
  Meeting meeting;
  meeting.lanes = meeting.count = meeting.votes = 0;
  for (Thread *other = start; other < block + block_size && (is_block || other < start + warp_size); other++) {
    const bool is_here = other->state == State::Waiting && other->reason == first->reason &&
                         other->mask == first->mask && other->site == first->site;
    if (is_here) {
      members[meeting.count++] = other;
      meeting.lanes |= 1ull << other->place.lane;
      meeting.votes += other->value != 0;
      meeting.values[other->place.lane] = other->value;
    } else if (other->state != State::Done && first->mask >> other->place.lane & 1) {
      return false;
    }
  }
  for (unsigned index = 0; index < meeting.count; index++) {
    Thread *member = members[index];
    member->state = State::Ready;
    member->meeting.lanes = meeting.lanes, member->meeting.count = meeting.count, member->meeting.votes = meeting.votes;
    for (unsigned lane = 0; lane < warp_size; lane++)
      member->meeting.values[lane] = meeting.lanes >> lane & 1 ? meeting.values[lane] : ~uint64_t{};
    for (unsigned other = 0; other < meeting.count; other++)
      member->others[other] = &members[other]->tokens[members[other]->barriers % 2];
  }
  return true;
}

// Null when the launch is over. Lanes converge only when nothing else can go on.
Thread *next_thread() {
  for (; block < end_of_grid; block += block_size, start_block()) {
    bool is_stuck = false;
    const size_t first = warp_size * draw((block_size + warp_size - 1) / warp_size);
    for (size_t step = 0; step < block_size; step++)
      if (Thread *thread = block + (first + step) % block_size; thread->state == State::Ready)
        return thread;
    for (bool converges : {false, true})
      for (Thread *thread = block; thread < block + block_size; thread++)
        if (thread->state == State::Waiting && (thread->reason == Reason::Convergence) == converges) {
          if (end_meeting(thread))
            return thread;
          is_stuck = true;
        }
    if (is_stuck)
      stop("the threads of a block wait for each other at different places");
  }
  return nullptr;
}

void *live(void *thread) {
  self = static_cast<Thread *>(thread);
  await_turn();
  self->place.launch->kernel(self->place.launch->arguments);
  self->state = State::Done;
  if (Thread *next = next_thread())
    give_turn(next);
  return nullptr;
}

Extent point(size_t number, Extent extent) {
  return {unsigned(number % extent.x), unsigned(number / extent.x % extent.y), unsigned(number / extent.x / extent.y)};
}

} // namespace

void stop(const char *message) {
  fprintf(stderr, "%s\n", message);
  _exit(1);
}

const Place &place() { return self->place; }

const Meeting &meet(Reason reason, uint64_t mask, uint64_t value, const void *site) {
  if (reason != Reason::Convergence && !(mask >> self->place.lane & 1))
    stop("a lane is missing from its own mask");
  const bool orders = reason == Reason::Block || reason == Reason::Warp;
  if (orders)
    __tsan_release(&self->tokens[++self->barriers % 2]);
  self->state = State::Waiting, self->reason = reason, self->mask = mask, self->value = value, self->site = site;
  give_turn(next_thread());
  await_turn();
  for (unsigned other = 0; orders && other < self->meeting.count; other++)
    __tsan_acquire(self->others[other]);
  return self->meeting;
}

void run(const Launch &launch) {
  block_size = launch.block.x * launch.block.y * launch.block.z;
  std::vector<Thread> threads(block_size * launch.grid.x * launch.grid.y * launch.grid.z);
  block = threads.data(), end_of_grid = block + threads.size();
  std::vector<size_t> order(threads.size() / block_size);
  for (size_t last = 0; last < order.size(); last++) {
    const size_t other = draw(last + 1);
    order[last] = order[other], order[other] = last;
  }
  start_block();
  for (size_t number = 0; number < threads.size(); number++) {
    const size_t within = number % block_size;
    threads[number].place = {&launch, point(order[number / block_size], launch.grid), point(within, launch.block),
                             unsigned(within % warp_size)};
    if (pthread_create(&threads[number].handle, nullptr, live, &threads[number]))
      stop("cannot start a thread");
  }
  give_turn(block);
  for (Thread &thread : threads)
    pthread_join(thread.handle, nullptr);
}
