// A simulated cluster. Its workers are real processes on real files, but only one runs at a time,
// and a seed decides which, what each clock says, and which calls go wrong.
#pragma once

#include <semaphore.h>
#include <sys/types.h>

#include <array>
#include <cstdint>
#include <random>
#include <string>

namespace simulation {

using Time = int64_t;  // nanoseconds, on the file server's clock
constexpr Time kSecond = 1'000'000'000;

enum Fault { kKill, kStop, kPause, kError, kLostReply, kStaleListing, kStaleName, kSkew, kFaults };
constexpr std::array<const char*, kFaults> kFaultNames{
    "kills",        "stop signals",   "pauses past the lease", "ESTALE or EIO",
    "lost replies", "stale listings", "names wrongly missing", "skewed clocks"};

constexpr int kKilledStatus = 137;
constexpr int kViolationStatus = 99;

struct Worker {
  sem_t turn;
  pid_t pid = 0;  // 0 once it has finished
  Time wakes = 0;
  size_t host = 0;
  bool was_paused = false;
};

// In memory that all workers share. Only the one whose turn it is touches it.
struct World {
  std::mt19937_64 random;
  Time time = 1'700'000'000 * kSecond;
  Time deadline = time + 20'000 * kSecond;
  std::array<Worker, 5> workers;
  std::array<Time, 3> skews{};        // by host
  std::array<int, kFaults> budget{};  // of what may still be dealt
  std::array<int, kFaults> dealt{};
  int takeovers = 0;  // of a lease whose holder had not ended

  uint64_t tenures = 0;                     // leases that have been created
  std::array<uint64_t, 8> latest_writer{};  // the tenure, for the study and each seed
  std::array<char, 512> violation{};

  uint64_t below(uint64_t bound) { return random() % bound; }
  Time up_to(double seconds) { return Time(below(uint64_t(seconds * kSecond))); }
  bool deals(Fault fault, uint64_t one_in);

  // Lets the worker run that wakes first.
  void pass_turn();
};

// From here on this process is that worker: it waits for its turns, and meets the world's faults in
// the files below `root`.
void become_worker(World& shared, size_t worker, const std::string& root);

// For the file system's side, which lives in the same process.
World* current_world();  // null if this is no worker
Worker& current_worker();
const std::string& current_root();
void let_time_pass(Time duration);  // heartbeats go on
void pause_for(Time duration);      // they do not
[[noreturn]] void violate(const std::string& what);

}  // namespace simulation
