#include "analysis/inference.h"

#include <numbers>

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

// Of `measure(bits)`, which gives `width` values for each row of bits, over `samples` binarizations
// of each row of `probabilities`. The draws depend on nothing but the row.
template <class Measure>
Matrix mean_over_binarizations(ConstView probabilities, size_t width, size_t samples, uint64_t seed,
                               const Measure& measure) {
  Matrix means(probabilities.rows, width);
  Floats uniforms(padded(probabilities.cols));
  BitMatrix bits;
  for (size_t r = 0; r < probabilities.rows; ++r) {
    Stream stream(seed, Purpose::binarization, 0, checksum(bytes_of(probabilities.row(r))));
    std::vector<double> sums(means.cols());
    for (size_t done = 0; done < samples; done += bits.rows()) {
      bits.reshape(std::min(kSweepRows, samples - done), probabilities.cols);
      for (size_t k = 0; k < bits.rows(); ++k)
        draw_bits(probabilities.row(r), stream, uniforms, bits[k]);
      const Matrix values = measure(bits, stream);
      for (size_t k = 0; k < values.rows(); ++k)
        std::transform(sums.begin(), sums.end(), values[k], sums.begin(), std::plus());
    }
    std::ranges::transform(sums, means[r],
                           [&](double sum) { return float(sum / double(samples)); });
  }
  return means;
}

// Of the units of `layer`, after `samples` passes from each row. The layers above have no say in
// it.
Matrix probabilities_after_passes(Machine machine, ConstBits rows, size_t layer, size_t samples,
                                  Sweep& sweep, Stream& stream) {
  const ConstView connections = machine.recognition[layer - 1];
  machine.recognition.resize(layer - 1);
  sweep.recognise(machine, rows, samples, stream);
  Matrix probabilities = logits_of(connections, sweep[layer - 1].states);
  logits_to_probabilities(probabilities);
  return probabilities;
}

Matrix mean_probabilities(const Machine& machine, ConstBits rows, size_t layer, size_t samples,
                          uint64_t seed) {
  Matrix means(rows.rows, machine.width(layer));
  Sweep sweep;
  for (size_t r = 0; r < rows.rows; ++r) {
    Stream stream(seed, Purpose::evaluation, 0, checksum(bytes_of(rows.row(r))));
    const Matrix probabilities =
        probabilities_after_passes(machine, rows.slice(r, 1), layer, samples, sweep, stream);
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
    fantasies.values = unwhiten(model.profile.whitening, drawn.points);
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
  if (!examples.binary()) {
    Sweep sweep;
    return mean_over_binarizations(examples.values, machine.width(layer), samples,
                                   model.settings().data.seed, [&](ConstBits bits, Stream& stream) {
                                     return probabilities_after_passes(machine, bits, layer, 1,
                                                                       sweep, stream);
                                   });
  }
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
    for (size_t r = 0; r < costs.size(); ++r) costs[r] += examples.cost_offset(r);
  } else if (!examples.binary()) {
    Sweep sweep;
    return mean_over_binarizations(examples.values, 1, samples, model.settings().data.seed,
                                   [&](ConstBits bits, Stream& stream) {
                                     sweep.wake(machine_in(model.parameters), bits, 1, stream);
                                     const std::vector<double>& log_weights = sweep.log_weights();
                                     Matrix column(bits.rows, 1);
                                     for (size_t r = 0; r < bits.rows; ++r)
                                       *column[r] = float(-std::numbers::log2e * log_weights[r]);
                                     return column;
                                   });
  } else {
    costs =
        example_costs(machine_in(model.parameters), examples, samples, model.settings().data.seed);
  }
  Matrix column(costs.size(), 1);
  for (size_t r = 0; r < costs.size(); ++r) *column[r] = float(costs[r]);
  return column;
}

BitMatrix clean(const TrainedModel& model, const Examples& examples, size_t samples) {
  const Machine machine = machine_in(model.parameters);
  const auto clean_bits = [&](ConstBits rows) {
    return likeliest_states(logits_of(machine.generative[0],
                                      likeliest_states(logits_of(machine.recognition[0], rows))));
  };
  if (examples.binary()) return clean_bits(examples.bits);
  Matrix shares = mean_over_binarizations(
      examples.values, machine.width(0), samples, model.settings().data.seed,
      [&](ConstBits bits, Stream&) { return to_floats(clean_bits(bits)); });
  for (float& share : shares.view().with_padding()) share -= 0.5F;
  return likeliest_states(std::move(shares));
}

}  // namespace helmholtz
