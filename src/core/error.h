#pragma once

#include <fmt/format.h>

#include <functional>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace helmholtz {

// A mistake in what the user asked for or supplied, as opposed to a failure of the machine.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw std::runtime_error(fmt::format(message, std::forward<Args>(args)...));
}

// Runs `action`, and puts `where` in front of any refusal that comes out of it.
template <class Action>
auto in_context(std::string_view where, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    refuse("{}: {}", where, error.what());
  }
}

// Another process has taken over what this one was writing.
struct LeaseLost : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A stop was asked for during a wait, when there was nothing to save.
struct Stopped : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Polled inside long computations, which give up early once it returns true.
using StopRequest = std::function<bool()>;

inline bool never_stop() { return false; }

}  // namespace helmholtz
