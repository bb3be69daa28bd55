#pragma once

#include <chrono>
#include <thread>

namespace helmholtz {

// Seconds since an arbitrary moment. It never runs backwards.
inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline void sleep_for(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

}  // namespace helmholtz
