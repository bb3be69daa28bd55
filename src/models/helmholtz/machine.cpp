#include "models/helmholtz/machine.h"

#include <fmt/format.h>

#include <cmath>

#include "math/random.h"
#include "models/baseline.h"

namespace helmholtz {
namespace {

// 1 or -1. It lies among the parameters, so that a run which starts from them keeps it whatever
// its own seed.
constexpr const char* kDirectionArray = "generative/layer0/lateral_direction";

// A State keeps arrays in the order of `machine_arrays`, so a bias lies right below its weights.
template <class T>
Connections<T> find_connections(const std::vector<Array>& arrays, T* values) {
  Connections<T> result;
  for (size_t a = 0; a < arrays.size(); ++a) {
    const Array& first = arrays[a];
    if (first.name == kDirectionArray) {
      if (values[first.offset] < 0) result.data_direction = Direction::backward;
      continue;
    }
    if (first.name.ends_with("/lateral")) {
      result.lateral.push_back(
          {values + first.offset, first.rows(), first.cols(), row_stride(first.cols())});
      continue;
    }
    const size_t from = first.axes.size() == 2 ? arrays[a++].rows() : 0;
    (first.name.starts_with("generative") ? result.generative : result.recognition)
        .push_back({values + first.offset, from + 1, first.cols(), row_stride(first.cols())});
  }
  return result;
}

}  // namespace

Machine machine_in(const State& state) {
  return find_connections(state.arrays(), state.values().data());
}

Machine machine_of(const Fitted& model) {
  Machine machine = machine_in(model.parameters);
  machine.decisions = model.profile.decisions();
  return machine;
}

Connections<float> connections_in(State& state) {
  return find_connections(state.arrays(), state.values().data());
}

std::vector<Array> machine_arrays(size_t data_width, const std::vector<size_t>& hidden,
                                  Laterals laterals, LateralOrder order) {
  const auto axis = [&](size_t layer) {
    return Axis{fmt::format("units{}", layer), layer == 0 ? data_width : hidden[layer - 1]};
  };
  std::vector<Array> arrays;
  const auto connect = [&](const char* direction, size_t from, size_t to) {
    const std::string group = fmt::format("{}/layer{}/", direction, to);
    if (from <= hidden.size()) arrays.push_back({group + "weights", {axis(from), axis(to)}});
    arrays.push_back({group + "bias", {axis(to)}});
  };
  for (size_t layer = 0; layer <= hidden.size(); ++layer) connect("generative", layer + 1, layer);
  for (size_t layer = 1; layer <= hidden.size(); ++layer) connect("recognition", layer - 1, layer);
  const size_t lateral_layers = std::array<size_t, 3>{0, 1, hidden.size()}.at(size_t(laterals));
  for (size_t layer = 0; layer < lateral_layers; ++layer) {
    const Axis targets{fmt::format("lateral_targets{}", layer),
                       lateral_group_size(axis(layer).size)};
    arrays.push_back({fmt::format("generative/layer{}/lateral", layer), {axis(layer), targets}});
  }
  if (lateral_layers > 0 && order != LateralOrder::forward)
    arrays.push_back({kDirectionArray, {}, Array::Role::fixed});
  return arrays;
}

void initialize_machine(const Settings& settings, const Dataset& data, State& state) {
  const MachineSettings& own = settings.own<MachineSettings>();
  const Connections<float> net = connections_in(state);
  Stream stream(settings.model.seed, Purpose::initial_weights, 0, 0);
  const auto start = [&](View layer, double bias) {
    const View weights = weights_of(layer);
    if (own.initial_weights > 0) {
      stream.fill_normal(weights);
      const auto scale = float(own.initial_weights / std::sqrt(weights.rows + weights.cols));
      for (float& weight : weights.with_padding()) weight *= scale;
    }
    std::ranges::fill(layer.row(weights.rows), float(bias));
  };
  if (net.has_laterals(0) && own.lateral_order != LateralOrder::forward) {
    const bool backward =
        own.lateral_order == LateralOrder::backward || settings.model.seed % 2 == 0;
    *state[kDirectionArray].data = backward ? -1 : 1;
  }
  start(net.generative[0], 0);
  for (size_t l = 0; l < net.depth(); ++l) {
    start(net.generative[l + 1], own.hidden_bias[l]);
    start(net.recognition[l], own.recognition_bias[l]);
  }
  if (own.data_bias == DataBias::mean) {
    float* bias = net.generative[0][net.width(1)];
    const PriorRows prior = prior_for(data.profile, own.prior_rows);
    for (size_t c = 0; c < data.width; ++c) {
      const double mean = prior.count > 0 && !data.profile.coding
                              ? prior.smooth(data.profile.means[c], data.profile.training_rows)
                              : std::clamp(data.profile.means[c], 1e-3, 1 - 1e-3);
      bias[c] = float(std::log(mean / (1 - mean)));
    }
  }
}

}  // namespace helmholtz
