// The Cooperative Energy Hierarchy's parameters. From a whitened example x_0, layer l computes
//
//     u_l = x_(l-1) W_l + beta_l        x_l = alpha_l f(u_l)
//
// and the energy is E = epsilon |x_0|^2 + the sum of every unit's output. p(x_0) is exp(-E) / Z.
#pragma once

#include <string>
#include <vector>

#include "core/state.h"
#include "models/energy/energy_settings.h"

namespace helmholtz {

// Views into a State. A layer that has not been trained yet has an alpha of zero, and so no effect.
struct Hierarchy {
  struct Layer {
    Nonlinearity kind;
    ConstView weights;  // [from, to]
    const float* alpha;
    const float* beta;
  };
  std::vector<Layer> layers;
  float epsilon = 0;

  size_t dimensions() const { return layers[0].weights.rows; }
};

constexpr const char* kEpsilonArray = "hierarchy/epsilon";

// Layers are counted from 0 here, and from 1 in files.
std::string layer_array(size_t layer, const char* part);
std::string internal_array(size_t layer, const char* part);

std::vector<Array> hierarchy_arrays(size_t dimensions, const std::vector<size_t>& hidden);
Hierarchy hierarchy_in(const State& state, const Settings& settings);

// Refuses a hierarchy that has no density, or that its way of training does not apply to.
void check_hierarchy(const Settings& settings);

}  // namespace helmholtz
