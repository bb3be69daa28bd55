// What a trained machine makes of each example.
#include <cmath>

#include "formats/checksum.h"
#include "models/helmholtz/completer.h"
#include "models/helmholtz/free_energy.h"
#include "models/helmholtz/machine_family.h"
#include "models/helmholtz/sweep.h"

namespace helmholtz {
namespace {

// Gives a row of results for each row of bits.
using Measure = std::function<Matrix(const Examples& bits, Stream& stream)>;

// For each example, the mean of `measure` over `samples` draws of bits from its probabilities.
// The random numbers depend on nothing but the example.
Matrix mean_over_binarizations(const Examples& examples, size_t width, size_t samples,
                               uint64_t seed, const Measure& measure) {
  Matrix means(examples.count(), width);
  Floats uniforms(padded(examples.width()));
  Examples drawn;
  for (size_t r = 0; r < examples.count(); ++r) {
    const std::span<const float> probabilities = examples.values.view().row(r);
    Stream stream(seed, Purpose::binarization, 0, checksum(bytes_of(probabilities)));
    std::vector<double> sums(width);
    for (size_t done = 0; done < samples; done += drawn.count()) {
      drawn.bits.reshape(std::min(kSweepRows, samples - done), examples.width());
      for (size_t k = 0; k < drawn.count(); ++k)
        draw_bits(probabilities, stream, uniforms, drawn.bits[k]);
      const Matrix values = measure(drawn, stream);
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
  if (layer > 1) sweep.recognize(machine, rows, samples, stream);
  Conditional units;
  LayerScratch precise;  // since the first layer's probabilities have no noise of draws
  units.condition_on(connections, layer > 1 ? sweep[layer - 1].states : rows,
                     layer > 1 ? sweep.scratch() : precise);
  return units.take_probabilities();
}

Matrix mean_activities(const Machine& machine, ConstBits rows, size_t layer, size_t samples,
                       uint64_t seed, Sweep& sweep) {
  Matrix means(rows.rows, machine.width(layer));
  for (size_t r = 0; r < rows.rows; ++r) {
    Stream stream(seed, Purpose::evaluation, 0, checksum(bytes_of(rows.row(r))));
    const Matrix passes =
        probabilities_after_passes(machine, rows.slice(r, 1), layer, samples, sweep, stream);
    for (size_t k = 0; k < samples; ++k)
      std::transform(passes[k], passes[k] + passes.cols(), means[r], means[r], std::plus());
  }
  for (float& mean : means.view().with_padding()) mean /= float(samples);
  return means;
}

// Column by column, the likeliest bin.
BitMatrix likeliest_cells(const Machine& machine, View logits) {
  const Decisions& decisions = *machine.decisions;
  BitMatrix states(logits.rows, logits.cols);
  for (size_t turn = 0; turn < decisions.columns(); ++turn) {
    const size_t column = in_turn(turn, decisions.columns(), machine.data_direction);
    const std::vector<Decisions::Path> paths = decisions.paths(column);
    for (size_t r = 0; r < logits.rows; ++r) {
      std::vector<double> chances(paths.size());
      decisions.add_chances(column, logits[r], 1, chances);
      for (const auto& [unit, on] :
           paths[size_t(std::ranges::max_element(chances) - chances.begin())]) {
        set_bit(states[r], unit, on);
        if (on && machine.has_laterals(0))
          add_lateral_row(unit, machine.lateral[0][unit], logits.row(r), machine.data_direction);
      }
    }
  }
  return states;
}

BitMatrix clean(const Machine& machine, ConstBits rows) {
  LayerScratch scratch;
  Conditional layer;
  layer.condition_on(machine.recognition[0], rows, scratch);
  const BitMatrix causes = layer.take_likeliest_states();
  layer.condition_on(machine.generative[0], causes, scratch);
  if (!machine.decisions->are_bits()) return likeliest_cells(machine, layer.logits);
  if (!machine.has_laterals(0)) return layer.take_likeliest_states();
  BitMatrix cleaned;
  decide_in_turn(machine.lateral[0], machine.data_direction, {}, layer.logits, cleaned);
  return cleaned;
}

}  // namespace

std::optional<Recognizer> machine_recognizer(const Fitted& model,
                                             const RecognitionRequest& request) {
  const Machine machine = machine_of(model);
  const uint64_t seed = model.settings.data.seed;
  const size_t layer = request.layer;
  const size_t samples = request.samples_or_usual();
  const bool by_chance = model.settings.data.binarize > Binarize::threshold;
  const auto sweep = std::make_shared<Sweep>();
  const auto completer = std::make_shared<Completer>(machine);

  if (request.output == "activities") {
    const Measure one_pass = [=](const Examples& rows, Stream& stream) {
      return probabilities_after_passes(machine, rows.bits, layer, 1, *sweep, stream);
    };
    const auto apply = [=](const Examples& rows) -> Examples {
      if (!rows.binary())
        return {.values =
                    mean_over_binarizations(rows, machine.width(layer), samples, seed, one_pass)};
      Stream unused(seed, Purpose::evaluation, 0, 0);
      const Examples seen{.bits = completer->for_recognition(rows, seed)};
      return {.values = layer == 1
                            ? one_pass(seen, unused)
                            : mean_activities(machine, seen.bits, layer, samples, seed, *sweep)};
    };
    return Recognizer{machine.width(layer), apply, by_chance || layer > 1};
  }
  if (request.output == "cleaned") {
    const auto apply = [=](const Examples& rows) -> Examples {
      if (rows.binary()) return {.bits = clean(machine, completer->for_recognition(rows, seed))};
      Conditional majority{mean_over_binarizations(
          rows, rows.width(), samples, seed,
          [&](const Examples& drawn, Stream&) { return to_floats(clean(machine, drawn.bits)); })};
      for (float& share : majority.logits.view().with_padding()) share -= 0.5F;
      return {.bits = majority.take_likeliest_states()};
    };
    return Recognizer{machine.width(0), apply, by_chance, true};
  }
  if (request.output != "cost" && request.output != "log-likelihood") return std::nullopt;
  const Score score =
      request.output == "cost" ? Score::free_energy_in_bits : Score::log_likelihood_in_nats;
  // One explanation of each binarization gives the mean cost, but each likelihood needs many.
  const size_t explanations = request.output == "cost" ? 1 : samples;
  const size_t binarizations =
      request.output == "cost" ? samples : size_t(std::ceil(std::sqrt(samples)));
  const bool anneals = request.output == "log-likelihood" && request.samples.is_auto();
  const LikelihoodMeter likelihoods = machine_likelihoods(model, {});
  const auto scores_of = [=](Examples rows, size_t draws, uint64_t own_seed) {
    if (rows.counted.rows() == 0)
      rows.cost_offsets.clear();  // the generator's, which are for means
    if (!anneals) return score_examples(machine, rows, score, draws, own_seed);
    Matrix column;
    for (const RowLikelihood& found : likelihoods(rows))
      column.append(std::array{float(found.nats)});
    return column;
  };
  const auto apply = [=](const Examples& rows) -> Examples {
    if (rows.binary()) return {.values = scores_of(rows, samples, seed)};
    return {.values = mean_over_binarizations(
                rows, 1, binarizations, seed, [&](const Examples& drawn, Stream& stream) {
                  return scores_of(drawn, explanations, stream.word());
                })};
  };
  return Recognizer{1, apply, true};
}

}  // namespace helmholtz
