#include "analysis/inference.h"

#include "formats/checksum.h"
#include "math/units.h"
#include "models/energy/annealing.h"
#include "models/energy/landscape.h"
#include "models/helmholtz/free_energy.h"
#include "models/helmholtz/sweep.h"

namespace helmholtz {
namespace {

constexpr size_t kSamplingTemperatures = 500;

Matrix logits_of(ConstView connections, ConstBits from) {
  thread_local BitProduct product;
  Matrix logits(from.rows, connections.cols);
  product.multiply(from, weights_of(connections), bias_of(connections), logits);
  return logits;
}

BitMatrix likeliest_states(Matrix logits) {
  BitMatrix states(logits.rows(), logits.cols());
  for (float& logit : logits.view().with_padding()) logit = -logit;
  for (size_t r = 0; r < logits.rows(); ++r) pack_at_most(logits.view().row(r), -1e-30F, states[r]);
  return states;
}

// The layers above `layer` have no say in it.
Matrix mean_probabilities(Machine machine, ConstBits rows, size_t layer, size_t samples,
                          uint64_t seed) {
  const ConstView connections = machine.recognition[layer - 1];
  machine.recognition.resize(layer - 1);
  Matrix means(rows.rows, connections.cols);
  Sweep sweep;
  for (size_t r = 0; r < rows.rows; ++r) {
    Stream stream(seed, Purpose::evaluation, 0, checksum(bytes_of(rows.row(r))));
    sweep.recognise(machine, rows.slice(r, 1), samples, stream);
    Matrix probabilities = logits_of(connections, sweep[layer - 1].states);
    logits_to_probabilities(probabilities);
    for (size_t k = 0; k < samples; ++k) {
      for (size_t c = 0; c < means.cols(); ++c) means[r][c] += probabilities[k][c];
    }
  }
  for (float& mean : means.view().with_padding()) mean /= float(samples);
  return means;
}

}  // namespace

Examples draw_fantasies(const TrainedModel& model, size_t count, uint64_t seed, uint64_t block) {
  Stream stream(seed, Purpose::sampling, 0, block);
  Examples fantasies;
  if (model.is_energy()) {
    const Annealed drawn = anneal(hierarchy_in(model.parameters, model.settings().model), count,
                                  kSamplingTemperatures, stream);
    fantasies.values = unwhiten(whitening_of(model), drawn.points);
  } else {
    Sweep sweep;
    sweep.dream(machine_in(model.parameters), count, stream);
    fantasies.bits = sweep[0].states;
  }
  return fantasies;
}

Matrix layer_activities(const TrainedModel& model, const Examples& examples, size_t layer,
                        size_t samples) {
  if (model.is_energy()) {
    Landscape landscape;
    landscape.ascend(hierarchy_in(model.parameters, model.settings().model), examples.values, true);
    return landscape[layer - 1].x;
  }
  const Machine machine = machine_in(model.parameters);
  if (layer > 1)
    return mean_probabilities(machine, examples.bits, layer, samples, model.settings().data.seed);
  Matrix probabilities = logits_of(machine.recognition[0], examples.bits);
  logits_to_probabilities(probabilities);
  return probabilities;
}

Matrix costs_of(const TrainedModel& model, const Examples& examples, size_t samples) {
  std::vector<double> costs;
  if (model.is_energy()) {
    const Hierarchy hierarchy = hierarchy_in(model.parameters, model.settings().model);
    Landscape landscape;
    landscape.ascend(hierarchy, examples.values, true);
    costs = landscape.energies(hierarchy, examples.values);
  } else {
    costs =
        example_costs(machine_in(model.parameters), examples, samples, model.settings().data.seed);
  }
  Matrix column(costs.size(), 1);
  for (size_t r = 0; r < costs.size(); ++r) *column[r] = float(costs[r]);
  return column;
}

BitMatrix clean(const TrainedModel& model, ConstBits rows) {
  const Machine machine = machine_in(model.parameters);
  return likeliest_states(
      logits_of(machine.generative[0], likeliest_states(logits_of(machine.recognition[0], rows))));
}

}  // namespace helmholtz
