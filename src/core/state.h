#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/matrix.h"

namespace helmholtz {

struct Axis {
  std::string name;
  size_t size = 1;
};

struct Array {
  // In the order in which they lie in a State. Shards share the fixed arrays, average the learned
  // ones, and each keep a copy of their own of the others, such as their Markov chains.
  enum class Role { fixed, per_shard, learned };

  std::string name;        // its path in a run file
  std::vector<Axis> axes;  // none for a number, one for a vector, two for a matrix
  Role role = Role::learned;
  size_t offset = 0;  // set by State

  // Needed only to go on training, so a file shows it to no reader.
  bool internal() const { return name.starts_with("internal/"); }
  size_t rows() const { return axes.size() == 2 ? axes.front().size : 1; }
  size_t cols() const { return axes.empty() ? 1 : axes.back().size; }
};

// Everything that training changes or needs, as one buffer with a table of contents, so that
// averaging and saving know no model. The buffer holds the arrays by their roles and then in the
// order given, and then each of the optimiser's moments laid out like the learned arrays.
class State {
 public:
  State() = default;
  State(std::vector<Array> arrays, size_t moments);

  const std::vector<Array>& arrays() const { return arrays_; }
  View operator[](std::string_view name);
  ConstView operator[](std::string_view name) const;

  std::span<float> values() { return values_; }
  std::span<const float> values() const { return values_; }
  std::span<float> averaged() { return values().subspan(fixed_size_); }

  std::span<float> per_shard() {
    return values().subspan(fixed_size_ - per_shard_size_, per_shard_size_);
  }

  // From a parameter to its first moment, and from that to its second, in floats.
  size_t moment_distance() const { return learned_size_; }

  State without_moments() const;
  bool finite() const { return all_finite(values_); }

  // The buffer without its padding, which is how files hold it.
  std::vector<float> packed() const;
  void unpack(std::span<const float> packed);

  static double bytes_needed(const std::vector<Array>& arrays, size_t moments);

 private:
  const Array& find(std::string_view name) const;
  template <class Visit>
  void for_each_row(const Visit& visit) const;

  std::vector<Array> arrays_;
  size_t fixed_size_ = 0;  // with the arrays of each shard
  size_t per_shard_size_ = 0;
  size_t learned_size_ = 0;
  size_t moments_ = 0;
  Floats values_;
};

}  // namespace helmholtz
