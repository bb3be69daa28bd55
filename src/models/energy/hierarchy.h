// The Cooperative Energy Hierarchy's parameters. docs/energy.md has the mathematics.
#pragma once

#include <string>
#include <vector>

#include "core/state.h"
#include "data/data_settings.h"
#include "data/whitening.h"
#include "models/model_settings.h"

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

std::vector<Array> hierarchy_arrays(size_t width, size_t dimensions,
                                    const std::vector<size_t>& hidden);
Hierarchy hierarchy_in(const State& state, const ModelSettings& settings);

void store_whitening(const Whitening& whitening, State& state);
Whitening whitening_in(const State& state, const DataSettings& data);

// Refuses a hierarchy that has no density, or that its way of training does not apply to.
void check_hierarchy(const ModelSettings& settings, size_t dimensions);

}  // namespace helmholtz
