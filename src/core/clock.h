#pragma once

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

inline void sleep_for(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

}  // namespace helmholtz
