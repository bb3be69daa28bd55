#include "models/energy/hierarchy.h"

#include "core/error.h"

namespace helmholtz {

std::string layer_array(size_t layer, const char* part) {
  return fmt::format("hierarchy/layer{}/{}", layer + 1, part);
}

std::string internal_array(size_t layer, const char* part) {
  return "internal/" + layer_array(layer, part);
}

std::vector<Array> hierarchy_arrays(size_t dimensions, const std::vector<size_t>& hidden) {
  Axis from{"units0", dimensions};
  std::vector<Array> arrays{{kEpsilonArray, {}}};
  for (size_t l = 0; l < hidden.size(); ++l) {
    const Axis to{fmt::format("units{}", l + 1), hidden[l]};
    arrays.insert(arrays.end(), {{layer_array(l, "weights"), {from, to}},
                                 {layer_array(l, "alpha"), {to}},
                                 {layer_array(l, "beta"), {to}},
                                 {internal_array(l, "input_mean"), {from}},
                                 {internal_array(l, "input_scale"), {}}});
    from = to;
  }
  return arrays;
}

Hierarchy hierarchy_in(const State& state, const Settings& settings) {
  Hierarchy hierarchy{{}, *state[kEpsilonArray].data};
  for (size_t l = 0; l < settings.model.depth(); ++l) {
    hierarchy.layers.push_back(
        {energy_of(settings).nonlinearity[l], state[layer_array(l, "weights")],
         state[layer_array(l, "alpha")].data, state[layer_array(l, "beta")].data});
  }
  return hierarchy;
}

void check_hierarchy(const Settings& settings) {
  const EnergySettings& own = energy_of(settings);
  const std::vector<size_t> hidden = settings.model.widths();
  const size_t depth = hidden.size();
  const size_t dimensions = settings.data.dimensions;
  if (own.training != Training::joint && (depth == 1 || settings.model.steps < 2 * depth)) {
    refuse(
        "--training: layer by layer needs two or more --hidden layers, and two --steps for each");
  }
  if (own.training == Training::greedy && own.objective == Objective::likelihood)
    refuse("--training greedy is a way of score matching: use joint or frozen for the likelihood");
  for (size_t l = 0; l < depth; ++l) {
    if (own.epsilon == 0 && (own.nonlinearity[l] == Nonlinearity::asinh || hidden[0] < dimensions ||
                             own.learn_epsilon)) {
      refuse(
          "--epsilon 0 cannot be learned, and gives a density only with student-t layers and at "
          "least {} units in the first",
          dimensions);
    }
    if (own.training != Training::greedy || l + 1 == depth) continue;
    if (hidden[l] != dimensions) {
      refuse(
          "--training greedy needs square layers under the top one, or their output has no "
          "density: layer {} "
          "has {} units for {} dimensions. Use joint or frozen",
          l + 1, hidden[l], dimensions);
    }
    if (own.nonlinearity[l] != Nonlinearity::asinh) {
      refuse(
          "--training greedy needs monotone layers under the top one, and student-t in layer {} is "
          "not. "
          "Use asinh there, or joint or frozen",
          l + 1);
    }
  }
}

}  // namespace helmholtz
