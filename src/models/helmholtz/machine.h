// The Helmholtz machine's parameters. Layer 0 is the data, and layer `depth` the top.
#pragma once

#include <memory>
#include <vector>

#include "core/state.h"
#include "data/dataset.h"
#include "data/decisions.h"
#include "models/fitted.h"
#include "models/helmholtz/laterals.h"
#include "models/helmholtz/layer.h"
#include "models/helmholtz/machine_settings.h"

namespace helmholtz {

// Views into a State. Each matrix is [from + 1, to]: the weights, and below them the bias.
template <class T>
struct Connections {
  std::vector<MatrixView<T>> generative;   // [l] leads into layer l; the top one is a bias alone
  std::vector<MatrixView<T>> recognition;  // [l] leads out of layer l
  // [l] lies within layer l, as laterals.h has it. Only so many of the lowest layers have any.
  std::vector<MatrixView<T>> lateral = {};
  Direction data_direction = Direction::forward;

  // Of the data layer. Only rows that have counted units need it, and fantasies of a table.
  std::shared_ptr<const Decisions> decisions = {};

  bool has_laterals(size_t layer) const { return layer < lateral.size(); }
  Direction direction(size_t layer) const { return direction_of(layer, data_direction); }
  size_t depth() const { return recognition.size(); }
  size_t width(size_t layer) const { return generative[layer].cols; }
};

using Machine = Connections<const float>;

Machine machine_in(const State& state);
Machine machine_of(const Fitted& model);  // with its decisions
Connections<float> connections_in(State& state);

std::vector<Array> machine_arrays(size_t data_width, const std::vector<size_t>& hidden,
                                  Laterals laterals = Laterals::none,
                                  LateralOrder order = LateralOrder::forward);
void initialize_machine(const Settings& settings, const Dataset& data, State& state);

}  // namespace helmholtz
