#pragma once

#include <unistd.h>

#include <chrono>
#include <ctime>
#include <thread>

namespace helmholtz {

// Seconds since an arbitrary moment. It never runs backwards.
inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Seconds since 1970 by this host's clock, which may differ from any other's.
inline double calendar_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

inline double seconds_of(const timespec& time) {
  return double(time.tv_sec) + 1e-9 * double(time.tv_nsec);
}

// Measures from when it is made.
class Stopwatch {
 public:
  double wall_seconds() const { return now() - wall_; }
  double cpu_seconds() const { return process_seconds() - (getpid() == process_ ? cpu_ : 0); }

 private:
  static double process_seconds() { return double(std::clock()) / CLOCKS_PER_SEC; }

  double wall_ = now();
  double cpu_ = process_seconds();
  pid_t process_ = getpid();  // a copy's processor time starts from nothing
};

inline void sleep_for(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

}  // namespace helmholtz
