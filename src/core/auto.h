#pragma once

#include <concepts>
#include <optional>

#include "core/assert.h"

namespace helmholtz {

// A setting that may be 'auto': left open until the data is known. It must not be used before that.
template <class T>
class Auto {
 public:
  Auto() = default;
  Auto(T value) : value_(value) {}

  bool is_auto() const { return !value_; }
  void settle(T value) { value_ = value_.value_or(value); }  // unless it has a value already

  T operator*() const {
    HELMHOLTZ_ASSERT(value_.has_value());
    return value_.value_or(T{});
  }
  operator T() const { return **this; }

  template <std::same_as<Auto> Other>  // so that comparing with a plain value needs a value
  bool operator==(const Other& other) const {
    return value_ == other.value_;
  }

 private:
  std::optional<T> value_;
};

}  // namespace helmholtz
