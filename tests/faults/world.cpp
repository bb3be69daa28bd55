// Turns, clocks and threads.
#include "tests/faults/world.h"

#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <vector>

#include "tests/faults/interposer.h"

namespace simulation {
namespace {

// A thread in a timed wait, as a lease's heartbeat is. It runs only while its process's main thread
// waits for it, so that nothing is left to the real scheduler.
struct Sleeper {
  pthread_cond_t* condition;
  pthread_mutex_t* mutex;
  Time until;
  bool due = false;
};

World* world = nullptr;
Worker* self = nullptr;
std::string root_folder;
std::vector<Sleeper*> sleepers;
sem_t fell_asleep;
thread_local bool is_main_thread = false;

void await(sem_t& semaphore) {
  while (sem_wait(&semaphore) != 0) {
  }
}

void wait_until(Time time) {
  self->wakes = time;
  world->pass_turn();
  await(self->turn);
  if (world->time > world->deadline) violate("the study does not come to an end");
}

void run_until_asleep(Sleeper& sleeper) {
  pthread_mutex_t* mutex = sleeper.mutex;
  pthread_mutex_lock(mutex);
  sleeper.due = true;
  pthread_cond_signal(sleeper.condition);
  pthread_mutex_unlock(mutex);
  await(fell_asleep);
}

Time nanoseconds(const timespec& time) { return time.tv_sec * kSecond + time.tv_nsec; }

}  // namespace

bool World::deals(Fault fault, uint64_t one_in) {
  if (budget[fault] == 0 || below(one_in) != 0) return false;
  --budget[fault];
  ++dealt[fault];
  return true;
}

void World::pass_turn() {
  Worker& next = *std::ranges::min_element(
      workers, {}, [](const Worker& worker) { return worker.pid == 0 ? INT64_MAX : worker.wakes; });
  time = std::max(time, next.wakes);
  sem_post(&next.turn);
}

void become_worker(World& shared, size_t worker, const std::string& root) {
  await(shared.workers[worker].turn);
  sem_init(&fell_asleep, 0, 0);
  root_folder = root;
  self = &shared.workers[worker];
  world = &shared;
  is_main_thread = true;
}

World* current_world() { return world; }
Worker& current_worker() { return *self; }
const std::string& current_root() { return root_folder; }

void let_time_pass(Time duration) {
  const Time end = world->time + duration;
  while (is_main_thread && !sleepers.empty()) {
    Sleeper& first = **std::ranges::min_element(sleepers, {}, &Sleeper::until);
    if (first.until > end) break;
    wait_until(first.until);
    run_until_asleep(first);
  }
  wait_until(end);
}

void pause_for(Time duration) {
  self->was_paused = true;
  wait_until(world->time + duration);
}

void violate(const std::string& what) {
  what.copy(world->violation.data(), world->violation.size() - 1);
  std::_Exit(kViolationStatus);
}

}  // namespace simulation

std::string interposer::host_name() {
  return simulation::world == nullptr ? "" : "node" + std::to_string(simulation::self->host);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the library's are reserved
extern "C" {

using namespace simulation;

// Each look takes a moment, so that a run which saves every millisecond saves after every step.
int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (world == nullptr) return REAL(clock_gettime)(clock, time);
  if (is_main_thread) world->time += kSecond / 500;
  const Time read = world->time + (clock == CLOCK_REALTIME ? world->skews[self->host] : 0);
  *time = {read / kSecond, read % kSecond};
  return 0;
}

// Any sleep may last longer than was asked, and this spares a waiting worker most of its polls.
int nanosleep(const timespec* duration, timespec* left) {
  if (world == nullptr) return REAL(nanosleep)(duration, left);
  let_time_pass(nanoseconds(*duration) + world->up_to(world->below(2) == 0 ? 0.1 : 40));
  return 0;
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*start)(void*),
                   void* argument) noexcept {
  const int error = REAL(pthread_create)(thread, attributes, start, argument);
  if (world != nullptr && error == 0) await(fell_asleep);
  return error;
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* until) {
  if (world == nullptr) return REAL(pthread_cond_clockwait)(condition, mutex, clock, until);
  Sleeper sleeper{condition, mutex, nanoseconds(*until)};
  sleepers.push_back(&sleeper);
  sem_post(&fell_asleep);
  pthread_cond_wait(condition, mutex);
  std::erase(sleepers, &sleeper);
  return sleeper.due ? ETIMEDOUT : 0;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
