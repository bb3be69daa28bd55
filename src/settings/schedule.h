// Learning rates by layer and step.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace helmholtz {

// A value for each layer from the data upward. The last one stands for all layers above it.
template <class T>
struct PerLayer {
  std::vector<T> values;

  T operator[](size_t layer) const { return values[std::min(layer, values.size() - 1)]; }
};

struct Schedule {
  struct Phase {
    PerLayer<double> rates;
    uint64_t until = std::numeric_limits<uint64_t>::max();
  };
  std::vector<Phase> phases;

  void drop_phases_from(uint64_t step);  // which a run of that many steps never reaches
  void shorten(uint64_t factor);
  void multiply(double factor);
  const PerLayer<double>& rates_at(uint64_t step) const;
};

// As in "0.1/0.001 until 1e5 then 0.01".
Schedule parse_schedule(std::string_view text);
std::string format_schedule(const Schedule& schedule);

enum class Decay { none, cosine, linear, second_half, one_cycle };

// What is left of the rate at `step` when it falls to nothing over `steps`.
double decay_factor(Decay decay, uint64_t step, uint64_t steps);

}  // namespace helmholtz
