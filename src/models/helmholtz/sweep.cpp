#include "models/helmholtz/sweep.h"

#include "math/units.h"
#include "models/helmholtz/cells.h"

namespace helmholtz {

ConstBits Sweep::states_above(size_t layer) const {
  return layer + 1 < layers_.size() ? layers_[layer + 1].states : ConstBits{.rows = 1};
}

void Sweep::predict_downward(const Machine& machine, size_t layer, size_t group) {
  layers_[layer].generative.condition_on(machine.generative[layer], states_above(layer), scratch_,
                                         layer == machine.depth() ? 1 : group);
}

void Sweep::take_data(const Machine& machine, ConstBits data, size_t samples) {
  passes_ = data.rows * samples;
  layers_.resize(machine.depth() + 1);
  layers_[0].states.reshape(data.rows, data.cols);
  for (size_t r = 0; r < data.rows; ++r) std::ranges::copy(data.row(r), layers_[0].states[r]);
}

// The logits of a layer whose states are there already.
void Sweep::predict_given(const Machine& machine, size_t layer, size_t group) {
  predict_downward(machine, layer, group);
  if (!machine.has_laterals(layer)) return;
  lateral_sums(machine.lateral[layer], machine.direction(layer), layers_[layer].states,
               scratch_.product, layers_[layer].lateral_sums);
  layers_[layer].generative.add_sums(layers_[layer].lateral_sums);
}

void Sweep::draw_downward(const Machine& machine, size_t layer, Stream& stream) {
  predict_downward(machine, layer, 1);
  Layer& own = layers_[layer];
  if (layer == 0 && machine.decisions && !machine.decisions->are_bits()) {
    dream_cells(machine, stream);
  } else if (machine.has_laterals(layer)) {
    own.generative.draw_with_laterals(machine.lateral[layer], machine.direction(layer), stream,
                                      own.states);
  } else {
    own.generative.draw(passes_, stream, scratch_, own.states);
  }
}

void Sweep::recognize(const Machine& machine, ConstBits data, size_t samples, Stream& stream) {
  take_data(machine, data, samples);
  for (size_t l = 0; l < machine.depth(); ++l) {
    Layer& above = layers_[l + 1];
    above.recognition.condition_on(machine.recognition[l], layers_[l].states, scratch_,
                                   l == 0 ? 1 : samples);
    above.recognition.draw(passes_, stream, scratch_, above.states);
  }
}

void Sweep::wake(const Machine& machine, const DataRows& data, size_t samples, Stream& stream) {
  recognize(machine, data.states, samples, stream);
  explain_data(machine, data, samples, stream);
  for (size_t l = 1; l <= machine.depth(); ++l) {
    predict_given(machine, l, samples);
    layers_[l].generative.score(passes_, layers_[l].states);
  }
}

const std::vector<double>& Sweep::explain_by_prior(const Machine& machine, const DataRows& row,
                                                   size_t samples, Stream& stream) {
  take_data(machine, row.states, samples);
  for (size_t l = machine.depth(); l > 0; --l) draw_downward(machine, l, stream);
  explain_data(machine, row, 1, stream);
  return layers_[0].generative.log_probs;
}

// Without the units that mark gaps, which only recognition sees.
ConstBits Sweep::known_states(const DataRows& data) {
  if (data.counted.rows == 0) return layers_[0].states;
  known_.reshape(data.states.rows, data.states.cols);
  for (size_t r = 0; r < known_.rows(); ++r)
    std::ranges::transform(data.states.row(r), data.counted.row(r), known_[r], std::bit_and());
  return known_;
}

void Sweep::explain_data(const Machine& machine, const DataRows& data, size_t group,
                         Stream& stream) {
  Conditional& units = layers_[0].generative;
  counted_ = data.counted;
  states_ = known_states(data);
  drawn_states_.reshape(0, data.states.cols);
  if (goes_by_panels(machine, counted_.rows > 0))
    return units.score_by_panels(machine.generative[0], layers_[1].states, states_, scratch_,
                                 group);
  predict_given(machine, 0, group);
  if (counted_.rows > 0 && (draws_all_cells || machine.has_laterals(0)))
    draw_missing_cells(machine, stream);
  if (counted_.rows > 0) silence_units(units.logits, this->data().counted);
  units.score(passes_, this->data().states);
  // The generative model proposed those cells, so their probabilities cancel in the weights.
  for (size_t pass = 0; pass < drawn_states_.rows(); ++pass)
    units.log_probs[pass] -= drawn_log_probs_[pass];
}

// A missing cell is a cause of the later ones, and so has to have a value.
void Sweep::draw_missing_cells(const Machine& machine, Stream& stream) {
  const Decisions& decisions = *machine.decisions;
  const size_t samples = passes_ / counted_.rows;
  std::vector<std::vector<size_t>> missing(counted_.rows);
  for (size_t r = 0; r < counted_.rows; ++r)
    missing[r] = draws_all_cells ? missing_in_turn(decisions, machine.data_direction, counted_[r])
                                 : missing_causes(decisions, machine.data_direction, counted_[r]);
  if (std::ranges::all_of(missing, &std::vector<size_t>::empty)) return;
  drawn_states_.reshape(passes_, counted_.cols);
  drawn_counted_.reshape(passes_, counted_.cols);
  drawn_log_probs_.assign(passes_, 0);
  for (size_t pass = 0; pass < passes_; ++pass) {
    std::ranges::copy(states_.row(pass / samples), drawn_states_[pass]);
    std::ranges::copy(counted_.row(pass / samples), drawn_counted_[pass]);
    const CellDrawer drawer{machine, layers_[0].generative.logits.view().row(pass),
                            drawn_states_[pass], drawn_counted_[pass]};
    for (const size_t column : missing[pass / samples])
      drawn_log_probs_[pass] += drawer.draw(column, stream);
  }
}

DataRows Sweep::data() const {
  return has_drawn_cells() ? DataRows{drawn_states_, drawn_counted_} : DataRows{states_, counted_};
}

DataRows Sweep::data_of(size_t pass) const {
  return data().slice(pass / (passes_ / data().states.rows), 1);
}

void Sweep::dream(const Machine& machine, size_t count, Stream& stream) {
  passes_ = count;
  layers_.resize(machine.depth() + 1);
  for (size_t l = layers_.size(); l-- > 0;) draw_downward(machine, l, stream);
}

void Sweep::dream_cells(const Machine& machine, Stream& stream) {
  Layer& data = layers_[0];
  data.states = BitMatrix(passes_, machine.width(0));
  data.generative.log_probs.assign(passes_, 0);
  std::vector<Word> counted(words_for(machine.width(0)));
  const size_t columns = machine.decisions->columns();
  for (size_t pass = 0; pass < passes_; ++pass) {
    const CellDrawer drawer{machine, data.generative.logits.view().row(pass), data.states[pass],
                            counted.data()};
    for (size_t turn = 0; turn < columns; ++turn)
      data.generative.log_probs[pass] +=
          drawer.draw(in_turn(turn, columns, machine.data_direction), stream);
  }
}

void Sweep::sleep(const Machine& machine, size_t count, Stream& stream, ConstBits counted) {
  dream(machine, count, stream);
  for (size_t pass = 0; pass < count && counted.rows > 0; ++pass) {
    Word* states = layers_[0].states[pass];
    for (const size_t column : machine.decisions->missing_columns(counted[pass % counted.rows])) {
      machine.decisions->clear(column, states);
      machine.decisions->mark_gap(column, states);
    }
  }
  for (size_t l = 1; l < layers_.size(); ++l) {
    layers_[l].recognition.condition_on(machine.recognition[l - 1], layers_[l - 1].states,
                                        scratch_);
    layers_[l].recognition.score(passes_, layers_[l].states);
  }
}

const std::vector<double>& Sweep::log_weights() {
  log_weights_ = layers_[0].generative.log_probs;
  for (size_t l = 1; l < layers_.size(); ++l) {
    for (size_t r = 0; r < passes_; ++r) {
      log_weights_[r] += layers_[l].generative.log_probs[r] - layers_[l].recognition.log_probs[r];
    }
  }
  return log_weights_;
}

}  // namespace helmholtz
